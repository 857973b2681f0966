//! The commands, flags, positional arguments and possible values that each binary's help shows.

use super::snapshot::Lines;
use crate::harness::*;

pub fn gather() -> Lines {
    let seine = Seine::new();
    let mut lines = Lines::new();
    for binary in super::binaries() {
        add_command(&seine, &binary, &mut lines);
    }
    lines
}

/// The names that `seine report` takes.
pub fn report_names(seine: &Seine) -> Vec<String> {
    let help = help(seine, "seine report");
    let line = help.lines().find(|line| line.contains("[possible values: ")).unwrap();
    bracketed(line, "possible values").into_iter().map(str::to_owned).collect()
}

/// The short help, which gives each argument one line if the terminal is wide enough.
fn help(seine: &Seine, command: &str) -> String {
    let mut words = command.split(' ');
    let binary = words.next().unwrap();
    Process::spawn(seine.command(binary).args(words).arg("-h").env("COLUMNS", "1000")).finish().exits(0).stdout
}

fn add_command(seine: &Seine, command: &str, lines: &mut Lines) {
    lines.insert(command.to_owned());
    let help = help(seine, command);
    let mut heading = "";
    let mut position = 0;
    for line in help.lines() {
        let Some(item) = line.strip_prefix("  ").map(str::trim_start) else {
            heading = line;
            continue;
        };
        // Two spaces end the syntax, and the description follows.
        let syntax = item.split("  ").next().unwrap();
        match heading {
            "Examples:" => {}
            "Commands:" if syntax == "help" => {}
            "Commands:" => add_command(seine, &format!("{command} {syntax}"), lines),
            "Arguments:" => {
                position += 1;
                add_positional(&format!("{command} argument {position}"), syntax, item, lines);
            }
            _ => add_flag(command, syntax, item, lines),
        }
    }
}

/// An argument is known by its position, since nobody types its name.
fn add_positional(argument: &str, syntax: &str, item: &str, lines: &mut Lines) {
    lines.insert(argument.to_owned());
    if syntax.starts_with('[') {
        lines.insert(format!("{argument} is optional"));
    }
    if syntax.ends_with("...") {
        lines.insert(format!("{argument} takes several values"));
    }
    for value in bracketed(item, "possible values") {
        lines.insert(format!("{argument} = {value}"));
    }
}

/// `syntax` is such as `-o, --output <FILE>`.
fn add_flag(command: &str, syntax: &str, item: &str, lines: &mut Lines) {
    let (names, takes) = match syntax.split_once(" <") {
        Some((names, _)) => (names, "a value"),
        None => (syntax, "no value"),
    };
    let mut names: Vec<&str> = names.split(", ").collect();
    names.extend(bracketed(item, "alias"));
    names.extend(bracketed(item, "aliases"));
    for name in names {
        lines.insert(format!("{command} {name} takes {takes}"));
        if syntax.ends_with("...") {
            lines.insert(format!("{command} {name} takes several values"));
        }
        for value in bracketed(item, "possible values") {
            lines.insert(format!("{command} {name} = {value}"));
        }
        for variable in bracketed(item, "env") {
            lines.insert(format!("{command} {name} is also read from {variable}"));
        }
    }
}

/// The `a` and `b` of `[label: a, b]`.
fn bracketed<'a>(item: &'a str, label: &str) -> Vec<&'a str> {
    match item.split_once(&format!("[{label}: ")) {
        Some((_, rest)) => rest.split(']').next().unwrap().split(", ").collect(),
        None => Vec::new(),
    }
}
