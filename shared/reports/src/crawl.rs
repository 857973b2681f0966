//! A job in the archive, together with the jobs that it continues.

use anyhow::{Result, ensure};
use seine_archive::Archive;
use seine_model::job::JobStatus;
use seine_model::message::Page;
use seine_model::row::Row;
use seine_model::url;

use crate::words;

pub struct Crawl<'a> {
    pub(crate) archive: &'a Archive,
    pub(crate) job: JobStatus,
    /// A replay of links has rows only for the URLs that these had not.
    earlier: Vec<JobStatus>,
    pub(crate) max_decoded: usize,
}

impl<'a> Crawl<'a> {
    pub async fn open(archive: &'a Archive, job: JobStatus, max_decoded: usize) -> Result<Self> {
        Self { archive, job, earlier: Vec::new(), max_decoded }.with_earlier().await
    }

    /// Another job in the same archive.
    pub(crate) async fn beside(&self, job: JobStatus) -> Result<Self> {
        Self { job, earlier: Vec::new(), ..*self }.with_earlier().await
    }

    async fn with_earlier(mut self) -> Result<Self> {
        loop {
            let last = self.earlier.last().unwrap_or(&self.job);
            let Some(id) = last.continues.as_ref().filter(|id| **id < last.id) else { return Ok(self) };
            let Some(job) = self.archive.status(id).await? else { return Ok(self) };
            self.earlier.push(job);
        }
    }

    pub(crate) fn jobs(&self) -> impl Iterator<Item = &JobStatus> {
        std::iter::once(&self.job).chain(&self.earlier)
    }

    pub(crate) async fn rows(&self, mut each: impl FnMut(Row) -> Result<()>) -> Result<()> {
        for job in self.jobs() {
            self.rows_of(job, &mut each).await?;
        }
        Ok(())
    }

    /// An answer from only some of the rows would pass for the whole, so that is an error.
    pub(crate) async fn rows_of(&self, job: &JobStatus, mut each: impl FnMut(Row) -> Result<()>) -> Result<()> {
        let mut rows = 0;
        let reading = self.archive.read_rows(job, |row| {
            rows += 1;
            each(row)
        });
        reading.await?;
        ensure!(
            rows >= job.counts.done() || !job.state.has_ended() || job.counts.dead > 0,
            "job {} should have {}, but the archive holds {rows}: `seine verify` says what is missing",
            job.id,
            words::count(job.counts.done(), "row"),
        );
        Ok(())
    }

    pub(crate) async fn pages(
        &self,
        wanted: impl Fn(&Row) -> bool,
        mut each: impl FnMut(Row, Page) -> Result<()>,
    ) -> Result<()> {
        for job in self.jobs() {
            self.archive.read_pages(job, &wanted, &mut each).await?;
        }
        Ok(())
    }
}

/// Of a URL in a row.
pub fn domain_of(url: &str) -> String {
    url::parse(url).map(|url| url::domain(&url).to_owned()).unwrap_or_default()
}
