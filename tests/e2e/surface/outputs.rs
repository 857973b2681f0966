//! What commands print for programs: rows, reports, and the answers of `--json`.

use super::flags;
use super::shape::Tree;
use super::snapshot::Lines;
use crate::harness::*;

const ROW_ENUMS: [&str; 5] = ["kind", "source", "outcome", "cache_status", "second_cache_status"];
const REPORT_ENUMS: [&str; 4] = ["section", "source", "end", "change"];

pub fn rows(seine: &Seine, job: &str) -> Lines {
    let mut lines = Lines::new();
    for row in stdout(seine, &format!("export {job} --format jsonl")).lines() {
        Tree::from_json(row).describe("jsonl ", &ROW_ENUMS, &mut lines);
        let row: serde_json::Value = serde_json::from_str(row).unwrap();
        if let Some(reason) = row["reason"].as_str() {
            lines.insert(format!("jsonl .reason starts with {}", reason.split(':').next().unwrap()));
        }
    }
    add_columns("csv", &stdout(seine, &format!("export {job} --format csv")), &mut lines);
    lines
}

pub fn reports(seine: &Seine, job: &str) -> Lines {
    let mut lines = Lines::new();
    for name in flags::report_names(seine) {
        add_columns(&format!("{name} csv"), &stdout(seine, &format!("report {name} {job} --format csv")), &mut lines);
        for line in stdout(seine, &format!("report {name} {job} --format jsonl")).lines() {
            Tree::from_json(line).describe(&format!("{name} jsonl "), &REPORT_ENUMS, &mut lines);
        }
    }
    lines
}

/// Adds the fields of what `seine <command> <arguments> --json` prints. The lines name only the command.
pub fn add_json(seine: &Seine, command: &str, arguments: &str, lines: &mut Lines) {
    let output = stdout(seine, &format!("{command} {arguments} --json"));
    for value in serde_json::Deserializer::from_str(&output).into_iter::<Tree>() {
        value.unwrap().describe(&format!("{command} "), &[], lines);
    }
}

/// Programs may read CSV by position, so a new column has to go at the end.
fn add_columns(table: &str, csv: &str, lines: &mut Lines) {
    for (index, name) in csv.lines().next().unwrap().split(',').enumerate() {
        lines.insert(format!("{table} column {:02} is {name}", index + 1));
    }
}

fn stdout(seine: &Seine, command: &str) -> String {
    seine.run(command).exits(0).stdout
}
