//! Whether `seine export` takes time in proportion to a job's rows, in under 1 GB of memory.
//!
//! `ops/test --release --test export [-- [ROWS…] [jsonl|csv|parquet|cdxj|unique…] [text] [tiny]]`

#![allow(clippy::unwrap_used, clippy::disallowed_methods, reason = "benchmarks may panic and sleep")]

#[allow(dead_code, unused_imports, reason = "it is written for the end-to-end tests")]
#[path = "../e2e/harness/mod.rs"]
mod harness;
mod size;
mod synthetic;

use std::fs;
use std::time::{Duration, Instant};

use harness::{Seine, ms};
use synthetic::write_archive;

const MOST_BYTES: u64 = 1_000_000_000;
/// How much longer a row may take in the largest job than in the smallest.
const MOST_SLOWING: f64 = 1.5;

fn peak_bytes(process: u32) -> Option<u64> {
    let status = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    Some(status.split_once("VmHWM:")?.1.split_whitespace().next()?.parse::<u64>().ok()? * 1024)
}

/// The export itself fails unless it finds all rows.
fn export(seine: &Seine, format: &str, rows: u64) -> (Duration, u64) {
    let started = Instant::now();
    let mut peak = 0;
    let flags = if format == "unique" { "--unique".to_owned() } else { format!("--format {format}") };
    let mut export = seine.spawn(&format!("export {flags} -o /dev/null"));
    while export.is_running() {
        peak = peak_bytes(export.id()).unwrap_or(peak);
        std::thread::sleep(ms(10));
    }
    let finished = export.finish().exits(0);
    if format == "unique" {
        let said = finished.stderr.split("Left out ").nth(1).unwrap().split(' ').next().unwrap();
        let left_out: u64 = said.replace(',', "").parse().unwrap();
        println!("{rows} rows have {} duplicates, and {left_out} were left out", rows / 5);
        // Among millions of hashes, a few are near by chance.
        assert!((rows / 5..=rows / 5 + rows / 100_000).contains(&left_out));
    }
    (started.elapsed(), peak)
}

fn main() {
    let arguments = size::arguments();
    let mut sizes: Vec<u64> = arguments.iter().filter_map(|word| word.parse().ok()).collect();
    let (text, mut formats): (Vec<&str>, Vec<&str>) = arguments
        .iter()
        .map(String::as_str)
        .filter(|word| word.starts_with(char::is_alphabetic))
        .partition(|it| *it == "text");
    if sizes.is_empty() {
        sizes = size::full_or_tiny(vec![1_000_000, 10_000_000], vec![500, 1000]);
    }
    if formats.is_empty() {
        formats = vec!["jsonl", "parquet", "unique"];
    }
    sizes.sort();

    let mut first_paces = vec![None; formats.len()];
    for rows in sizes {
        let seine = Seine::new();
        write_archive(&seine, rows, !text.is_empty());
        for (format, first_pace) in formats.iter().zip(&mut first_paces) {
            let (time, peak) = export(&seine, format, rows);
            let pace = time.as_secs_f64() * 1e6 / rows as f64;
            println!("{rows} rows as {format}: {time:.1?}, {pace:.1} µs a row, at most {} MB", peak / 1_000_000);
            size::check_bound((1..MOST_BYTES).contains(&peak), "it takes too much memory");
            size::check_bound(pace <= *first_pace.get_or_insert(pace) * MOST_SLOWING, "its time is out of proportion");
        }
    }
}
