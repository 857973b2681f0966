//! Durations as users write them: `0`, `500ms`, `2h`.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use utoipa::ToSchema;

const UNITS: [(&str, u64); 5] = [("d", 86_400_000), ("h", 3_600_000), ("m", 60_000), ("s", 1000), ("ms", 1)];
/// Keeps every sum of times exact in Lua's doubles, and within `Instant`'s range.
const LONGEST_MS: f64 = 3650.0 * 86_400_000.0;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, ToSchema)]
#[schema(as = Period, value_type = String, example = "500ms")]
pub struct HumanDuration(u64);

impl HumanDuration {
    pub const ZERO: Self = Self(0);
    pub const MILLISECOND: Self = Self(1);
    pub const SECOND: Self = Self::from_secs(1);
    pub const HOUR: Self = Self::from_secs(3600);
    pub const DAY: Self = Self::from_secs(24 * 3600);

    pub const fn from_millis(millis: u64) -> Self {
        Self(millis)
    }

    pub const fn from_secs(seconds: u64) -> Self {
        Self(seconds * 1000)
    }

    pub const fn millis(self) -> u64 {
        self.0
    }

    pub const fn duration(self) -> Duration {
        Duration::from_millis(self.0)
    }
}

impl FromStr for HumanDuration {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let millis = sum_of_terms(text.trim().to_ascii_lowercase().as_str())
            .ok_or_else(|| format!("`{text}` is not a duration: write it like 0, 500ms, 1.5s, 10m or 2h"))?;
        if millis > LONGEST_MS {
            return Err(format!("`{text}` is too long: the limit is 3650d"));
        }
        Ok(Self(millis.round() as u64))
    }
}

/// The milliseconds in `1m 30s`. Only zero needs no unit.
fn sum_of_terms(mut text: &str) -> Option<f64> {
    if text.parse() == Ok(0.0) {
        return Some(0.0);
    }
    let mut millis = 0.0;
    loop {
        let (number, rest) = text.split_at(text.find(|c: char| !c.is_ascii_digit() && c != '.')?);
        let rest = rest.trim_start();
        let (unit, rest) = rest.split_at(rest.find(|c: char| !c.is_ascii_alphabetic()).unwrap_or(rest.len()));
        let (_, scale) = UNITS.iter().find(|(name, _)| *name == unit)?;
        millis += number.parse::<f64>().ok()? * *scale as f64;
        text = rest.trim_start();
        if text.is_empty() {
            return Some(millis);
        }
    }
}

impl fmt::Display for HumanDuration {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match UNITS.iter().find(|(_, scale)| self.0 > 0 && self.0.is_multiple_of(*scale)) {
            Some((unit, scale)) => write!(out, "{}{unit}", self.0 / scale),
            None => out.write_str("0"),
        }
    }
}

impl Serialize for HumanDuration {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for HumanDuration {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(untagged, expecting = "expected a duration such as \"500ms\"")]
        enum Written {
            Text(String),
            Number(f64),
        }
        let text = match Written::deserialize(deserializer)? {
            Written::Text(text) => text,
            Written::Number(number) => number.to_string(),
        };
        text.parse().map_err(de::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_what_users_write() {
        for (text, millis) in
            [("0", 0), ("0ms", 0), ("500ms", 500), ("1.5s", 1500), (" 2H ", 7_200_000), ("1m 30s", 90_000)]
        {
            assert_eq!(text.parse(), Ok(HumanDuration(millis)), "{text}");
        }
    }

    #[test]
    fn refuses_what_is_unclear() {
        for text in ["", "5", "-1s", "s", "1x", "1.2.3s", "1s5", "99999999d", "é"] {
            assert!(text.parse::<HumanDuration>().is_err(), "{text}");
        }
    }

    #[test]
    fn prints_what_it_reads() {
        for text in ["0", "1500ms", "90s", "2h", "7d"] {
            assert_eq!(text.parse::<HumanDuration>().unwrap().to_string(), text);
        }
    }
}
