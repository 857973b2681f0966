//! What a CDN or a proxy says of its cache, in one vocabulary.

use std::fmt;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// From the best to the worst. Where several caches answer, the best one counts, since it spared the origin.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum CacheStatus {
    Hit,
    /// Served from the cache although it was no longer fresh.
    Stale,
    /// Served from the cache once the origin had confirmed it.
    Revalidated,
    /// Cached, but too old, and so fetched again.
    Expired,
    Miss,
    /// The cache was told to stand aside.
    Bypass,
    /// Not eligible for caching.
    Dynamic,
}

impl CacheStatus {
    /// Whether this request may have filled the cache.
    pub fn was_cold(self) -> bool {
        matches!(self, Self::Miss | Self::Expired)
    }
}

impl fmt::Display for CacheStatus {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(out)
    }
}
