//! Archives that are whole, that say how they were made, and that can be merged and browsed.

mod discovery;
mod folder;
mod large_bodies;
mod merged;
mod provenance;

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::process::Command;

use flate2::read::MultiGzDecoder;

use crate::harness::*;

/// One record of a WARC file, with its block as far as that is text.
struct Record(String);

impl Record {
    fn field(&self, name: &str) -> Option<&str> {
        self.0.split("\r\n\r\n").next().unwrap().lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
    }

    fn is(&self, kind: &str) -> bool {
        self.field("WARC-Type") == Some(kind)
    }
}

fn records_in(file: &Path) -> Vec<Record> {
    let mut bytes = Vec::new();
    MultiGzDecoder::new(File::open(file).unwrap()).read_to_end(&mut bytes).unwrap();
    String::from_utf8_lossy(&bytes).split("WARC/1.1\r\n").skip(1).map(|text| Record(text.to_owned())).collect()
}

/// Gives the number of records whose digests warcio has checked.
fn checked_by_other_tools(file: &Path) -> usize {
    let check = |tool: &str, flag| Process::spawn(Command::new(tool).args(["check", flag]).arg(file)).finish().exits(0);
    check("fastwarc", "-p");
    // warcio exits 0 on some faults, so read what it says of each record.
    let Finished { stdout, stderr, .. } = check("warcio", "-v");
    assert!(!stdout.contains("fail") && stderr.is_empty(), "{stdout}{stderr}");
    stdout.matches("digest pass").count()
}
