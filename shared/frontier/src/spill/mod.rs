//! The tails of long queues, on their way to the archive and back.
//!
//! A tail is sealed in Redis, stored as a spill block, and only then freed there. A block comes back once, by
//! compare-and-set on its location.

mod location;

use anyhow::{Context, Result};
use futures_util::future::try_join_all;
use seine_model::group;
use seine_model::job::JobId;
use serde::{Deserialize, Serialize};

use crate::boxed;

pub use self::location::BlockLocation;
use crate::Frontier;
use crate::queue::entry::QueueEntry;
use crate::script::{JobInput, NoOutput, Packed, Script, script};

static SEAL: Script<SealInput<'static>, SealOutput> = script!("spill/seal");
static NOTE_STORED: Script<NoteStoredInput<'static>, NoOutput> = script!("spill/note_stored");
static REFILL_CANDIDATES: Script<JobInput<'static>, RefillCandidates> = script!("spill/refill_candidates");
static REFILL: Script<RefillInput<'static>, NoOutput> = script!("spill/refill");

/// Redis stores it as an array, so the order of the fields is stored data.
#[derive(Deserialize)]
pub struct SealedBlock {
    number: u64,
    domain: String,
    urls: Vec<SpilledUrl>,
}

/// Redis and the archive store it as an array, so the order of the fields is stored data.
#[derive(Serialize, Deserialize)]
struct SpilledUrl {
    id: String,
    rank: f64,
    entry: QueueEntry,
}

impl SealedBlock {
    /// As the archive keeps it.
    pub fn encode(&self) -> Result<Vec<u8>> {
        Ok(rmp_serde::to_vec(&self.urls)?)
    }

    pub fn urls(&self) -> usize {
        self.urls.len()
    }
}

pub struct StoredBlock {
    pub block: SealedBlock,
    pub location: BlockLocation,
}

/// A spill block that should come back.
pub struct WantedBlock {
    pub domain: String,
    pub location: BlockLocation,
}

#[derive(Serialize)]
struct SealInput<'a> {
    job: &'a JobId,
    share: f64,
}

#[derive(Deserialize)]
struct SealOutput {
    blocks: Vec<Packed<SealedBlock>>,
}

#[derive(Serialize)]
struct NoteStoredInput<'a> {
    job: &'a JobId,
    blocks: Vec<BlockSummary<'a>>,
}

#[derive(Serialize)]
struct BlockSummary<'a> {
    number: u64,
    domain: &'a str,
    best_rank: f64,
    location: String,
    assets: usize,
}

#[derive(Deserialize)]
struct RefillCandidates {
    blocks: Vec<RefillCandidate>,
}

#[derive(Deserialize)]
struct RefillCandidate {
    domain: String,
    location: String,
}

#[derive(Serialize)]
struct RefillInput<'a> {
    job: &'a JobId,
    domain: &'a str,
    location: String,
    size: usize,
    urls: Vec<SpilledUrl>,
}

impl Frontier {
    /// Seals up to `share` of the job's URLs, worst first from the longest queues. Gives all that waits to be stored.
    #[boxed]
    pub async fn seal(&self, job: &JobId, share: f64) -> Result<Vec<SealedBlock>> {
        let mut blocks = Vec::new();
        for output in self.on_every_partition(&SEAL, &SealInput { job, share }).await? {
            for block in output.blocks {
                blocks.push(block.0.context("Redis holds a sealed block that is damaged, or from a newer Seine")?);
            }
        }
        Ok(blocks)
    }

    #[boxed]
    pub async fn note_stored(&self, job: &JobId, blocks: &[StoredBlock]) -> Result<()> {
        let mut summaries = Vec::new();
        for stored in blocks {
            let summary = BlockSummary {
                number: stored.block.number,
                domain: &stored.block.domain,
                best_rank: stored.block.urls.iter().map(|url| url.rank).fold(f64::INFINITY, f64::min),
                location: stored.location.to_string(),
                // No other URL with a rank below zero spills.
                assets: stored.block.urls.iter().filter(|url| url.rank < 0.0).count(),
            };
            summaries.push((self.partition_of_domain(summary.domain), summary));
        }
        let mut calls = Vec::new();
        for (partition, blocks) in group(summaries) {
            let input = NoteStoredInput { job, blocks };
            calls.push(async move { self.on_partition(&NOTE_STORED, partition, &input).await });
        }
        try_join_all(calls).await?;
        Ok(())
    }

    /// Some of the blocks that should come back.
    #[boxed]
    pub async fn wanted_blocks(&self, job: &JobId) -> Result<Vec<WantedBlock>> {
        let mut wanted = Vec::new();
        for candidates in self.on_every_partition(&REFILL_CANDIDATES, &JobInput { job }).await? {
            for candidate in candidates.blocks {
                let location = BlockLocation::parse(&candidate.location)
                    .context("Redis holds a block's place that cannot be read")?;
                wanted.push(WantedBlock { domain: candidate.domain, location });
            }
        }
        Ok(wanted)
    }

    /// False if `block` is not what was stored. Its URLs then count as unvisited.
    #[boxed]
    pub async fn refill(&self, job: &JobId, wanted: &WantedBlock, block: &[u8]) -> Result<bool> {
        let size = wanted.location.urls;
        let urls = match rmp_serde::from_slice::<Vec<SpilledUrl>>(block) {
            Ok(urls) if urls.len() == size => urls,
            _ => Vec::new(),
        };
        let input = RefillInput { job, domain: &wanted.domain, location: wanted.location.to_string(), size, urls };
        self.on_partition(&REFILL, self.partition_of_domain(&wanted.domain), &input).await?;
        Ok(!input.urls.is_empty())
    }
}
