//! The variables that `.env.example` offers, and whether `docker-compose.yml` reads them.

use std::fs;

use super::in_project;
use super::snapshot::Lines;

pub fn gather() -> Lines {
    let example = fs::read_to_string(in_project(".env.example")).unwrap();
    let compose = fs::read_to_string(in_project("docker-compose.yml")).unwrap();
    let mut lines = Lines::new();
    for assignment in example.lines().filter_map(commented_assignment) {
        let (name, _) = assignment.split_once('=').unwrap();
        lines.insert(format!(".env.example has {name}"));
        if ["}", ":-", "-"].iter().any(|ending| compose.contains(&format!("${{{name}{ending}"))) {
            lines.insert(format!("docker-compose.yml reads {name}"));
        }
    }
    lines
}

/// The assignment in a default (`#a=b`) or an example (`## a=b`). Prose has a space after a single `#`.
pub fn commented_assignment(line: &str) -> Option<&str> {
    let assignment = line.strip_prefix("## ").or_else(|| line.strip_prefix('#'))?;
    if assignment.starts_with(' ') || !assignment.contains('=') {
        return None;
    }
    Some(assignment)
}
