//! A job's rows in brief, kept in memory so that they can be searched, sorted and charted at once.
//!
//! Row files never change, so an index only ever reads those that are new to it. It joins their parts by the same
//! [`join_rules`] as the archive does.

mod brief_parts;
mod cache;
mod page_stats;
mod search;

use std::collections::{HashMap, HashSet};
use std::thread::available_parallelism;

use anyhow::{Context, Result};
use futures_util::{StreamExt, stream};
use seine_archive::Archive;
use seine_model::job::JobId;
use seine_model::row::Reason;
use seine_model::row::join_rules::{self, CaptureHash, RedirectRevisits};
use tokio::task::spawn_blocking;

pub use self::brief_parts::IndexedVerdict;
use self::brief_parts::{BriefParts, IndexedParseResult};
pub use self::cache::Indexes;
pub use self::page_stats::{LATENCY_BOUNDS_MS, PageStats, StatusClass};
pub use self::search::{Order, Search, SearchResults};

/// The limit for all jobs together, and so also for one. A row takes about 350 bytes.
const MAX_BYTES: usize = 384 << 20;
const MAX_FILES_AT_ONCE: usize = 8;

#[derive(Default)]
pub struct Index {
    /// The paths of the row files that have been read.
    files: HashSet<String>,
    verdicts: Vec<IndexedVerdict>,
    /// The captures of `verdicts`, since a verdict may be stored twice, and those that were withdrawn.
    captures: HashSet<CaptureHash>,
    parse_results: HashMap<CaptureHash, IndexedParseResult>,
    redirect_revisits: RedirectRevisits,
    memory_bytes: usize,
    /// The job has later rows, for which there is no room.
    pub is_partial: bool,
}

/// A row in brief.
#[derive(Clone, Copy)]
pub struct IndexedRow<'a> {
    pub verdict: &'a IndexedVerdict,
    parsed: Option<&'a IndexedParseResult>,
}

impl<'a> IndexedRow<'a> {
    pub fn title(self) -> Option<&'a str> {
        self.parsed?.title.as_deref()
    }

    pub fn reason(self) -> Option<&'a Reason> {
        join_rules::row_reason(self.verdict.reason.as_deref(), self.parsed.and_then(|parsed| parsed.reason.as_deref()))
    }

    pub fn redirect_to(self) -> Option<&'a str> {
        self.parsed?.redirect_to.as_deref()
    }
}

impl Index {
    /// Reads the row files that are new, parsing on every core. What it has read is kept even if the future is dropped.
    async fn catch_up(&mut self, archive: &Archive, job: &JobId, max_bytes: usize) -> Result<()> {
        let mut paths = archive.row_files(job).await?;
        paths.retain(|path| !self.files.contains(path));
        let mut files_left = paths.len();
        self.is_partial = files_left > 0;

        // There are more files in hand than cores, so that no core idles while a file downloads or is added.
        let at_once = available_parallelism().map_or(1, usize::from).saturating_add(2).min(MAX_FILES_AT_ONCE);
        let mut files = stream::iter(paths).map(|path| read_file(archive, path)).buffered(at_once);
        while self.memory_bytes < max_bytes
            && let Some(file) = files.next().await
        {
            let (path, parts) = file?;
            self.files.insert(path);
            for verdict in parts.verdicts {
                self.add_verdict(verdict);
            }
            for parsed in parts.parse_results {
                self.add_parse_result(parsed);
            }
            self.withdraw(parts.withdrawn.into_iter().collect());
            files_left -= 1;
        }
        self.is_partial = files_left > 0;
        Ok(())
    }

    fn add_verdict(&mut self, verdict: IndexedVerdict) {
        let is_new = self.captures.insert(verdict.capture);
        if !is_new {
            return;
        }
        if verdict.lineage.is_redirect_revisit {
            self.redirect_revisits.add(&verdict.url, verdict.lineage.kind, verdict.lineage.hops, verdict.capture);
        }
        self.memory_bytes += verdict.memory_bytes();
        self.verdicts.push(verdict);
    }

    fn withdraw(&mut self, captures: HashSet<CaptureHash>) {
        if captures.is_empty() {
            return;
        }
        self.verdicts.retain(|verdict| !captures.contains(&verdict.capture));
        self.captures.extend(captures);
        self.redirect_revisits = RedirectRevisits::default();
        for verdict in self.verdicts.iter().filter(|verdict| verdict.lineage.is_redirect_revisit) {
            self.redirect_revisits.add(&verdict.url, verdict.lineage.kind, verdict.lineage.hops, verdict.capture);
        }
    }

    fn add_parse_result(&mut self, new: IndexedParseResult) {
        if let Some(kept) = self.parse_results.get(&new.capture) {
            if new.rank() < kept.rank() {
                return;
            }
            self.memory_bytes -= kept.memory_bytes();
        }
        self.memory_bytes += new.memory_bytes();
        self.parse_results.insert(new.capture, new);
    }

    /// The verdicts that make a row.
    fn final_verdicts(&self) -> impl Iterator<Item = &IndexedVerdict> {
        let revisits = &self.redirect_revisits;
        self.verdicts.iter().filter(|verdict| !revisits.supersede(&verdict.url, verdict.lineage.kind, verdict.capture))
    }

    fn rows(&self) -> impl Iterator<Item = IndexedRow<'_>> {
        self.final_verdicts().map(|verdict| IndexedRow { verdict, parsed: self.parse_results.get(&verdict.capture) })
    }
}

async fn read_file(archive: &Archive, path: String) -> Result<(String, BriefParts)> {
    let file = archive.read_row_file(&path).await?;
    let parts = spawn_blocking(move || BriefParts::read(&file)).await.context("reading the rows broke off")??;
    Ok((path, parts))
}

#[cfg(test)]
mod tests;
