//! The rows that go into an export.

use std::cell::RefCell;
use std::io::{BufRead, BufReader, BufWriter, Seek, Write};

use anyhow::{Context, Result, ensure};
use seine_archive::{Archive, MergeCounts};
use seine_model::job::JobStatus;
use seine_model::row::Row;
use seine_model::url::Kind;

use crate::Selection;
use crate::copies::{CopyFinder, Likeness};
use crate::gaps::{Gaps, SomeUrls};

pub(crate) struct SelectedRows<'a> {
    pub archive: &'a Archive,
    /// All that are merged, newest first.
    pub jobs: Vec<JobStatus>,
    pub selection: &'a Selection,
    /// It fills as the export goes.
    pub gaps: RefCell<Gaps>,
}

impl<'a> SelectedRows<'a> {
    pub(crate) async fn of(archive: &'a Archive, named: &[JobStatus], selection: &'a Selection) -> Result<Self> {
        let jobs = archive.jobs_to_merge(named, selection.is_merged).await?;
        Ok(Self { archive, jobs, selection, gaps: RefCell::default() })
    }

    /// Gives the number of rows that were selected. Fails at the end if an ended job has lost any.
    pub(crate) async fn read(&self, each: &mut dyn FnMut(Row) -> Result<()>) -> Result<u64> {
        match self.selection.unique {
            Some(likeness) => self.read_without_copies(likeness, each).await,
            None => self.read_matching(each).await,
        }
    }

    /// A better row may come at any time, so all wait in a temporary file until the last is known.
    async fn read_without_copies(&self, likeness: Likeness, each: &mut dyn FnMut(Row) -> Result<()>) -> Result<u64> {
        const NO_ROOM: &str = "cannot write a temporary file: set TMPDIR to a larger disk";
        let mut finder = CopyFinder::new(likeness).context(NO_ROOM)?;
        let mut waiting = BufWriter::with_capacity(1 << 17, zstd::Encoder::new(tempfile::tempfile()?, 1)?);
        let mut keep = |row: Row| {
            finder.add(&row, 0).context(NO_ROOM)?;
            serde_json::to_writer(&mut waiting, &row).context(NO_ROOM)?;
            waiting.write_all(b"\n").context(NO_ROOM)
        };
        let matching = self.read_matching(&mut keep).await?;
        let copies = finder.find(&mut |_| Ok(())).context(NO_ROOM)?;

        let mut file =
            waiting.into_inner().map_err(std::io::Error::from).and_then(zstd::Encoder::finish).context(NO_ROOM)?;
        file.rewind()?;
        for (number, line) in (0..).zip(BufReader::with_capacity(1 << 17, zstd::Decoder::new(file)?).lines()) {
            let line = line?;
            if copies.has(number) {
                self.gaps.borrow_mut().copies += 1;
            } else {
                each(serde_json::from_str(&line)?)?;
            }
        }
        Ok(matching - self.gaps.borrow().copies)
    }

    async fn read_matching(&self, each: &mut dyn FnMut(Row) -> Result<()>) -> Result<u64> {
        let mut selected = 0;
        let mut select = |row: Row| {
            if !self.selection.has(&row) {
                return Ok(());
            }
            selected += 1;
            each(row)
        };
        let MergeCounts { rows_by_job, lost_content, first_lost_content } =
            self.archive.read_merged_rows(&self.jobs, &mut select).await?;
        self.gaps.borrow_mut().lost_content = SomeUrls { number: lost_content, first: first_lost_content };

        for (job, all) in self.jobs.iter().zip(rows_by_job) {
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
            if row.truncated && row.is_content() {
                self.gaps.borrow_mut().cut.add(&row.url);
            }
            each(row)
        };
        self.read(&mut select).await?;
        Ok(responses)
    }
}
