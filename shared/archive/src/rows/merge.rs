//! Which rows stay when several jobs are read as one, from the newest to the oldest. Nothing here does I/O.

use std::collections::HashMap;

use seine_model::row::Row;
use seine_model::row::join_rules::url_key;
use seine_model::url::Kind;

/// What a merge has read.
#[derive(Default)]
pub struct MergeCounts {
    /// The rows that each job has, those that were passed over included.
    pub rows_by_job: Vec<u64>,
    /// URLs that had content in an older job, and have none in the newest that has them.
    pub lost_content: u64,
    pub first_lost_content: Option<String>,
}

/// For each URL and kind, whether its row has content.
#[derive(Default)]
pub(super) struct Merge {
    newer_jobs: HashMap<u128, bool>,
    current_job: HashMap<u128, bool>,
    pub counts: MergeCounts,
}

impl Merge {
    /// `renders` is of the row's job. The rows of the oldest job need not be kept in mind.
    pub(super) fn keeps(&mut self, row: &Row, renders: bool, is_in_oldest_job: bool) -> bool {
        if is_in_oldest_job && self.newer_jobs.is_empty() {
            return true;
        }
        let key = url_key(&row.url, row.kind);
        if let Some(has_content) = self.newer_jobs.get_mut(&key) {
            if row.is_content() && !*has_content {
                // So a still older job does not count the URL again.
                *has_content = true;
                self.counts.lost_content += 1;
                self.counts.first_lost_content.get_or_insert_with(|| row.url.clone());
            }
            return false;
        }
        if self.is_patched(row, renders) {
            return false;
        }
        if !is_in_oldest_job {
            self.current_job.insert(key, row.is_content());
        }
        true
    }

    /// A patch crawl is given assets as its seeds, and so has as a page what an older job has as an asset.
    fn is_patched(&self, row: &Row, renders: bool) -> bool {
        let has_content_as = |kind| self.newer_jobs.get(&url_key(&row.url, kind)) == Some(&true);
        let is_whole = row.is_content() && !row.truncated;
        match row.kind {
            // A site may answer a script with data, and a visitor with a page.
            Kind::Asset => !(is_whole && renders) && has_content_as(Kind::Page),
            Kind::Page => !is_whole && has_content_as(Kind::Asset),
            _ => false,
        }
    }

    pub(super) fn end_job(&mut self, rows: u64) {
        self.newer_jobs.extend(std::mem::take(&mut self.current_job));
        self.counts.rows_by_job.push(rows);
    }
}
