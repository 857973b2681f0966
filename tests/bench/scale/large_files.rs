//! The memory that a large file takes, what it costs a crawl beside it, and a WACZ beyond 4 GiB.

use std::collections::BTreeMap;
use std::process::Command;
use std::time::{Duration, Instant};

use rustix::process::Signal;
use seine_content::body::Digester;
use seine_testweb::{Reply, Site};
use serde_json::json;

use crate::harness::*;
use crate::size::{check_bound, full_or_tiny};
use crate::usage::megabytes;

const MOST_MEGABYTES: u64 = 300;
const GIBIBYTE_IN_PIECES: usize = 10_738;
const LEAST_SHARE_OF_PACE: f64 = 0.9;

fn site_of_file(pieces: usize, pause: Duration) -> Site {
    let length = (Reply::piece().len() * pieces).to_string();
    Site::new(move |request| match &*request.path {
        "/file.iso" => Reply::large_file(pieces, pause).header("content-length", &length),
        _ => Reply::status(404),
    })
}

/// The peak of the command and of each stage, by name. `meanwhile` gets the stages.
fn peaks_of(mut command: Process, mut meanwhile: impl FnMut(&[(u32, String)])) -> BTreeMap<String, u64> {
    let mut peaks = BTreeMap::new();
    while command.is_running() {
        let stages = children(command.id());
        for (id, name) in stages.iter().cloned().chain([(command.id(), "seine".to_owned())]) {
            let peak = peaks.entry(name).or_insert(0);
            *peak = megabytes(id, "VmHWM").max(*peak);
        }
        meanwhile(&stages);
        std::thread::sleep(ms(50));
    }
    command.finish().exits(0);
    check_bound(peaks.values().all(|peak| *peak <= MOST_MEGABYTES), &format!("it takes too much memory: {peaks:?}"));
    peaks
}

/// The fetcher is killed when it has read about half of the file.
pub fn memory() {
    let pieces = full_or_tiny(GIBIBYTE_IN_PIECES, 600);
    let piece = Reply::piece();
    let mut digester = Digester::default();
    (0..pieces).for_each(|_| digester.add(&piece));
    let digest = digester.finish();

    let bucket = Bucket::new();
    for (place, seine) in [("a folder", Seine::new()), ("a bucket", bucket.used_by(Seine::new()))] {
        let seine = seine.with_short_leases();
        let site = site_of_file(pieces, Duration::ZERO);
        let started = Instant::now();
        let mut is_killed = false;
        let crawl = seine.spawn(&format!("crawl --allow-private --delay 0 --archival {}", site.url("/file.iso")));
        let peaks = peaks_of(crawl, |stages| {
            let Some((fetcher, _)) = stages.iter().find(|(_, name)| name == "seine-fetcher") else { return };
            if !is_killed && written_bytes(*fetcher) > (pieces * piece.len() / 2) as u64 {
                signal(*fetcher, Signal::KILL);
                is_killed = true;
            }
        });
        println!("to {place}, with a kill: {:.1?}, and at most these MB: {peaks:?}", started.elapsed());
        assert_eq!(site.requests_for("/file.iso").len(), 2);
        assert_eq!(seine.rows("").row(&site.url("/file.iso"))["digest"], digest);
        assert_eq!(bucket.open_uploads() + open_uploads_in(&seine.path("seine-data/archive")), 0);
        for command in ["verify", "export -o all.wacz", "export --format folder -o copy"] {
            let started = Instant::now();
            let peak = peaks_of(seine.spawn(command), |_| {}).into_values().max().unwrap_or(0);
            println!("  {command}: {:.1?}, {peak} MB", started.elapsed());
        }
    }
}

fn written_bytes(process: u32) -> u64 {
    let counters = std::fs::read_to_string(format!("/proc/{process}/io")).unwrap_or_default();
    counters.lines().find_map(|line| line.strip_prefix("wchar: ")?.parse().ok()).unwrap_or(0)
}

/// Ten sites with a delay of 50 ms, alone and beside eight downloads of 10 MB a second each.
pub fn beside() {
    let seine = Seine::new();
    let api = Api::serve(&seine);
    let pages = full_or_tiny(300, 5);
    let pace = || {
        let sites: Vec<_> = (0..10).map(|_| Site::tree(pages, Duration::ZERO)).collect();
        let seeds: Vec<_> = sites.iter().map(|site| site.url("/")).collect();
        let started = Instant::now();
        let job = api.finished(&api.start(json!({ "seeds": seeds, "delay": "50ms" })));
        assert_eq!(job["counts"]["pages"], 10 * pages);
        (10 * pages) as f64 / started.elapsed().as_secs_f64()
    };
    let alone = pace();

    let downloads: Vec<_> = (0..full_or_tiny(8, 1)).map(|_| site_of_file(2 * GIBIBYTE_IN_PIECES, ms(9))).collect();
    let seeds: Vec<_> = downloads.iter().map(|site| site.url("/file.iso")).collect();
    api.start(json!({ "seeds": seeds, "archival": true, "delay": "0" }));
    let are_all_running = || open_uploads_in(&seine.path("seine-data/archive")) == downloads.len();
    wait_until("the downloads are under way", are_all_running);
    let beside = pace();
    assert!(are_all_running());
    println!("{alone:.0} pages a second alone, and {beside:.0} beside {} downloads", downloads.len());
    check_bound(beside >= alone * LEAST_SHARE_OF_PACE, "the downloads slow the other sites");
}

/// One record is over 4 GiB, and so the index after it starts beyond that too.
pub fn wacz() {
    let site = site_of_file(full_or_tiny(GIBIBYTE_IN_PIECES * 17 / 4, 120), Duration::ZERO);
    let seine = Seine::new();
    seine.crawl(&format!("--archival --max-body 5GiB {}", site.url("/file.iso")));
    let peak = peaks_of(seine.spawn("export -o all.wacz"), |_| {}).into_values().max().unwrap_or(0);
    let mut validate = Command::new(variable("REPLAY_PYTHON").with_file_name("wacz"));
    let validated = Process::spawn(validate.args(["validate", "-f"]).arg(seine.path("all.wacz"))).finish();
    assert!(validated.exits(0).stdout.contains("Validation succeeded"));
    let bytes = std::fs::metadata(seine.path("all.wacz")).unwrap().len();
    println!("a WACZ of {bytes} bytes is valid, and its export took {peak} MB");
    check_bound(bytes > 4 << 30, "the file is too small to show anything");
}
