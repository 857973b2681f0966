//! Whether a job's rows and its counts agree.

use std::collections::BTreeMap;

use anyhow::Result;
use seine_archive::Sorter;
use seine_model::job::{Counts, JobStatus};
use seine_model::row::{Outcome, Row};

#[derive(Default)]
pub(super) struct Tally {
    counts: Counts,
    keys: Sorter<()>,
    /// Rows that have a response, but no pointer to it.
    unplaced: Cases,
}

/// Rows with the same flaw, which is told once.
#[derive(Default)]
struct Cases {
    number: u64,
    first: Option<String>,
}

impl Cases {
    fn add(&mut self, url: &str) {
        self.number += 1;
        self.first.get_or_insert_with(|| url.to_owned());
    }

    fn describe(&self) -> Option<String> {
        let url = self.first.as_ref()?;
        Some(if self.number == 1 { url.clone() } else { format!("{url} and {} more", self.number - 1) })
    }
}

impl Tally {
    pub(super) fn add(&mut self, row: &Row) -> Result<()> {
        *match row.outcome {
            Outcome::Fetched => &mut self.counts.fetched,
            Outcome::Failed => &mut self.counts.failed,
            Outcome::Refused => &mut self.counts.refused,
        } += 1;
        if row.capture.is_some() && row.record().is_none() {
            self.unplaced.add(&row.url);
        }
        // A URL can be both a page and a robots.txt or sitemap.
        self.keys.push(format!("{} {}", row.kind as u8, row.url.escape_debug()), &())
    }

    pub(super) fn rows(&self) -> u64 {
        self.counts.done()
    }

    pub(super) fn compare(&self, job: &JobStatus) -> Option<String> {
        let by_outcome =
            |it: &Counts| format!("{} fetched, {} failed and {} refused", it.fetched, it.failed, it.refused);
        let (counted, found) = (by_outcome(&job.counts), by_outcome(&self.counts));
        let is_short =
            [job.counts.fetched, job.counts.failed, job.counts.refused].into_iter().fold(0, u64::saturating_add)
                > self.rows();
        let cause = if is_short { "row files are missing, or the counts are wrong" } else { "the counts are wrong" };
        (counted != found).then(|| format!("the job counts {counted}, but its rows are {found}: {cause}"))
    }

    /// `segments` says of each whether it has its index.
    pub(super) fn unplaced(&self, segments: &BTreeMap<String, bool>) -> Option<String> {
        let urls = self.unplaced.describe()?;
        let bare: Vec<&str> = segments.iter().filter(|(_, is_indexed)| !**is_indexed).map(|(it, _)| &**it).collect();
        Some(match &bare[..] {
            [] => format!("no index has a record for {urls}: a segment and its index are missing"),
            _ => format!("no index has a record for {urls}: the index of {} is missing", bare.join(" or ")),
        })
    }

    pub(super) fn repeats(self) -> Result<Option<String>> {
        let (mut repeats, mut last) = (Cases::default(), String::new());
        for entry in self.keys.sorted()? {
            let (key, ()) = entry?;
            if key == last {
                repeats.add(key.split_once(' ').unwrap_or_default().1);
            }
            last = key;
        }
        Ok(repeats.describe().map(|urls| format!("there is more than one row for {urls}")))
    }
}

pub(super) fn check_sum(counts: &Counts) -> Option<String> {
    let Counts { admitted, queued, in_flight, fetched, failed, refused, unvisited, .. } = *counts;
    let sum: u128 = [queued, in_flight, fetched, failed, refused, unvisited].into_iter().map(u128::from).sum();
    (sum != u128::from(admitted))
        .then(|| format!("the counts do not add up: `admitted` is {admitted}, but its parts make {sum}"))
}
