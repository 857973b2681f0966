//! What the index takes from one row file. It skips most fields unread, which is what makes it fast.

use anyhow::Result;
use jiff::Timestamp;
use seine_archive::RowFile;
use seine_model::row::join_rules::{CaptureHash, ParseRank};
use seine_model::row::{Outcome, Reason, Rendering, Withdrawal};
use seine_model::url::{Kind, RedirectChain};
use serde::{Deserialize, Deserializer, de};

/// What the allocator and the tables add to each part.
const OVERHEAD_BYTES: usize = 48;

#[derive(Default)]
pub(super) struct BriefParts {
    pub verdicts: Vec<IndexedVerdict>,
    pub parse_results: Vec<IndexedParseResult>,
    pub withdrawn: Vec<CaptureHash>,
}

/// Some fields of a `Verdict`.
#[derive(Deserialize)]
pub struct IndexedVerdict {
    #[serde(deserialize_with = "hash_capture")]
    pub(super) capture: CaptureHash,
    pub url: Box<str>,
    pub lineage: IndexedLineage,
    pub outcome: Outcome,
    pub reason: Option<Box<Reason>>,
    pub fetched_at: Option<Timestamp>,
    pub total_ms: Option<u64>,
    response: Option<IndexedResponse>,
}

#[derive(Deserialize)]
pub struct IndexedLineage {
    pub kind: Kind,
    pub depth: u32,
    pub(super) hops: u8,
    #[serde(default, rename = "chain", deserialize_with = "chain_is_redirect_revisit")]
    pub(super) is_redirect_revisit: bool,
}

#[derive(Deserialize)]
struct IndexedResponse {
    status: u16,
    bytes: u64,
}

/// Some fields of a `ParseResult`.
#[derive(Deserialize)]
pub(super) struct IndexedParseResult {
    #[serde(deserialize_with = "hash_capture")]
    pub capture: CaptureHash,
    pub title: Option<Box<str>>,
    pub redirect_to: Option<Box<str>>,
    pub reason: Option<Box<Reason>>,
    pub run: Option<Box<str>>,
    pub rendering: Option<Box<Rendering>>,
}

/// One line of a row file. Any other kind of part has none of these fields.
#[derive(Deserialize)]
struct BriefPart {
    verdict: Option<IndexedVerdict>,
    #[serde(rename = "reading")]
    parse_result: Option<IndexedParseResult>,
    withdrawal: Option<Withdrawal>,
}

impl BriefParts {
    pub fn read(file: &RowFile) -> Result<Self> {
        let mut parts = Self::default();
        file.read_parts::<BriefPart>(&mut |part, _line| {
            parts.verdicts.extend(part.verdict);
            parts.parse_results.extend(part.parse_result);
            parts.withdrawn.extend(part.withdrawal.map(|withdrawal| CaptureHash::of(&withdrawal.capture)));
            Ok(())
        })?;
        Ok(parts)
    }
}

impl IndexedVerdict {
    pub fn status(&self) -> Option<u16> {
        self.response.as_ref().map(|response| response.status)
    }

    /// The length of the response's body.
    pub fn bytes(&self) -> Option<u64> {
        self.response.as_ref().map(|response| response.bytes)
    }

    pub(super) fn memory_bytes(&self) -> usize {
        size_of::<Self>() + OVERHEAD_BYTES + self.url.len() + reason_bytes(&self.reason)
    }
}

impl IndexedParseResult {
    pub fn rank(&self) -> ParseRank<'_> {
        ParseRank::new(self.rendering.as_deref(), self.run.as_deref())
    }

    pub fn memory_bytes(&self) -> usize {
        let texts = text_bytes(&self.title) + text_bytes(&self.redirect_to) + text_bytes(&self.run);
        let rendering = self.rendering.as_ref().map_or(0, |rendering| size_of::<Rendering>() + rendering.why.len());
        size_of::<Self>() + OVERHEAD_BYTES + texts + reason_bytes(&self.reason) + rendering
    }
}

fn text_bytes(text: &Option<Box<str>>) -> usize {
    text.as_deref().map_or(0, str::len)
}

fn reason_bytes(reason: &Option<Box<Reason>>) -> usize {
    reason.as_ref().map_or(0, |reason| size_of::<Reason>() + reason.detail.len())
}

fn chain_is_redirect_revisit<'de, D: Deserializer<'de>>(deserializer: D) -> Result<bool, D::Error> {
    let chain = Option::<RedirectChain>::deserialize(deserializer)?;
    Ok(chain.is_some_and(|chain| chain.is_redirect_revisit))
}

/// Hashes the name where it lies in the line, without allocating a string for it.
fn hash_capture<'de, D: Deserializer<'de>>(deserializer: D) -> Result<CaptureHash, D::Error> {
    struct Hasher;

    impl de::Visitor<'_> for Hasher {
        type Value = CaptureHash;

        fn expecting(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
            out.write_str("the name of a capture")
        }

        fn visit_str<E>(self, name: &str) -> Result<CaptureHash, E> {
            Ok(CaptureHash::of(name))
        }
    }
    deserializer.deserialize_str(Hasher)
}
