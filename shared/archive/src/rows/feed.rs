//! A job's rows as its files are stored, each with a cursor from which to go on.
//!
//! A file is named by the time at which it was begun. So the reader leaves the newest alone until those begun before
//! them have been stored too, and then every reader gets the rows in the same order.

use std::collections::{BTreeMap, HashSet};

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};
use seine_model::job::{JobId, JobStatus};
use seine_model::row::{Part, Row};

use super::feed_cursor::{END, FeedCursor};
use super::growing_join::GrowingJoin;
use crate::{Archive, BoxedWork, paths};

/// A file that is stored later than this after its time is found only once the job has ended.
const LOOK_BACK: SignedDuration = SignedDuration::from_mins(5);

type FedRows = Vec<(Row, FeedCursor)>;

pub struct RowFeed {
    archive: Archive,
    job: JobId,
    join: GrowingJoin,
    /// The paths of the files that were found and are not yet read, by their stems.
    unread: BTreeMap<String, String>,
    /// The stems of all that were found.
    found: HashSet<String>,
    files_read: usize,
    rows_joined: u64,
    last_stem: String,
    listed_until: Option<Timestamp>,
    /// The rows up to here are not given.
    start: Option<FeedCursor>,
}

impl RowFeed {
    pub fn new(archive: Archive, job: &JobStatus, start: Option<FeedCursor>) -> Self {
        Self {
            archive,
            job: job.id.clone(),
            join: GrowingJoin::new(&job.options),
            unread: BTreeMap::new(),
            found: HashSet::new(),
            files_read: 0,
            rows_joined: 0,
            last_stem: String::new(),
            listed_until: None,
            start,
        }
    }

    /// Looks for the files that were begun before the second of `until`. For a job that has ended, that is `None`.
    pub fn find_files(&mut self, until: Option<Timestamp>) -> BoxedWork<'_, Result<()>> {
        Box::pin(async move {
            let is_first_look = self.listed_until.is_none();
            let after = self.listed_until.filter(|_| until.is_some()).map(|listed| paths::stem_at(listed - LOOK_BACK));
            let mut before = until.map_or(END.to_owned(), paths::stem_at);
            // The reader that made the cursor may have a clock that is ahead of ours.
            if let Some(start) = &self.start {
                before = before.max(format!("{}.", start.stem));
            }
            for folder in [paths::ROWS, paths::INDEX].map(|name| paths::in_job(&self.job, name)) {
                for name in self.archive.store.list_after(&folder, after.as_deref().unwrap_or_default()).await?.files {
                    let stem = name.split('.').next().unwrap_or_default();
                    if *stem < *before && self.found.insert(stem.to_owned()) {
                        self.unread.insert(stem.to_owned(), format!("{folder}/{name}"));
                    }
                }
            }
            self.listed_until = Some(until.unwrap_or_else(Timestamp::now));
            if is_first_look {
                self.check_start();
            }
            Ok(())
        })
    }

    /// If a file before the cursor came too late for its reader, nobody knows which rows were given. So all are.
    fn check_start(&mut self) {
        let files_up_to = |start: &FeedCursor| self.unread.keys().take_while(|stem| **stem <= start.stem).count();
        // What follows the job's end, such as a replay, adds files and no rows.
        self.start = self.start.take().filter(|start| start.stem == END || files_up_to(start) == start.files);
    }

    /// The rows that the next file makes whole. `None` if all that were found are read. After an error it can be called
    /// again, and loses no row.
    pub fn read_next_file(&mut self) -> BoxedWork<'_, Result<Option<FedRows>>> {
        Box::pin(async move {
            let Some((stem, path)) = self.unread.first_key_value() else { return Ok(None) };
            let stem = stem.clone();
            let mut parts: Vec<Part> = Vec::new();
            self.archive.read_row_file(path).await?.read_parts(&mut |part, _| {
                parts.push(part);
                Ok(())
            })?;
            self.unread.remove(&stem);
            self.files_read += 1;
            let is_late = stem < self.last_stem;
            if !is_late {
                self.last_stem.clone_from(&stem);
            }

            let mut rows = Vec::new();
            for (line, part) in parts.into_iter().enumerate() {
                let Some(whole) = self.join.add(part) else { continue };
                self.rows_joined += 1;
                // A late file has no place in the order, and no count of files is 0.
                let cursor = FeedCursor { stem: stem.clone(), files: if is_late { 0 } else { self.files_read }, line };
                if is_late || self.is_after_start(&cursor) {
                    rows.push((whole.into_row(&self.job), cursor));
                }
            }
            Ok(Some(rows))
        })
    }

    /// The rows that lack a part although the job has ended.
    pub fn take_rest(&mut self) -> FedRows {
        let mut rows = Vec::new();
        for (line, parts) in self.join.take_rest().enumerate() {
            self.rows_joined += 1;
            let cursor = FeedCursor { stem: END.to_owned(), files: self.files_read, line };
            if self.is_after_start(&cursor) {
                rows.push((parts.into_row(&self.job), cursor));
            }
        }
        rows
    }

    /// Those before the start count too.
    pub fn rows_joined(&self) -> u64 {
        self.rows_joined
    }

    fn is_after_start(&self, cursor: &FeedCursor) -> bool {
        self.start.as_ref().is_none_or(|start| (&cursor.stem, cursor.line) > (&start.stem, start.line))
    }
}
