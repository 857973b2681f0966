//! A queued URL as Redis stores it.

use seine_model::message::{Permission, Target};
use seine_model::url::{Kind, Lineage, Source};
use serde::{Deserialize, Serialize};

/// An array, to save memory, and without nulls, which would cut it short in Lua.
/// The order is stored data, and `lua/partition/common.lua` repeats it: add fields only at the end.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Entry(
    /// URL
    String,
    Kind,
    /// Attempts spent
    u32,
    /// Charged to the page budgets
    bool,
    /// To be tried alone, after a lost lease
    bool,
    /// Counted as admitted
    bool,
    /// The origin that a robots.txt is for
    String,
    /// Try HTTP
    bool,
    /// Hops
    u8,
    Source,
    /// Source URL
    String,
    /// Depth
    u32,
    /// Priority
    f64,
    /// The capture whose cache this probes. Empty if it only holds the place for the next.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    Option<String>,
    /// The chain of redirects that led here, as JSON, which Lua cannot mangle
    #[serde(default, skip_serializing_if = "Option::is_none")]
    Option<String>,
);

impl Entry {
    pub(crate) fn new(url: &str, lineage: &Lineage, robots_for: &str) -> Self {
        let Lineage { kind, source, depth, priority, hops, try_http, .. } = *lineage;
        let (url, robots_for) = (url.to_owned(), robots_for.to_owned());
        let source_url = lineage.source_url.clone().unwrap_or_default();
        let chain = lineage.chain.as_ref().and_then(|chain| serde_json::to_string(chain).ok());
        // Its URL has been counted and charged before.
        let is_redirect_revisit = lineage.is_redirect_revisit();
        Self(
            url,
            kind,
            0,
            is_redirect_revisit,
            false,
            !is_redirect_revisit,
            robots_for,
            try_http,
            hops,
            source,
            source_url,
            depth,
            priority,
            chain.as_ref().map(|_| String::new()),
            chain,
        )
    }

    pub(crate) fn into_target(self, robots_edition: u64) -> Target {
        let Self(
            url,
            kind,
            attempts,
            charged,
            _,
            _,
            robots_for,
            try_http,
            hops,
            source,
            source_url,
            depth,
            priority,
            probes,
            chain,
        ) = self;
        let present = |text: String| Some(text).filter(|text| !text.is_empty());
        let chain = chain.and_then(|chain| serde_json::from_str(&chain).ok());
        Target {
            url,
            lineage: Lineage { kind, source, source_url: present(source_url), depth, priority, hops, try_http, chain },
            attempts,
            charged,
            robots_for: present(robots_for),
            probes: probes.and_then(present),
            previous: None,
            robots_edition,
            permission: Permission::Deferred,
        }
    }
}
