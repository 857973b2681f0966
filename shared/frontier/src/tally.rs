//! A job's counters, summed over the partitions.

use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;
use seine_model::job::{Counts, JobStatus};

use crate::script::{Script, script};
use crate::{Frontier, StoredJob};

static TALLY: Script = script!("partition": "tally");

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct JobCounters {
    pub counts: Counts,
    /// URLs without a verdict, robots.txt refetches included.
    pub unfinished: u64,
    /// The part of `unfinished` that is in the archive, or sealed to go there.
    pub spilled: u64,
    /// Queues that may be long enough to spill.
    pub long_queues: u64,
    /// Domains that want a block back.
    pub hungry: u64,
    /// Blocks that are sealed and not yet stored.
    pub sealed: u64,
    /// Partitions in which dedup waits for queues to spill.
    pub crowded: u64,
    pub leases: u64,
    /// Pages that were requested and have their verdict.
    pub charged_done: u64,
    /// Assets and returns without a verdict. They go on past `max_pages`.
    pub owed: u64,
    /// Rises whenever anything above changes.
    pub changes: u64,
    /// Why one of the seeds has no response.
    pub problem: Option<String>,
    /// Pages that got a response of their own: no redirect, and no wall.
    pub reached: u64,
    /// A bot wall that the job has met.
    pub wall: Option<String>,
    /// Until any job's next domain or retry is due.
    pub next_due: Option<Duration>,
}

impl JobCounters {
    pub fn status(&self, stored: &StoredJob) -> JobStatus {
        stored.job.status(self.counts.clone(), stored.ran_ms, Timestamp::now())
    }

    pub fn pages_a_second(&self, stored: &StoredJob) -> f64 {
        let millis = stored.ran_ms.saturating_sub(stored.mark_ms).max(1000);
        self.counts.pages.saturating_sub(stored.mark_pages) as f64 * 1000.0 / millis as f64
    }

    fn add(&mut self, field: &str, value: &str) {
        let counts = &mut self.counts;
        let counter = match field {
            "admitted" => &mut counts.admitted,
            "in_flight" => &mut counts.in_flight,
            "fetched" => &mut counts.fetched,
            "failed" => &mut counts.failed,
            "refused" => &mut counts.refused,
            "unvisited" => &mut counts.unvisited,
            "pages" => &mut counts.pages,
            "leases" => &mut self.leases,
            "charged_done" => &mut self.charged_done,
            "owed" => &mut self.owed,
            "spilled" => &mut self.spilled,
            "sealed" => &mut self.sealed,
            "crowded" => &mut self.crowded,
            "changes" => &mut self.changes,
            "reached" => &mut self.reached,
            "wall" => return self.wall = Some(value.to_owned()),
            "problem" => return self.problem = Some(value.to_owned()),
            _ => match field.strip_prefix("dropped:") {
                Some(reason) => counts.dropped.entry(reason.to_owned()).or_default(),
                None => return,
            },
        };
        *counter += value.parse::<u64>().unwrap_or(0);
    }
}

impl Frontier {
    pub async fn counters(&self, job: &StoredJob) -> Result<JobCounters> {
        Ok(self.counters_of_all(std::slice::from_ref(job)).await?.pop().unwrap_or_default())
    }

    pub async fn counters_of_all(&self, jobs: &[StoredJob]) -> Result<Vec<JobCounters>> {
        type Partition = (Vec<(u64, u64, u64, Vec<String>)>, i64);
        let ids: Vec<_> = jobs.iter().map(|stored| &stored.job.id).collect();
        let partitions: Vec<Partition> = self.on_every_partition(&TALLY, &ids).await?;
        let next_due =
            partitions.iter().filter_map(|(_, wait)| u64::try_from(*wait).ok()).min().map(Duration::from_millis);

        let mut all_counters = vec![JobCounters { next_due, ..JobCounters::default() }; jobs.len()];
        for (shares, _) in &partitions {
            for (tally, (unfinished, long_queues, hungry, fields)) in all_counters.iter_mut().zip(shares) {
                tally.unfinished += unfinished;
                tally.long_queues += long_queues;
                tally.hungry += hungry;
                fields.as_chunks().0.iter().for_each(|[field, value]| tally.add(field, value));
            }
        }
        for (JobCounters { counts, unfinished, spilled, .. }, stored) in all_counters.iter_mut().zip(jobs) {
            counts.queued = counts.admitted.saturating_sub(counts.in_flight + counts.done() + counts.unvisited);
            *unfinished += *spilled;
            counts.dead = stored.dead;
        }
        Ok(all_counters)
    }
}
