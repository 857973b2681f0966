//! What the index takes from one row file. It skips most fields unread, which is what makes it fast.

use anyhow::Result;
use jiff::Timestamp;
use seine_archive::RowFile;
use seine_model::row::{Cause, Outcome, Reason};
use seine_model::url::Kind;
use serde::{Deserialize, Deserializer, de};
use xxhash_rust::xxh3::xxh3_64;

/// What the allocator and the tables add to a record.
const OVERHEAD_BYTES: usize = 48;

#[derive(Default)]
pub(super) struct Shard {
    pub entries: Vec<IndexedVerdict>,
    pub readings: Vec<Reading>,
}

/// Of a `Verdict`.
#[derive(Deserialize)]
pub struct IndexedVerdict {
    #[serde(deserialize_with = "hashed")]
    pub(super) capture: u64,
    pub url: Box<str>,
    pub lineage: Lineage,
    pub outcome: Outcome,
    pub reason: Option<Box<Reason>>,
    pub fetched_at: Option<Timestamp>,
    pub total_ms: Option<u64>,
    response: Option<Response>,
}

#[derive(Deserialize)]
pub struct Lineage {
    pub kind: Kind,
    pub depth: u32,
    hops: u8,
    /// Only a return has one in the archive.
    chain: Option<de::IgnoredAny>,
}

#[derive(Deserialize)]
struct Response {
    status: u16,
    bytes: u64,
}

#[derive(Deserialize)]
pub(super) struct Reading {
    #[serde(deserialize_with = "hashed")]
    pub capture: u64,
    pub title: Option<Box<str>>,
    pub redirect_to: Option<Box<str>>,
    pub reason: Option<Box<Reason>>,
    pub run: Option<Box<str>>,
}

/// Any other part has neither.
#[derive(Deserialize)]
struct Part {
    verdict: Option<IndexedVerdict>,
    reading: Option<Reading>,
}

impl Shard {
    pub fn read(file: &RowFile) -> Result<Self> {
        let mut shard = Self::default();
        file.read_lines(|line| {
            let Part { verdict, reading } = serde_json::from_str(line)?;
            shard.entries.extend(verdict);
            shard.readings.extend(reading);
            Ok(())
        })?;
        Ok(shard)
    }
}

impl IndexedVerdict {
    pub fn status(&self) -> Option<u16> {
        self.response.as_ref().map(|response| response.status)
    }

    pub fn bytes(&self) -> Option<u64> {
        self.response.as_ref().map(|response| response.bytes)
    }

    /// Its hops, if its own chain of redirects has led back to it.
    pub(super) fn returned_after(&self) -> Option<u8> {
        self.lineage.chain.map(|_| self.lineage.hops)
    }

    pub(super) fn is_wall(&self) -> bool {
        self.reason.as_ref().is_some_and(|reason| reason.is(Cause::BotWall))
    }

    pub(super) fn weight(&self) -> usize {
        size_of::<Self>() + OVERHEAD_BYTES + self.url.len() + reason_bytes(&self.reason)
    }
}

impl Reading {
    pub fn weight(&self) -> usize {
        let texts = [&self.title, &self.redirect_to, &self.run];
        size_of::<Self>() + OVERHEAD_BYTES + texts.into_iter().map(length).sum::<usize>() + reason_bytes(&self.reason)
    }
}

fn length(text: &Option<Box<str>>) -> usize {
    text.as_deref().map_or(0, str::len)
}

fn hashed<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u64, D::Error> {
    struct Hasher;

    impl de::Visitor<'_> for Hasher {
        type Value = u64;

        fn expecting(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
            out.write_str("the name of a capture")
        }

        fn visit_str<E>(self, name: &str) -> Result<u64, E> {
            Ok(xxh3_64(name.as_bytes()))
        }
    }
    deserializer.deserialize_str(Hasher)
}

fn reason_bytes(reason: &Option<Box<Reason>>) -> usize {
    reason.as_ref().map_or(0, |reason| size_of::<Reason>() + reason.detail.len())
}
