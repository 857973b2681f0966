//! How far from its seeds a job may go.

use std::str::FromStr;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// From the narrowest to the widest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase", try_from = "String")]
pub enum ScopeKind {
    Prefix,
    Host,
    Domain,
    Any,
}

impl FromStr for ScopeKind {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.trim().to_ascii_lowercase().as_str() {
            "host" => Ok(Self::Host),
            "domain" => Ok(Self::Domain),
            "prefix" => Ok(Self::Prefix),
            "any" => Ok(Self::Any),
            _ => Err(format!("`{text}` is not a scope: choose host, domain, prefix or any")),
        }
    }
}

impl TryFrom<String> for ScopeKind {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}
