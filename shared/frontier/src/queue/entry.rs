//! A queued URL as Redis stores it.

use seine_model::message::{Permission, Target};
use seine_model::url::{Kind, Lineage, Source};
use serde::ser::SerializeSeq;
use serde::{Deserialize, Serialize, Serializer};

/// A browser's request that is larger has a visit of its own, so that every visit fits in a message.
const MAX_SHARING_REQUEST_BYTES: usize = 2048;

/// It is stored as an array, to save memory. A null would cut that short in Lua, so an absent text is empty.
///
/// The order of the fields is stored data, and `lua/lib/entries.lua` repeats it: add fields only at the end.
#[derive(Clone, Deserialize)]
pub(crate) struct QueueEntry {
    url: String,
    kind: Kind,
    /// Attempts that are spent.
    attempts: u32,
    /// It has been charged to the page budgets.
    charged: bool,
    /// It is to be tried alone, since a lease with it was lost, or since it is large or a POST.
    isolate: bool,
    /// It is counted as admitted.
    counted: bool,
    /// The origin that a robots.txt is for.
    robots_for: String,
    try_http: bool,
    hops: u8,
    source: Source,
    source_url: String,
    depth: u32,
    priority: f64,
    /// The capture whose cache this probes. It is empty if it only holds the place before `chain`.
    #[serde(default)]
    probes: Option<String>,
    /// The chain of redirects that led here, as JSON, which Lua cannot mangle.
    #[serde(default)]
    chain: Option<String>,
    /// What a browser has sent with it, as JSON too. `chain` is empty if it only holds the place before this.
    #[serde(default)]
    request: Option<String>,
    /// It is stored only if it is above 0. `request` is empty if it only holds the place before this.
    #[serde(default)]
    frames: u8,
}

impl Serialize for QueueEntry {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        const ALWAYS_PRESENT: usize = 13;
        let optional = [&self.probes, &self.chain, &self.request];
        let length = ALWAYS_PRESENT + optional.into_iter().flatten().count() + usize::from(self.frames > 0);
        let mut array = serializer.serialize_seq(Some(length))?;
        array.serialize_element(&self.url)?;
        array.serialize_element(&self.kind)?;
        array.serialize_element(&self.attempts)?;
        array.serialize_element(&self.charged)?;
        array.serialize_element(&self.isolate)?;
        array.serialize_element(&self.counted)?;
        array.serialize_element(&self.robots_for)?;
        array.serialize_element(&self.try_http)?;
        array.serialize_element(&self.hops)?;
        array.serialize_element(&self.source)?;
        array.serialize_element(&self.source_url)?;
        array.serialize_element(&self.depth)?;
        array.serialize_element(&self.priority)?;
        for text in optional.into_iter().flatten() {
            array.serialize_element(text)?;
        }
        if self.frames > 0 {
            array.serialize_element(&self.frames)?;
        }
        array.end()
    }
}

impl QueueEntry {
    pub(crate) fn new(url: &str, lineage: &Lineage, robots_for: Option<&str>) -> Self {
        let chain = lineage.chain.as_ref().and_then(|chain| serde_json::to_string(chain).ok());
        let request = lineage.request.as_ref().and_then(|request| serde_json::to_string(request).ok());
        let request = request.or_else(|| lineage.is_frame().then(String::new));
        let chain = chain.or_else(|| request.is_some().then(String::new));
        let is_large = request.as_ref().is_some_and(|request| request.len() > MAX_SHARING_REQUEST_BYTES);
        // The URL of a redirect revisit has been counted and charged before.
        let is_redirect_revisit = lineage.is_redirect_revisit();
        Self {
            url: url.to_owned(),
            kind: lineage.kind,
            attempts: 0,
            charged: is_redirect_revisit,
            // A POST is not sent again after a lost lease, so that lease must not have been lost over another URL.
            isolate: is_large || lineage.post_body().is_some(),
            counted: !is_redirect_revisit,
            robots_for: robots_for.unwrap_or_default().to_owned(),
            try_http: lineage.try_http,
            hops: lineage.hops,
            source: lineage.source,
            source_url: lineage.source_url.clone().unwrap_or_default(),
            depth: lineage.depth,
            priority: lineage.priority,
            probes: chain.is_some().then(String::new),
            chain,
            request,
            frames: lineage.frames,
        }
    }

    pub(crate) fn into_target(self, robots_edition: u64) -> Target {
        let lineage = Lineage {
            kind: self.kind,
            source: self.source,
            source_url: unless_empty(self.source_url),
            depth: self.depth,
            priority: self.priority,
            hops: self.hops,
            try_http: self.try_http,
            chain: self.chain.and_then(|chain| serde_json::from_str(&chain).ok()),
            request: self.request.and_then(|request| serde_json::from_str(&request).ok()),
            frames: self.frames,
        };
        Target {
            opt_outs: Vec::new(),
            url: self.url,
            lineage,
            attempts: self.attempts,
            charged: self.charged,
            robots_for: unless_empty(self.robots_for),
            probes: self.probes.and_then(unless_empty),
            previous: None,
            robots_edition,
            permission: Permission::Deferred,
        }
    }
}

fn unless_empty(text: String) -> Option<String> {
    if text.is_empty() { None } else { Some(text) }
}
