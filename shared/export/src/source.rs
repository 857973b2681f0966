//! The rows that go into an export.

use anyhow::{Result, ensure};
use seine_archive::Archive;
use seine_model::job::JobStatus;
use seine_model::row::Row;

use crate::Selection;

pub(crate) struct Source<'a> {
    pub archive: &'a Archive,
    pub job: &'a JobStatus,
    pub selection: &'a Selection,
}

impl Source<'_> {
    /// Gives the number of rows that were selected. Fails at the end if an ended job has lost any.
    pub(crate) async fn rows(&self, mut each: impl FnMut(Row) -> Result<()>) -> Result<u64> {
        let (mut all, mut selected) = (0, 0);
        let reading = self.archive.read_rows(self.job, |row| {
            all += 1;
            if !self.selection.has(&row) {
                return Ok(());
            }
            selected += 1;
            each(row)
        });
        reading.await?;
        let (id, expected) = (&self.job.id, self.job.counts.done());
        let cause = if all < expected { "files are missing" } else { "its counts are wrong" };
        ensure!(
            all == expected || !self.job.state.has_ended(),
            "job {id} should have {expected} rows, but the archive holds {all}: {cause}; run `seine verify`"
        );
        Ok(selected)
    }

    /// Like `rows`, for those that have a response.
    pub(crate) async fn responses(&self, mut each: impl FnMut(Row) -> Result<()>) -> Result<u64> {
        let mut responses = 0;
        let reading = self.rows(|row| {
            if row.capture.is_none() {
                return Ok(());
            }
            ensure!(row.warc_file.is_some(), "the record of {} is in no index: run `seine verify`", row.url);
            responses += 1;
            each(row)
        });
        reading.await.map(|_| responses)
    }
}
