//! URLs that were requested again within their chain of redirects. The last response makes the row.

use std::collections::HashMap;

use seine_model::row::{Part, Row};
use seine_model::url::Kind;
use xxhash_rust::xxh3::{xxh3_64, xxh3_128_with_seed};

/// For each such URL, the hops of its last request and a hash of that capture's name.
#[derive(Default)]
pub struct Returns(HashMap<u128, (u8, u64)>);

impl Returns {
    pub fn note(&mut self, part: &Part) {
        if let Part::Verdict(verdict) = part
            && verdict.lineage.is_redirect_revisit()
        {
            self.add(&verdict.url, verdict.lineage.kind, verdict.lineage.hops, xxh3_64(verdict.capture.as_bytes()));
        }
    }

    pub fn replace(&self, row: &Row) -> bool {
        self.outdo(&row.url, row.kind, || row.capture.as_ref().map(|capture| xxh3_64(capture.as_bytes())))
    }

    /// Here and in `outdo`, a capture is given by the `xxh3_64` of its name.
    pub fn add(&mut self, url: &str, kind: Kind, hops: u8, capture: u64) {
        let last = self.0.entry(id(url, kind)).or_default();
        *last = (*last).max((hops, capture));
    }

    pub fn outdo(&self, url: &str, kind: Kind, capture: impl FnOnce() -> Option<u64>) -> bool {
        !self.0.is_empty() && self.0.get(&id(url, kind)).is_some_and(|(_, last)| capture() != Some(*last))
    }
}

fn id(url: &str, kind: Kind) -> u128 {
    xxh3_128_with_seed(url.as_bytes(), kind as u64)
}
