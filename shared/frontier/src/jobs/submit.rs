//! A job's input: its seeds, and the scope that they open.

use anyhow::Result;
use seine_model::job::{Job, JobId, JobOptions};
use seine_model::url::Seed;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use xxhash_rust::xxh3::{Xxh3, xxh3_128};

use crate::jobs::change::ProgressField;
use crate::jobs::hosts::{self, HostChunk};
use crate::script::{NoOutput, Script, script};
use crate::{Frontier, StoredJob, boxed};

const SEEDS_A_CHUNK: usize = 1000;
const SCOPE_CHUNKS_A_CALL: usize = 200;

static UPLOAD_SEEDS: Script<UploadSeedsInput<'static>, NoOutput> = script!("jobs/upload_seeds");
static CREATE: Script<CreateInput<'static>, NoOutput> = script!("jobs/create");
static READ_CHUNKS: Script<ReadChunksInput<'static>, ReadChunksOutput> = script!("jobs/read_chunks");
static EXTEND_SCOPE: Script<ExtendScopeInput<'static>, NoOutput> = script!("jobs/extend_scope");

/// What makes a second `seine crawl` the same job: its name, or else its seeds and options.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Identity(String);

impl Identity {
    pub fn named(name: &str) -> Self {
        Self(format!("name:{name}"))
    }

    pub fn of(options: &JobOptions, seeds: &[Seed]) -> Result<Self> {
        if let Some(name) = &options.name {
            return Ok(Self::named(name));
        }
        let mut hash = Xxh3::new();
        // A sum, since the order of the seeds does not make another job.
        let sum = seeds.iter().fold(0, |sum: u128, seed| {
            let route = seed.route.clone().filter(|_| options.renders());
            sum.wrapping_add(xxh3_128(Seed { route, ..seed.clone() }.to_string().as_bytes()))
        });
        hash.update(&sum.to_le_bytes());
        // Only what differs from the defaults, so that a release with more options still finds the job.
        let defaults = serde_json::to_value(JobOptions::default())?;
        if let Value::Object(mut given) = serde_json::to_value(options.public())? {
            given.retain(|name, value| name != "seeds" && defaults.get(name) != Some(value));
            // `--max-depth 100` sets this, and must still find a job that 0.1.0 began with that flag.
            given.remove("paging_uses_depth");
            given.sort_keys();
            hash.update(&serde_json::to_vec(&given)?);
        }
        Ok(Self(format!("hash:{:032x}", hash.digest128())))
    }
}

/// Seeds and the areas that they open, one a line.
#[derive(Serialize)]
pub(crate) struct SeedChunk {
    seeds: String,
    scope: String,
}

impl SeedChunk {
    fn of(job: &Job, seeds: &[Seed]) -> Self {
        let lines: Vec<String> = seeds.iter().map(Seed::to_string).collect();
        let mut areas: Vec<String> =
            seeds.iter().map(|seed| seine_rules::scope::area(job.options.scope, &seed.url)).collect();
        areas.dedup();
        Self { seeds: lines.join("\n"), scope: areas.join("\n") }
    }
}

#[derive(Serialize)]
struct UploadSeedsInput<'a> {
    job: &'a JobId,
    chunk: SeedChunk,
}

#[derive(Serialize)]
struct CreateInput<'a> {
    job: &'a JobId,
    identity: &'a Identity,
    record: String,
    host_chunks: Vec<HostChunk>,
}

#[derive(Serialize)]
struct ReadChunksInput<'a> {
    list: ChunkList,
    job: &'a JobId,
    first: u64,
    most: usize,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum ChunkList {
    Seeds,
    Scope,
    HeaderOrigins,
    OwnSites,
}

#[derive(Deserialize)]
struct ReadChunksOutput {
    chunks: Vec<String>,
}

#[derive(Serialize)]
struct ExtendScopeInput<'a> {
    job: &'a JobId,
    chunk: String,
}

impl Frontier {
    /// Creates the job. From now on it is the one that `identity` finds.
    #[boxed]
    pub async fn submit(&self, job: &Job, seeds: &[Seed], identity: &Identity) -> Result<()> {
        for chunk in seeds.chunks(SEEDS_A_CHUNK) {
            self.on_jobs(&UPLOAD_SEEDS, &UploadSeedsInput { job: &job.id, chunk: SeedChunk::of(job, chunk) }).await?;
        }
        let mut job = job.clone();
        let host_chunks = hosts::take_overflow(&mut job);
        let record = serde_json::to_string(&job)?;
        self.on_jobs(&CREATE, &CreateInput { job: &job.id, identity, record, host_chunks }).await?;
        Ok(())
    }

    /// Gives a job more seeds, as `update_job` would change it.
    #[boxed]
    pub async fn add_seeds(&self, stored: &StoredJob, seeds: &[Seed]) -> Result<Option<StoredJob>> {
        let chunks: Vec<SeedChunk> =
            seeds.chunks(SEEDS_A_CHUNK).map(|chunk| SeedChunk::of(&stored.job, chunk)).collect();
        self.update_with_seeds(stored, |job| job.seeds += seeds.len() as u64, &chunks).await
    }

    #[boxed]
    pub async fn seed_chunk(&self, job: &JobId, number: u64) -> Result<Vec<Seed>> {
        let chunks = self.read_chunks(ChunkList::Seeds, job, number, 1).await?;
        Ok(chunks.iter().flat_map(|chunk| chunk.lines()).filter_map(Seed::from_stored).collect())
    }

    #[boxed]
    pub async fn mark_seed_chunks_sent(&self, stored: &StoredJob, count: u64) -> Result<()> {
        self.raise_progress(stored, ProgressField::SeedChunksSent, count).await
    }

    /// Hands over the areas of the job's scope from chunk `*known` on, and moves `known` past them.
    pub async fn read_scope(&self, job: &JobId, known: &mut usize, mut add: impl FnMut(&str)) -> Result<()> {
        loop {
            let chunks = self.read_chunks(ChunkList::Scope, job, *known as u64, SCOPE_CHUNKS_A_CALL).await?;
            for area in chunks.iter().flat_map(|chunk| chunk.lines()) {
                add(area);
            }
            *known += chunks.len();
            if chunks.len() < SCOPE_CHUNKS_A_CALL {
                return Ok(());
            }
        }
    }

    pub(super) async fn read_chunks(
        &self,
        list: ChunkList,
        job: &JobId,
        first: u64,
        most: usize,
    ) -> Result<Vec<String>> {
        Ok(self.on_jobs(&READ_CHUNKS, &ReadChunksInput { list, job, first, most }).await?.chunks)
    }

    #[boxed]
    pub async fn extend_scope(&self, job: &JobId, areas: &[String]) -> Result<()> {
        self.on_jobs(&EXTEND_SCOPE, &ExtendScopeInput { job, chunk: areas.join("\n") }).await?;
        Ok(())
    }
}
