//! The shape of a JSON or MessagePack value: the paths of its fields, and the tags of its enums.

use std::collections::BTreeMap;
use std::net::Ipv4Addr;

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::snapshot::Lines;

/// Any value of either format. `serde_json::Value` cannot hold MessagePack's bytes.
#[derive(Deserialize)]
#[serde(untagged)]
pub enum Tree {
    Null,
    Boolean(#[expect(dead_code, reason = "only the type matters")] bool),
    Number(#[expect(dead_code, reason = "only the type matters")] f64),
    Text(String),
    Array(Vec<Tree>),
    Map(BTreeMap<String, Tree>),
    /// Bytes that happen to be UTF-8 are read as `Text`.
    Bytes(IgnoredAny),
}

impl Tree {
    pub fn from_json(text: &str) -> Self {
        serde_json::from_str(text).unwrap_or_else(|error| panic!("{error} in {text}"))
    }

    /// Adds a line for each field below `path`. The values of the fields named in `enums` get lines too.
    pub fn describe(&self, path: &str, enums: &[&str], lines: &mut Lines) {
        match self {
            Self::Map(fields) => {
                for (name, value) in fields {
                    let path = format!("{path}.{}", placeholder(name));
                    match value {
                        Self::Text(tag) if enums.contains(&name.as_str()) && is_tag(tag) => {
                            lines.insert(format!("{path} = {tag}"));
                        }
                        _ => value.describe(&path, enums, lines),
                    }
                    lines.insert(path);
                }
            }
            Self::Array(items) if is_tuple(items) => {
                for (index, item) in items.iter().enumerate() {
                    let path = format!("{path}[{index:02}]");
                    lines.insert(format!("{path}: {}", item.type_name()));
                    item.describe(&path, enums, lines);
                }
            }
            Self::Array(items) => {
                for item in items {
                    item.describe(&format!("{path}[]"), enums, lines);
                }
            }
            // Some records hold another as JSON text.
            Self::Text(text) if text.starts_with("{\"") => {
                if let Ok(inner) = serde_json::from_str::<Self>(text) {
                    inner.describe(path, enums, lines);
                }
            }
            _ => {}
        }
    }

    fn type_name(&self) -> &'static str {
        match self {
            Self::Null => "null",
            Self::Boolean(_) => "boolean",
            Self::Number(_) => "number",
            Self::Text(_) | Self::Bytes(_) => "string",
            Self::Array(_) => "array",
            Self::Map(_) => "map",
        }
    }
}

/// An array of mixed types is a record, whose fields are known by their positions. Any other is a list.
fn is_tuple(items: &[Tree]) -> bool {
    items.iter().any(|item| item.type_name() != items[0].type_name())
}

/// A field's name may stand for an enum in one record, and for prose in another.
fn is_tag(text: &str) -> bool {
    text.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_')
}

/// Replaces a word that differs from run to run, and leaves a name as it is.
pub fn placeholder(word: &str) -> &str {
    if is_job_id(word) {
        "<job>"
    } else if word.starts_with("http://") || word.starts_with("https://") {
        "<origin>"
    } else if word.parse::<Ipv4Addr>().is_ok() {
        "<domain>"
    } else if word.parse::<u64>().is_ok() {
        "<number>"
    } else if word.len() >= 16 && word.chars().all(|letter| letter.is_ascii_hexdigit()) {
        "<id>"
    } else {
        word
    }
}

/// Such as `20260131-120000-000abcd`.
fn is_job_id(word: &str) -> bool {
    word.starts_with("20") && word.split('-').map(str::len).eq([8, 6, 7])
}
