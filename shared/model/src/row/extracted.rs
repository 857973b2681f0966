//! What a row says of its page's content, in a job that takes text or fields.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use utoipa::ToSchema;

/// `docs/archive.md` describes each field.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Extracted {
    pub headline: Option<String>,
    pub description: Option<String>,
    pub author: Option<String>,
    pub published: Option<String>,
    pub license: Option<String>,
    pub json_ld: Option<String>,
    pub fields: Option<Fields>,
    pub detected_language: Option<String>,
    pub words: Option<u32>,
    pub text_digest: Option<String>,
    pub simhash: Option<SimHash>,
}

/// By name. A field that matches nothing has no value, or else an empty list.
pub type Fields = BTreeMap<String, Option<FieldValue>>;

#[derive(Clone, Debug, PartialEq, Hash, Serialize, Deserialize, ToSchema)]
#[serde(untagged)]
pub enum FieldValue {
    First(String),
    Every(Vec<String>),
}

/// Texts that are nearly the same differ in few of its bits. It is written in hex, since JSON's numbers lose digits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SimHash(pub u64);

impl fmt::Display for SimHash {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{:016x}", self.0)
    }
}

impl Serialize for SimHash {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for SimHash {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        u64::from_str_radix(&String::deserialize(deserializer)?, 16).map(Self).map_err(serde::de::Error::custom)
    }
}
