//! The metrics that a process serves, and the fields of its log lines.

use super::shape::Tree;
use super::snapshot::Lines;
use crate::harness::*;

/// Every series is there from the start, so this does not depend on what the process has done.
pub fn add_metrics(process: &str, port: u16, lines: &mut Lines) {
    let (status, body) = http(port, "GET /metrics", "").unwrap();
    assert_eq!(status, 200);
    for line in String::from_utf8(body).unwrap().lines() {
        if let Some(declaration) = line.strip_prefix("# TYPE ") {
            let (name, kind) = declaration.split_once(' ').unwrap();
            lines.insert(format!("{process} {name} is a {kind}"));
        } else if !line.starts_with('#') {
            add_series(process, line, lines);
        }
    }
}

/// Each label has a line of its own, so that a series may gain another.
fn add_series(process: &str, series: &str, lines: &mut Lines) {
    let (name, rest) = series.split_once('{').unwrap();
    let (labels, _) = rest.split_once('}').unwrap();
    for label in labels.split(',') {
        // A histogram's bounds may be tuned.
        let label = if label.starts_with("le=") { "le" } else { label };
        lines.insert(format!("{process} {name} has {label}"));
    }
}

/// Reads only the line that says that the stage has started, since the later ones depend on timing.
pub fn add_log_fields(stage: &str, process: &Process, lines: &mut Lines) {
    let log = process.stderr();
    Tree::from_json(log.lines().next().unwrap()).describe(&format!("{stage} "), &["level"], lines);
}
