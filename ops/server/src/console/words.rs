//! Values as people read them. They are methods, so that a template need not care what is a reference.

use std::fmt::Display;

use bytesize::ByteSize;
use jiff::Timestamp;
use seine_control::index::StatusClass;
use seine_model::job::JobState;
use serde::Serialize;
use serde_json::Value;

pub trait Amount: Copy {
    fn amount(self) -> u64;

    fn grouped(self) -> String {
        seine_control::words::grouped(self.amount())
    }

    fn of(self, noun: &str) -> String {
        seine_control::words::count(self.amount(), noun)
    }

    fn in_bytes(self) -> String {
        ByteSize(self.amount()).display().si().to_string()
    }

    /// Of milliseconds.
    fn in_time(self) -> String {
        let pair = |large: u64, unit, small: u64, small_unit| match small {
            0 => format!("{large} {unit}"),
            _ => format!("{large} {unit} {small} {small_unit}"),
        };
        match (self.amount(), self.amount() / 1000) {
            (millis, 0) => format!("{millis} ms"),
            (millis, ..10) => format!("{} s", (millis / 100) as f64 / 10.0),
            (_, seconds @ ..60) => format!("{seconds} s"),
            (_, seconds @ ..3600) => pair(seconds / 60, "min", seconds % 60, "s"),
            (_, seconds @ ..86_400) => pair(seconds / 3600, "h", seconds / 60 % 60, "min"),
            (_, seconds) => pair(seconds / 86_400, "d", seconds / 3600 % 24, "h"),
        }
    }
}

impl Amount for u64 {
    fn amount(self) -> u64 {
        self
    }
}

impl Amount for usize {
    fn amount(self) -> u64 {
        self as u64
    }
}

pub fn rate(per_second: f64) -> String {
    match per_second {
        ..0.005 => "0".to_owned(),
        ..0.1 => format!("{per_second:.2}"),
        ..10.0 => format!("{per_second:.1}"),
        _ => (per_second.round() as u64).grouped(),
    }
}

pub trait Moment {
    fn in_full(&self) -> String;
    fn relative(&self) -> String;
}

impl Moment for Timestamp {
    fn in_full(&self) -> String {
        self.strftime("%Y-%m-%d %H:%M:%S UTC").to_string()
    }

    fn relative(&self) -> String {
        let ahead = self.duration_since(Timestamp::now()).as_secs();
        let span = match ahead.unsigned_abs() {
            ..60 => return if ahead > 0 { "within a minute" } else { "just now" }.to_owned(),
            seconds @ ..3600 => format!("{} min", seconds / 60),
            seconds @ ..172_800 => format!("{} h", seconds / 3600),
            seconds => format!("{} days", seconds / 86_400),
        };
        if ahead > 0 { format!("in {span}") } else { format!("{span} ago") }
    }
}

pub trait Prose: Display {
    /// One of Seine's messages as a sentence, in pieces. Those that stood between backticks are code.
    fn pieces(&self) -> Vec<(bool, String)> {
        let text = self.to_string();
        let mut pieces = Vec::new();
        for (index, piece) in text.split('`').enumerate() {
            let is_code = index % 2 == 1;
            pieces.push((is_code, piece.to_owned()));
        }
        // A word with more than letters is a name, which has its own spelling.
        let starts_plain = text.split([' ', ',']).next().is_some_and(|word| word.chars().all(char::is_alphabetic));
        if starts_plain && let Some((_, first)) = pieces.first_mut() {
            *first = first.capitalised();
        }
        if !text.ends_with(['.', '?']) {
            pieces.push((false, ".".to_owned()));
        }
        pieces
    }

    fn capitalised(&self) -> String {
        let text = self.to_string();
        text.chars().take(1).flat_map(char::to_uppercase).chain(text.chars().skip(1)).collect()
    }

    /// Of a name such as `max_pages`.
    fn spaced(&self) -> String {
        self.to_string().replace('_', " ").capitalised()
    }
}

impl<T: Display + ?Sized> Prose for T {}

/// A string without its quotes.
pub fn text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

/// An enum's variant, as the API spells it.
pub fn name(variant: impl Serialize) -> String {
    text(&serde_json::json!(variant))
}

/// A word on a coloured ground.
pub struct Badge {
    /// A class of the style sheet.
    pub tone: &'static str,
    pub text: String,
}

pub trait Badged {
    fn badge(&self) -> Badge;
}

impl Badged for StatusClass {
    fn badge(&self) -> Badge {
        let (tone, text) = match *self {
            Self::Status(status @ ..300) => ("good", status.to_string()),
            Self::Status(status @ ..400) => ("info", status.to_string()),
            Self::Status(status) => ("bad", status.to_string()),
            Self::Failed => ("bad", "failed".to_owned()),
            Self::Refused => ("warn", "refused".to_owned()),
        };
        Badge { tone, text }
    }
}

/// Of a request, which may have had no response.
impl Badged for Option<u16> {
    fn badge(&self) -> Badge {
        self.map_or(StatusClass::Failed, StatusClass::Status).badge()
    }
}

impl Badged for JobState {
    fn badge(&self) -> Badge {
        let tone = match self {
            Self::Pending | Self::Initializing | Self::Running => "info alive",
            Self::Paused => "warn",
            Self::Completed => "good",
            Self::Failed | Self::Blocked => "bad",
            Self::Cancelled => "plain",
        };
        Badge { tone, text: self.to_string() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_have_the_units_that_matter() {
        let times = [0u64, 999, 1000, 2550, 59_999, 60_000, 3_725_000, 90_000_000].map(Amount::in_time);
        assert_eq!(times, ["0 ms", "999 ms", "1 s", "2.5 s", "59 s", "1 min", "1 h 2 min", "1 d 1 h"]);
    }
}
