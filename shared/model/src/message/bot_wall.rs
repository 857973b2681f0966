//! The vendors of bot walls.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum BotWall {
    Cloudflare,
    Akamai,
    DataDome,
    Imperva,
    Aws,
    /// Only in messages of 0.1.0, which took a bare refusal for a wall.
    Unknown,
}

impl fmt::Display for BotWall {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let vendor = match self {
            Self::Cloudflare => "Cloudflare",
            Self::Akamai => "Akamai",
            Self::DataDome => "DataDome",
            Self::Imperva => "Imperva",
            Self::Aws => "AWS WAF",
            Self::Unknown => "an unknown vendor",
        };
        write!(out, "a bot wall of {vendor}")
    }
}
