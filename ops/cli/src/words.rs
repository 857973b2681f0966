//! Text for people.

use std::io::Write;

use indicatif::HumanCount;
use jiff::Timestamp;

pub use seine_control::words::{count, duration};
use seine_model::job::Counts;

/// Prints to standard error. A closed stream is no reason to stop a crawl.
pub fn say(text: &str) {
    writeln!(std::io::stderr(), "{}", plain(text)).ok();
}

/// Prints to standard output, whose reader may have had enough.
pub fn print(text: &str) {
    writeln!(std::io::stdout(), "{text}").ok();
}

/// Text from a site or a file must not steer the terminal.
pub fn plain(text: &str) -> String {
    text.chars().map(|c| if c.is_control() && c != '\n' { ' ' } else { c }).collect()
}

/// The fetched URLs, and each other count that is not zero.
pub fn counts(counts: &Counts) -> String {
    let others = [
        (counts.failed, "failed"),
        (counts.refused, "refused"),
        (counts.in_flight, "in flight"),
        (counts.queued, "queued"),
        (counts.unvisited, "unvisited"),
    ];
    let mut parts = vec![format!("{} fetched", HumanCount(counts.fetched))];
    for (number, name) in others {
        if number > 0 {
            parts.push(format!("{} {name}", HumanCount(number)));
        }
    }
    parts.join(", ")
}

pub fn minute(time: Timestamp) -> String {
    time.strftime("%Y-%m-%d %H:%M UTC").to_string()
}

/// As it must be typed in a shell.
pub fn quoted(word: &str) -> String {
    if word.chars().all(|c| c.is_alphanumeric() || "/._-:".contains(c)) {
        return word.to_owned();
    }
    format!("'{}'", word.replace('\'', r"'\''"))
}
