//! Checks on a job's rows: that they agree with its counts, have their records, and come once each.

use std::collections::BTreeMap;

use anyhow::Result;
use seine_archive::Sorter;
use seine_model::job::{Counts, JobStatus};
use seine_model::row::{Outcome, Row};

use super::Flaw;
use crate::gaps::SomeUrls;

#[derive(Default)]
pub(super) struct RowCheck {
    counts: Counts,
    /// The kind and the URL of each row.
    keys: Sorter<()>,
    /// Rows that have a response, which no index has a record for.
    unindexed: SomeUrls,
}

impl RowCheck {
    pub(super) fn add(&mut self, row: &Row) -> Result<()> {
        match row.outcome {
            Outcome::Fetched => self.counts.fetched += 1,
            Outcome::Failed => self.counts.failed += 1,
            Outcome::Refused => self.counts.refused += 1,
        }
        if row.capture.is_some() && row.record().is_none() {
            self.unindexed.add(&row.url);
        }
        // A URL can be both a page and a robots.txt or sitemap.
        self.keys.push(format!("{} {}", row.kind as u8, row.url.escape_debug()), &())
    }

    pub(super) fn rows(&self) -> u64 {
        self.counts.done()
    }

    pub(super) fn check_counts(&self, job: &JobStatus) -> Option<Flaw> {
        let Counts { fetched, failed, refused, .. } = job.counts;
        if fetched == self.counts.fetched && failed == self.counts.failed && refused == self.counts.refused {
            return None;
        }
        // A damaged manifest may hold any numbers.
        let is_short = fetched.saturating_add(failed).saturating_add(refused) > self.rows();
        let cause = if is_short { "row files are missing, or the counts are wrong" } else { "the counts are wrong" };
        let counted = describe_outcomes(&job.counts);
        let found = describe_outcomes(&self.counts);
        Some(Flaw::in_job(format!("the job counts {counted}, but its rows are {found}: {cause}")))
    }

    /// `segments` says of each whether it has its index.
    pub(super) fn check_indexed(&self, segments: &BTreeMap<String, bool>) -> Option<Flaw> {
        let urls = self.unindexed.describe()?;
        let without_index: Vec<&str> =
            segments.iter().filter(|(_, has_index)| !**has_index).map(|(path, _)| path.as_str()).collect();
        let cause = if without_index.is_empty() {
            "a segment and its index are missing".to_owned()
        } else {
            format!("the index of {} is missing", without_index.join(" or "))
        };
        Some(Flaw::in_job(format!("no index has a record for {urls}: {cause}")))
    }

    pub(super) fn check_unique(self) -> Result<Option<Flaw>> {
        let mut repeated = SomeUrls::default();
        let mut last_key = String::new();
        for sorted in self.keys.sorted()? {
            let (key, ()) = sorted?;
            if key == last_key {
                let (_kind, url) = key.split_once(' ').unwrap_or_default();
                repeated.add(url);
            }
            last_key = key;
        }
        Ok(repeated.describe().map(|urls| Flaw::in_job(format!("there is more than one row for {urls}"))))
    }
}

fn describe_outcomes(counts: &Counts) -> String {
    format!("{} fetched, {} failed and {} refused", counts.fetched, counts.failed, counts.refused)
}

pub(super) fn check_sum(counts: &Counts) -> Option<Flaw> {
    let Counts { admitted, queued, in_flight, fetched, failed, refused, unvisited, .. } = *counts;
    let sum: u128 = [queued, in_flight, fetched, failed, refused, unvisited].into_iter().map(u128::from).sum();
    if sum == u128::from(admitted) {
        return None;
    }
    Some(Flaw::in_job(format!("the counts do not add up: `admitted` is {admitted}, but its parts make {sum}")))
}
