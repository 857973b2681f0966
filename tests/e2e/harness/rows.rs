use std::collections::BTreeSet;
use std::fs;
use std::io::Read;
use std::path::PathBuf;

use flate2::read::GzDecoder;
use seine_model::url::split_origin;
use serde_json::Value;

pub struct Rows {
    pub all: Vec<Value>,
    pub status: Value,
    pub archive: PathBuf,
}

pub struct WarcRecord {
    /// The WARC and HTTP heads.
    pub heads: String,
    pub payload: Vec<u8>,
}

impl Rows {
    /// Every admitted URL is accounted for, once.
    #[track_caller]
    pub fn checked(all: Vec<Value>, status: Value, archive: PathBuf) -> Self {
        let count = |name: &str| status["counts"][name].as_u64().unwrap() as usize;
        for outcome in ["fetched", "failed", "refused"] {
            assert_eq!(
                all.iter().filter(|row| row["outcome"] == outcome).count(),
                count(outcome),
                "{outcome} in {status}"
            );
        }
        assert_eq!((count("queued"), count("in_flight")), (0, 0), "{status}");
        assert_eq!(all.len() + count("unvisited"), count("admitted"), "{status}");
        // What a browser loads may also be a page.
        let has_rendered = all.iter().any(|row| row["rendered"] == true);
        let names = all.iter().map(|row| (row["url"].as_str(), has_rendered && row["kind"] == "asset"));
        assert_eq!(names.collect::<BTreeSet<_>>().len(), all.len());
        assert!(all.iter().all(|row| row["warc_file"].is_string() == (row["outcome"] == "fetched")));
        Self { all, status, archive }
    }

    pub fn pages(&self) -> impl Iterator<Item = &Value> {
        self.all.iter().filter(|row| row["kind"] == "page")
    }

    /// The paths of the fetched pages, sorted.
    pub fn paths(&self) -> Vec<String> {
        let fetched = self.pages().filter(|row| row["outcome"] == "fetched");
        let mut paths: Vec<_> = fetched.map(|row| split_origin(row["url"].as_str().unwrap()).1.to_owned()).collect();
        paths.sort();
        paths
    }

    #[track_caller]
    pub fn row(&self, url: &str) -> &Value {
        self.all.iter().find(|row| row["url"] == url).unwrap_or_else(|| panic!("no row for {url} in {:#?}", self.all))
    }

    /// The row's `outcome`, and the code that starts its `reason`.
    #[track_caller]
    pub fn verdict(&self, url: &str) -> (&str, &str) {
        let row = self.row(url);
        (row["outcome"].as_str().unwrap(), row["reason"].as_str().unwrap_or_default().split(':').next().unwrap())
    }

    pub fn dropped(&self, reason: &str) -> u64 {
        self.status["counts"]["dropped"][reason].as_u64().unwrap_or(0)
    }

    /// The codes of the job's warnings, with a space between them.
    pub fn warnings(&self) -> String {
        let warnings = self.status["warnings"].as_array().unwrap();
        warnings.iter().map(|warning| warning["code"].as_str().unwrap()).collect::<Vec<_>>().join(" ")
    }

    #[track_caller]
    pub fn warning(&self, code: &str) -> &Value {
        let mut warnings = self.status["warnings"].as_array().unwrap().iter();
        warnings.find(|warning| warning["code"] == code).unwrap_or_else(|| panic!("no {code} in {}", self.status))
    }

    /// Follows the row's pointer.
    #[track_caller]
    pub fn raw_record(&self, url: &str) -> Vec<u8> {
        self.record_by(url, "warc")
    }

    /// The HTML of a rendered page, from its record.
    #[track_caller]
    pub fn dom(&self, url: &str) -> String {
        assert_eq!(self.row(url)["rendered"], true, "{}", self.row(url));
        let record = String::from_utf8(self.record_by(url, "dom_warc")).unwrap();
        let (head, block) = record.split_once("\r\n\r\n").unwrap();
        assert!(head.contains("WARC-Type: conversion\r\n"), "{head}");
        block.to_owned()
    }

    /// `pointer` starts the names of the three fields.
    #[track_caller]
    fn record_by(&self, url: &str, pointer: &str) -> Vec<u8> {
        let field = |name: &str| self.row(url)[format!("{pointer}_{name}")].clone();
        let file = fs::read(self.archive.join(field("file").as_str().unwrap())).unwrap();
        let offset = field("offset").as_u64().unwrap();
        let length = field("length").as_u64().unwrap();
        let mut record = Vec::new();
        GzDecoder::new(&file[offset as usize..][..length as usize]).read_to_end(&mut record).unwrap();
        record
    }

    #[track_caller]
    pub fn record(&self, url: &str) -> WarcRecord {
        let row = self.row(url);
        let record = self.raw_record(url);
        let heads_end = (0..).filter(|&at| record[at..].starts_with(b"\r\n\r\n")).nth(1).unwrap() + 4;
        let heads = String::from_utf8_lossy(&record[..heads_end]).into_owned();
        let payload = record[heads_end..].strip_suffix(b"\r\n\r\n").unwrap().to_vec();
        assert!(heads.contains(&format!("WARC-Target-URI: {url}\r\n")), "{heads}");
        assert_eq!(row["digest"], seine_content::body::digest(&payload));
        WarcRecord { heads, payload }
    }
}

/// The drafts of large bodies in a folder's archive, which lie hidden among the segments.
pub fn open_uploads_in(archive: &std::path::Path) -> usize {
    let entries = |folder: PathBuf| fs::read_dir(folder).into_iter().flatten().flatten();
    let files = entries(archive.join("jobs")).flat_map(|job| entries(job.path().join("warc")));
    files.filter(|file| file.file_name().to_string_lossy().starts_with(".upload")).count()
}
