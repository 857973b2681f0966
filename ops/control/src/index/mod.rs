//! A job's rows in brief, kept in memory so that they can be searched, sorted and charted at once.
//!
//! Row files never change, so an index only ever reads those that are new to it.

mod page_stats;
mod search;
mod shard;

use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::available_parallelism;

use anyhow::{Context, Result};
use futures_util::{StreamExt, stream};
use seine_archive::{Archive, Returns};
use seine_model::job::JobId;
use seine_model::row::Reason;
use tokio::task::spawn_blocking;

pub use self::page_stats::{LATENCY_BOUNDS_MS, PageStats, StatusClass};
pub use self::search::{Order, Search, SearchResults};
pub use self::shard::IndexedVerdict;
use self::shard::{Reading, Shard};

/// For all jobs together, and so also for one. A row takes about 350 bytes.
const MAX_BYTES: usize = 384 << 20;
const MAX_JOBS: usize = 64;
const MAX_FILES_AT_ONCE: usize = 8;

#[derive(Default)]
pub struct Index {
    files: HashSet<String>,
    entries: Vec<IndexedVerdict>,
    /// Those of `entries`, since a verdict may be stored twice.
    captures: HashSet<u64>,
    readings: HashMap<u64, Reading>,
    returns: Returns,
    bytes: usize,
    /// The job has later rows, for which there is no room.
    pub is_partial: bool,
}

/// A row in brief.
#[derive(Clone, Copy)]
pub struct IndexedRow<'a> {
    pub verdict: &'a IndexedVerdict,
    reading: Option<&'a Reading>,
}

impl<'a> IndexedRow<'a> {
    pub fn title(self) -> Option<&'a str> {
        self.reading?.title.as_deref()
    }

    pub fn reason(self) -> Option<&'a Reason> {
        self.verdict.reason.as_deref().or_else(|| self.reading?.reason.as_deref())
    }

    pub fn redirect_to(self) -> Option<&'a str> {
        self.reading?.redirect_to.as_deref()
    }
}

impl Index {
    fn add(&mut self, path: String, shard: Shard) {
        self.files.insert(path);
        for verdict in shard.entries.into_iter().filter(|verdict| self.captures.insert(verdict.capture)) {
            self.bytes += verdict.weight();
            if let Some(hops) = verdict.returned_after() {
                self.returns.add(&verdict.url, verdict.lineage.kind, hops, verdict.capture);
            }
            self.entries.push(verdict);
        }
        for reading in shard.readings {
            if self.readings.get(&reading.capture).is_none_or(|kept| kept.run <= reading.run) {
                self.bytes += reading.weight();
                self.bytes -= self.readings.insert(reading.capture, reading).map_or(0, |old| old.weight());
            }
        }
    }

    fn rows(&self) -> impl Iterator<Item = &IndexedVerdict> {
        self.entries
            .iter()
            .filter(|verdict| !self.returns.outdo(&verdict.url, verdict.lineage.kind, || Some(verdict.capture)))
    }

    fn lines(&self) -> impl Iterator<Item = IndexedRow<'_>> {
        self.rows().map(|verdict| IndexedRow { verdict, reading: self.readings.get(&verdict.capture) })
    }

    /// Parses on every core. What it has read is kept even if the future is dropped.
    async fn catch_up(&mut self, archive: &Archive, job: &JobId, max_bytes: usize) -> Result<()> {
        let mut paths = archive.row_files(job).await?;
        paths.retain(|path| !self.files.contains(path));
        self.is_partial = !paths.is_empty();
        let read = async |path: String| {
            let file = archive.read_row_file(&path).await?;
            let shard = spawn_blocking(move || Shard::read(&file)).await.context("reading the rows broke off")??;
            anyhow::Ok((path, shard))
        };
        // Beyond the cores, so that none idles while a file downloads or is added.
        let at_once = available_parallelism().map_or(1, usize::from).saturating_add(2).min(MAX_FILES_AT_ONCE);
        let (mut left, mut shards) = (paths.len(), stream::iter(paths).map(read).buffered(at_once));
        while self.bytes < max_bytes
            && let Some(shard) = shards.next().await
        {
            let (path, shard) = shard?;
            self.add(path, shard);
            left -= 1;
        }
        self.is_partial = left > 0;
        Ok(())
    }
}

/// The indexes of the jobs that were looked at last, newest first.
#[derive(Clone, Default)]
pub struct Indexes(Arc<Mutex<VecDeque<Kept>>>);

struct Kept {
    job: JobId,
    index: Arc<tokio::sync::Mutex<Index>>,
    bytes: usize,
}

impl Indexes {
    /// Brings the job's index up to date, and lets `look` at it.
    pub async fn with<T>(&self, archive: &Archive, job: &JobId, look: impl FnOnce(&Index) -> T) -> Result<T> {
        let shared = self.touch(job, None);
        let mut index = shared.lock().await;
        let caught_up = index.catch_up(archive, job, MAX_BYTES).await;
        self.touch(job, Some(index.bytes));
        caught_up.map(|()| look(&index))
    }

    /// Puts the job first, and drops those that there is no room for behind it.
    fn touch(&self, job: &JobId, bytes: Option<usize>) -> Arc<tokio::sync::Mutex<Index>> {
        let mut all = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let old = all.iter().position(|kept| kept.job == *job).and_then(|place| all.remove(place));
        let kept = old.unwrap_or_else(|| Kept { job: job.clone(), index: Arc::default(), bytes: 0 });
        let index = kept.index.clone();
        all.push_front(Kept { bytes: bytes.unwrap_or(kept.bytes), ..kept });
        while all.len() > MAX_JOBS || (all.len() > 1 && all.iter().map(|kept| kept.bytes).sum::<usize>() > MAX_BYTES) {
            all.pop_back();
        }
        index
    }
}

#[cfg(test)]
mod tests;
