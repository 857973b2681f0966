//! What `--help` prints.

use crate::harness::*;

fn help(command: &str, columns: Option<&str>) -> String {
    let seine = Seine::new();
    let mut program = seine.command("seine");
    program.args(command.split_whitespace()).env_remove("COLUMNS");
    if let Some(columns) = columns {
        program.env("COLUMNS", columns);
    }
    Process::spawn(&mut program).finish().exits(0).stdout
}

#[test]
fn help_fits_the_terminal_or_else_100_columns() {
    for command in ["", "crawl", "status", "jobs", "export", "report", "why", "verify", "replay", "frontier", "serve"] {
        for (flag, columns, width) in [("--help", None, 100), ("-h", None, 100), ("--help", Some("70"), 70)] {
            for line in help(&format!("{command} {flag}"), columns).lines() {
                assert!(line.chars().count() <= width, "seine {command} {flag}: {line}");
            }
        }
    }
}

#[test]
fn the_examples_use_flags_that_exist() {
    for command in ["--help", "crawl --help"] {
        let text = help(command, None);
        let (_, examples) = text.split_once("Examples:").unwrap();
        for line in examples.lines().filter_map(|line| line.trim().strip_prefix("seine ")) {
            // An unknown flag before `-h` is an error, and nothing is run.
            help(&format!("{} -h", line.split("  ").next().unwrap()), None);
        }
    }
}
