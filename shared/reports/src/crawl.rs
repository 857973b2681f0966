//! A job in the archive, together with the jobs that it continues.

use std::cell::RefCell;

use anyhow::{Result, anyhow, ensure};
use seine_archive::Archive;
use seine_model::job::{Access, JobStatus};
use seine_model::message::Page;
use seine_model::row::Row;
use seine_model::row::join_rules::NewerRows;
use seine_model::url::{self, Kind};
use seine_rules::page_views::PageViews;

use crate::words;

pub struct Crawl<'a> {
    pub(crate) archive: &'a Archive,
    pub(crate) job: JobStatus,
    /// The jobs that it continues. Where a URL has a row in several, the newest counts.
    earlier: Vec<JobStatus>,
    pub(crate) max_decoded: usize,
    /// Which other jobs it may be compared with.
    pub(crate) access: Access,
}

impl<'a> Crawl<'a> {
    pub async fn open(archive: &'a Archive, job: JobStatus, max_decoded: usize) -> Result<Self> {
        let mut earlier = archive.with_earlier_jobs(job).await?;
        let job = earlier.remove(0);
        Ok(Self { archive, job, earlier, max_decoded, access: Access::Operator })
    }

    pub fn seen_by(self, access: Access) -> Self {
        Self { access, ..self }
    }

    pub(crate) async fn page_views(&self) -> Result<Option<PageViews>> {
        let Some(text) = self.archive.page_views(&self.job.id).await? else { return Ok(None) };
        let views = PageViews::parse(&text, &self.job.options.ignore_params);
        views.map(Some).map_err(|cause| anyhow!("the page views of job {} cannot be read: {cause}", self.job.id))
    }

    /// Another job in the same archive.
    pub(crate) async fn beside(&self, job: JobStatus) -> Result<Self> {
        Self::open(self.archive, job, self.max_decoded).await
    }

    pub(crate) fn jobs(&self) -> impl Iterator<Item = &JobStatus> {
        std::iter::once(&self.job).chain(&self.earlier)
    }

    pub(crate) async fn rows(&self, each: &mut dyn FnMut(Row) -> Result<()>) -> Result<()> {
        let mut newer_rows = NewerRows::default();
        for (number, job) in self.jobs().enumerate() {
            let is_oldest = number == self.earlier.len();
            let mut keep_newest =
                |row: Row| if newer_rows.is_newest(&row.url, row.kind, is_oldest) { each(row) } else { Ok(()) };
            self.rows_of(job, &mut keep_newest).await?;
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
        // A link that was only checked has no body, and tells of nothing but where it redirects.
        let wanted = |row: &Row| (row.kind != Kind::Link || row.redirect_to.is_some()) && wanted(row);
        let newer_rows = RefCell::new(NewerRows::default());
        for (number, job) in self.jobs().enumerate() {
            let is_oldest = number == self.earlier.len();
            let is_wanted = |row: &Row| newer_rows.borrow_mut().is_newest(&row.url, row.kind, is_oldest) && wanted(row);
            self.archive.read_pages(job, self.max_decoded, &is_wanted, each).await?;
        }
        Ok(())
    }
}

/// The domain of a row's URL.
pub fn domain_of(url: &str) -> String {
    url::parse(url).map(|url| url::domain(&url).to_owned()).unwrap_or_default()
}
