//! The id under which a job knows a URL.

use seine_model::job::JobId;
use serde::{Serialize, Serializer};
use xxhash_rust::xxh3::{xxh3_64, xxh3_128_with_seed};

/// What makes two URLs the same within one job.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct UrlId(u128);

impl UrlId {
    pub fn new(job: &JobId, url: &str) -> Self {
        Self(xxh3_128_with_seed(url.as_bytes(), xxh3_64(job.as_str().as_bytes())))
    }

    /// The id for a cache that must forget all when the job's frontier is rebuilt.
    pub fn in_generation(self, generation: u32) -> Self {
        Self(self.0 ^ (u128::from(generation) << 32))
    }

    pub fn bits(self) -> u128 {
        self.0
    }
}

/// As twenty characters of six bits each, which `bloom.lua` reads by their codes.
impl Serialize for UrlId {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let text: String = (0..20).map(|place| char::from(b'0' + (self.0 >> (6 * place)) as u8 % 64)).collect();
        serializer.serialize_str(&text)
    }
}
