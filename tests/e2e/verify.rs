//! `seine verify` on an archive with planted faults.

use std::fs;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use seine_testweb::Site;
use serde_json::Value;

use crate::harness::*;

const STRAY: &str = "0.warc.gz";

type Change<'a> = &'a dyn Fn(Vec<u8>) -> Option<Vec<u8>>;

fn flip(mut bytes: Vec<u8>, at: usize) -> Option<Vec<u8>> {
    bytes[at] ^= 1;
    Some(bytes)
}

fn unzip(bytes: &[u8]) -> String {
    let mut text = String::new();
    GzDecoder::new(bytes).read_to_string(&mut text).unwrap();
    text
}

fn rezip(bytes: &[u8], from: &str, to: &str) -> Option<Vec<u8>> {
    let mut gzip = GzEncoder::new(Vec::new(), Default::default());
    gzip.write_all(unzip(bytes).replace(from, to).as_bytes()).unwrap();
    gzip.finish().ok()
}

fn recount(bytes: &[u8], changes: &[(&str, u64)]) -> Option<Vec<u8>> {
    let mut status: Value = serde_json::from_slice(bytes).unwrap();
    changes.iter().for_each(|&(name, count)| status["counts"][name] = count.into());
    Some(status.to_string().into())
}

/// The details of the flaws that are found while these files are changed, or gone.
fn flaws_with(seine: &Seine, faults: &[(&Path, Change)]) -> Vec<String> {
    let sound: Vec<Vec<u8>> = faults.iter().map(|(file, _)| fs::read(file).unwrap()).collect();
    for ((file, change), bytes) in faults.iter().zip(&sound) {
        change(bytes.clone()).map_or_else(|| fs::remove_file(file), |bytes| fs::write(file, bytes)).unwrap();
    }
    let result: Value = seine.run("verify --json").exits(1).stdout.parse().unwrap();
    faults.iter().zip(sound).for_each(|((file, _), bytes)| fs::write(file, bytes).unwrap());
    result["flaws"].as_array().unwrap().iter().map(|flaw| flaw["detail"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn each_fault_is_named_once() {
    let site = Site::tree(12, ms(0));
    let seine = Seine::new();
    let rows = seine.crawl(&site.url("/"));
    let job = rows.archive.join("jobs").join(rows.status["id"].as_str().unwrap());
    let row = rows.row(&site.url("/5"));
    let file_with = |folder: &str, text: &str| -> PathBuf {
        let mut files = fs::read_dir(job.join(folder)).unwrap().map(|entry| entry.unwrap().path());
        files.find(|file| unzip(&fs::read(file).unwrap()).contains(text)).unwrap()
    };
    let [url, digest, capture, warc] = ["url", "digest", "capture", "warc_file"].map(|it| row[it].as_str().unwrap());
    let [offset, length] = ["warc_offset", "warc_length"].map(|it| row[it].as_u64().unwrap() as usize);
    let segment = rows.archive.join(warc);
    let end = job.join("end.json");
    let row_file = file_with("rows", digest);
    let index = file_with("index", capture);
    let name = |file: &Path| file.file_name().unwrap().to_str().unwrap().to_owned();

    // As a crash leaves it.
    fs::copy(&segment, segment.with_file_name(STRAY)).unwrap();
    assert!(seine.run("verify").exits(0).stdout.contains("no flaw: checked 13 rows, and 13 records"));

    let cut = |bytes: Vec<u8>| Some(bytes[..bytes.len() - 3].to_vec());
    let faults: [(&Path, Change, String); 15] = [
        (&segment, &|_| None, format!("{warc} is missing")),
        (&segment, &|it| flip(it, offset + length - 30), format!("{warc} is damaged at offset {offset}, for {url}")),
        (&segment, &|it| flip(it, 40), format!("{warc} is damaged after offset 0")),
        (&segment, &|it| Some(it[..offset].to_vec()), "the file is cut short".into()),
        (&segment, &|it| Some([it, vec![0x1f]].concat()), format!("{warc} is damaged after")),
        (&row_file, &|_| None, "row files are missing".into()),
        (&row_file, &cut, format!("{} is damaged", name(&row_file))),
        (&row_file, &|_| Some(Vec::new()), format!("{} is damaged", name(&row_file))),
        (&row_file, &|it| rezip(&it, digest, "sha256:0"), "does not have the row's digest".into()),
        (&index, &|_| None, format!("the index of {} or {warc} is missing", warc.replace(&name(&segment), STRAY))),
        (&index, &cut, format!("{} is damaged", name(&index))),
        (&end, &|it| recount(&it, &[("admitted", 14)]), "`admitted` is 14, but its parts make 13".into()),
        (&end, &|it| recount(&it, &[("fetched", 12), ("failed", 1)]), "counts 12 fetched, 1 failed".into()),
        (&end, &cut, "end.json is damaged".into()),
        (&job.join("job.json"), &|_| None, "job.json is missing".into()),
    ];
    for (file, change, words) in &faults {
        let flaws = flaws_with(&seine, &[(file, change)]);
        assert!(flaws.len() == 1 && flaws[0].contains(words), "`{words}` is not all of {flaws:#?}");
    }
    assert_eq!(flaws_with(&seine, &[0, 11, 14].map(|n| (faults[n].0, faults[n].1))).len(), 3);
    let flaws = flaws_with(&seine, &[(&row_file, &|it| rezip(&it, url, &site.url("/6")))]);
    assert!(flaws[0].contains("more than one row") && flaws[1].contains(&format!("is that of {url}")), "{flaws:#?}");

    fs::remove_file(end).unwrap();
    assert!(seine.run("verify").exits(0).stdout.contains("has not ended"));
    fs::remove_file(segment).unwrap();
    assert!(seine.run("verify").exits(1).stdout.contains(&format!("{warc} is missing")));
}
