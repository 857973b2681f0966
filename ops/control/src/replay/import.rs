//! Importing other crawlers' WARC files as a job of their own, for `seine replay pages --warc`.
//!
//! Their responses take the way of fetched pages, so they get rows and a place in the archive. Redis never
//! knows the job, so its links are dropped and nothing is requested.

use std::collections::HashMap;
use std::fs::File;
use std::io::BufReader;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use futures_util::future::LocalBoxFuture;
use jiff::Timestamp;
use seine_archive::{Archive, WarcReader};
use seine_bus::MAX_MESSAGE_BYTES;

use seine_model::job::{Counts, Job, JobState, JobStatus};
use seine_model::message::{Page, Records};
use seine_model::row::{Outcome, Part, Verdict};
use seine_model::topology::{PAGES, RECORDS};
use seine_model::url::{self, Kind};
use seine_runtime::retry_transient;

use super::{PageFilter, ReplayProgress};
use crate::{Control, words};

const VERDICTS_A_MESSAGE: usize = 500;

/// One import. It needs running stages.
pub struct Import<'a> {
    pub control: &'a Control,
    pub archive: &'a Archive,
    pub job: &'a Job,
    pub filter: &'a PageFilter,
    /// Longer bodies are cut, as the fetcher cuts them.
    pub max_body: u64,
    pub progress: &'a ReplayProgress,
    /// Tells the user of a damaged file, or of records that were skipped.
    pub warn: &'a dyn Fn(&str),
}

pub struct Imported {
    pub job: JobStatus,
    pub damaged_files: u64,
}

/// Refuses a file that does not begin as a WARC file. Damage after its first record is reported during the import.
pub fn check_warc(path: &Path, job: &Job) -> Result<()> {
    let mut reader = open(path, job, 0)?;
    match reader.next_page() {
        Err(error) if reader.records <= 1 => Err(error),
        _ => Ok(()),
    }
}

fn open(path: &Path, job: &Job, max_body: u64) -> Result<WarcReader<'static>> {
    Ok(WarcReader::new(BufReader::new(File::open(path)?), &job.id, max_body)?)
}

impl Import<'_> {
    /// Returns once the job has ended and is in the archive.
    pub fn run<'a>(&'a self, files: &'a [PathBuf]) -> LocalBoxFuture<'a, Result<Imported>> {
        Box::pin(async move {
            // A URL has one row, so its last response wins.
            let mut verdicts = HashMap::new();
            let mut damaged_files = 0;
            for path in files {
                if !self.send_file(path, &mut verdicts).await? {
                    damaged_files += 1;
                }
            }
            let counts = self.store_verdicts(verdicts).await?;
            Ok(Imported { job: self.end_job(counts, damaged_files).await?, damaged_files })
        })
    }

    async fn store_verdicts(&self, verdicts: HashMap<String, Box<Verdict>>) -> Result<Counts> {
        let pages = verdicts.values().filter(|verdict| verdict.lineage.kind == Kind::Page).count() as u64;
        let parts: Vec<Part> = verdicts.into_values().map(Part::Verdict).collect();
        for parts in parts.chunks(VERDICTS_A_MESSAGE) {
            retry_transient(|| {
                self.control.bus.publish_all(&RECORDS, &self.job.id, parts, |job, parts| Records { job, parts })
            })
            .await?;
        }
        retry_transient(|| self.control.drain(&self.job.id)).await?;
        Ok(Counts { admitted: parts.len() as u64, fetched: parts.len() as u64, pages, ..Counts::default() })
    }

    async fn end_job(&self, mut counts: Counts, damaged_files: u64) -> Result<JobStatus> {
        counts.dead = self.control.bus.dead_letters(&self.job.id).await?.len() as u64;
        if counts.dead == 0 {
            self.archive.clear_offloaded_bodies(&self.job.id).await?;
        }
        let now = Timestamp::now();
        let mut job = Job { state: JobState::Completed, ended_at: Some(now), ..self.job.clone() };
        if damaged_files > 0 {
            job.reason = Some(format!("{} could be read only in part", words::count(damaged_files, "file")));
        }
        let ran_ms = (now.as_millisecond() - job.created_at.as_millisecond()).max(0) as u64;
        let status = job.status(counts, ran_ms, now);
        self.archive.start_job(&status, &[]).await?;
        self.archive.save_status(&status).await?;
        Ok(status)
    }

    /// False if the file is damaged. What comes before the damage is kept.
    async fn send_file(&self, path: &Path, verdicts: &mut HashMap<String, Box<Verdict>>) -> Result<bool> {
        let name = path.display();
        let mut reader = open(path, self.job, self.max_body).with_context(|| format!("cannot read {name}"))?;
        let is_whole = loop {
            match reader.next_page() {
                Ok(Some(page)) if self.filter.matches(&page.url, Some(page.fetched_at)) => {
                    let verdict = self.send(page).await?;
                    verdicts.insert(verdict.url.clone(), verdict.into());
                }
                Ok(Some(_)) => {}
                Ok(None) => break true,
                Err(error) => {
                    (self.warn)(&format!("{name} is damaged at record {}: {error:#}", reader.records));
                    break false;
                }
            }
        };
        if reader.skipped > 0 {
            (self.warn)(&format!(
                "{name}: skipped {} that hold no HTTP response",
                words::count(reader.skipped, "record")
            ));
        }
        Ok(is_whole)
    }

    async fn send(&self, page: Page) -> Result<Verdict> {
        let mut page = page.with_extraction(self.job.options.extraction());
        page.capture = format!("{}.{}", self.job.id, self.progress.sent.get());
        if url::split_origin(&page.url).1 == "/robots.txt" {
            page.lineage.kind = Kind::Robots;
        }
        // Only the redirects of seeds that the user gave may lead out of the scope.
        page.lineage.depth = if page.redirect_to().is_some() { 1 } else { 0 };
        let page = self.archive.offload_body(&page, MAX_MESSAGE_BYTES).await?.into_owned();
        retry_transient(|| self.control.bus.publish(&PAGES, &page.job, &page.capture, &page)).await?;
        self.progress.advance();
        Ok(Verdict {
            cache_status: seine_content::cache_status(&page.headers),
            capture: page.capture,
            url: page.url,
            lineage: page.lineage,
            outcome: Outcome::Fetched,
            reason: page.facts.truncated.map(|cut| cut.reason()),
            attempts: 1,
            fetched_at: Some(page.fetched_at),
            total_ms: None,
            delay_ms: 0,
            opt_outs: Vec::new(),
            response: Some(page.facts),
        })
    }
}
