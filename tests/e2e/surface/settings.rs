//! The settings that each binary accepts, as lines such as `seine-fetcher accepts fetcher.timeout = "30s"`.
//!
//! A binary cannot list its settings, so it is offered those of `pipeline.toml` and those of every release.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use seine_testweb::{Reply, Site};

use super::snapshot::{self, Lines};
use crate::harness::*;

const ACCEPTS: &str = " accepts ";
/// The exit status for a wrong setting.
const REFUSED: i32 = 2;
/// The addresses in the examples of `nats.url` and `redis.url`, where someone's real servers may listen.
const EXAMPLE_SERVERS: [&str; 2] = ["127.0.0.1:4222", "127.0.0.1:6379"];

/// Each section's assignments, such as `timeout = "30s"`.
type Sections = BTreeMap<String, BTreeSet<String>>;

pub fn gather() -> Lines {
    let mut offers = BTreeSet::new();
    offers.extend(documented());
    for lines in snapshot::released("settings").values() {
        offers.extend(released(lines));
    }

    let trial = Trial::new();
    let mut lines = Lines::new();
    for (section, assignments) in &offers {
        for binary in readers(section) {
            for assignment in trial.accepted(&binary, section, assignments) {
                lines.insert(format!("{binary}{ACCEPTS}{section}.{assignment}"));
            }
        }
    }
    lines
}

/// The defaults (`#key = value`) and examples (`## key = value`) of `pipeline.toml`.
fn documented() -> Sections {
    let text = fs::read_to_string(super::in_project("pipeline.toml")).unwrap();
    let mut sections = Sections::new();
    let mut section = "";
    for line in text.lines() {
        if line.starts_with('[') {
            section = line.trim_matches(['[', ']']);
        } else if let Some(assignment) = super::variables::commented_assignment(line) {
            sections.entry(section.to_owned()).or_default().insert(assignment.to_owned());
        }
    }
    sections
}

fn released(lines: &Lines) -> Sections {
    let mut sections = Sections::new();
    for line in lines {
        let (_, setting) = line.split_once(ACCEPTS).unwrap();
        let (section, assignment) = setting.split_once('.').unwrap();
        sections.entry(section.to_owned()).or_default().insert(assignment.to_owned());
    }
    sections
}

/// `seine` checks every section. A stage checks its own and the shared ones.
fn readers(section: &str) -> Vec<String> {
    if all_stages().any(|stage| stage == section) {
        vec!["seine".to_owned(), format!("seine-{section}")]
    } else if section == "job" || section == "server" {
        vec!["seine".to_owned()]
    } else {
        super::binaries()
    }
}

/// Runs a binary just far enough to read its settings.
struct Trial {
    seine: Seine,
    /// Stands in for every server that a binary might turn to.
    server: Site,
}

impl Trial {
    fn new() -> Self {
        Self { seine: Seine::new(), server: Site::new(|_| Reply::status(200)) }
    }

    fn accepted(&self, binary: &str, section: &str, assignments: &BTreeSet<String>) -> Vec<String> {
        assert!(!self.accepts(binary, section, "no_such_key = 1"), "{binary} does not check [{section}]");
        // Some keys are valid only together, such as a certificate and its key.
        let mut accepted: Vec<String> = assignments.iter().cloned().collect();
        if !self.accepts(binary, section, &accepted.join("\n")) {
            accepted.retain(|assignment| self.accepts(binary, section, assignment));
        }
        accepted
    }

    fn accepts(&self, binary: &str, section: &str, assignments: &str) -> bool {
        let address = self.server.address().to_string();
        let mut file = format!("[{section}]\n{assignments}\n");
        for example in EXAMPLE_SERVERS {
            file = file.replace(example, &address);
        }
        self.seine.write("pipeline.toml", file);

        // A stage never gets both NATS and Redis here, so it exits with 1 once it has read its settings.
        let mut command = self.seine.command(binary);
        // A variable would hide the file's value for its key.
        command.env_clear();
        if binary == "seine" {
            command.args(["probe", &address]);
        }
        Process::spawn(&mut command).finish().code != Some(REFUSED)
    }
}
