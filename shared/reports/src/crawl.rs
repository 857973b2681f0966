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
    /// The jobs that it continues. A replay of links has rows only for the URLs that these did not have.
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

    pub(crate) async fn rows(&self, each: &mut dyn FnMut(Row) -> Result<()>) -> Result<()> {
        for job in self.jobs() {
            self.rows_of(job, each).await?;
        }
        Ok(())
    }

    /// An answer from only some of the rows would pass for the whole, so that is an error.
    pub(crate) async fn rows_of(&self, job: &JobStatus, each: &mut dyn FnMut(Row) -> Result<()>) -> Result<()> {
        let mut rows = 0;
        let mut add_row = |row: Row| {
            rows += 1;
            each(row)
        };
        self.archive.read_rows(job, &mut add_row).await?;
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
        wanted: &dyn Fn(&Row) -> bool,
        each: &mut dyn FnMut(Row, Page) -> Result<()>,
    ) -> Result<()> {
        for job in self.jobs() {
            self.archive.read_pages(job, wanted, each).await?;
        }
        Ok(())
    }
}

/// The domain of a row's URL.
pub fn domain_of(url: &str) -> String {
    url::parse(url).map(|url| url::domain(&url).to_owned()).unwrap_or_default()
}
