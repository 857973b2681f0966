//! The rows that go into an export.

use anyhow::{Result, ensure};
use seine_archive::Archive;
use seine_model::job::JobStatus;
use seine_model::row::Row;
use seine_model::url::Kind;

use crate::Selection;

pub(crate) struct SelectedRows<'a> {
    pub archive: &'a Archive,
    pub job: &'a JobStatus,
    pub selection: &'a Selection,
}

impl SelectedRows<'_> {
    /// Gives the number of rows that were selected. Fails at the end if an ended job has lost any.
    pub(crate) async fn read(&self, each: &mut dyn FnMut(Row) -> Result<()>) -> Result<u64> {
        let mut selected = 0;
        let mut select = |row: Row| {
            if !self.selection.has(&row) {
                return Ok(());
            }
            selected += 1;
            each(row)
        };
        let jobs = if self.selection.is_merged {
            self.archive.with_earlier_jobs(self.job.clone()).await?
        } else {
            self.archive.with_retried_jobs(self.job.clone()).await?
        };
        let rows_by_job = self.archive.read_merged_rows(&jobs, &mut select).await?;

        for (job, all) in jobs.iter().zip(rows_by_job) {
            let id = &job.id;
            let expected = job.counts.done();
            let cause = if all < expected { "files are missing" } else { "its counts are wrong" };
            ensure!(
                all == expected || !job.state.has_ended(),
                "job {id} should have {expected} rows, but the archive holds {all}: {cause}; run `seine verify`"
            );
        }
        Ok(selected)
    }

    /// Like `read`, for the rows whose response can be replayed. That of a link which was only checked has no body.
    pub(crate) async fn read_responses(&self, each: &mut dyn FnMut(Row) -> Result<()>) -> Result<u64> {
        let mut responses = 0;
        let mut select = |row: Row| {
            if row.capture.is_none() || row.kind == Kind::Link {
                return Ok(());
            }
            ensure!(row.warc_file.is_some(), "the record of {} is in no index: run `seine verify`", row.url);
            responses += 1;
            each(row)
        };
        self.read(&mut select).await?;
        Ok(responses)
    }
}
