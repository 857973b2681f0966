//! The keys under `[fetcher]` that hold for an audit's requests too. The fetcher checks the section as a whole.

use serde::Deserialize;

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct OutboundSettings {
    pub allow_private: bool,
    pub proxy: Option<String>,
}
