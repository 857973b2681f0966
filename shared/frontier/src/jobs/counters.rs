//! A job's counters, summed over the partitions.

use std::collections::BTreeMap;
use std::num::ParseIntError;
use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;
use seine_model::job::{Counts, Example, Finding, Findings, JobId, JobStatus};
use seine_rules::warnings;
use serde::{Deserialize, Serialize};

use crate::jobs::findings::{self, DROPPED, FOUND, MOST_EXAMPLES, STATUS, StoredExample, variant_named};
use crate::script::{Script, script};
use crate::{Frontier, StoredJob, boxed};

static COUNTERS: Script<CountersInput<'static>, CountersOutput> = script!("jobs/counters");

#[derive(Serialize)]
struct CountersInput<'a> {
    jobs: &'a [&'a JobId],
    with_examples: bool,
}

#[derive(Deserialize)]
struct CountersOutput {
    shares: Vec<PartitionShare>,
    next_due_ms: Option<u64>,
}

/// What one partition has of one job.
#[derive(Default, Deserialize)]
#[serde(default)]
struct PartitionShare {
    /// The job's hash.
    fields_and_values: Vec<String>,
    entries: u64,
    long_queues: u64,
    refill_candidates: u64,
    examples: Vec<CounterExamples>,
    missed: Vec<MissedExample>,
    damage: Option<String>,
}

#[derive(Deserialize)]
struct CounterExamples {
    counter: String,
    examples: Vec<StoredExample>,
}

#[derive(Deserialize)]
struct MissedExample {
    rule: String,
    example: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct JobCounters {
    pub counts: Counts,
    /// URLs without a verdict, robots.txt refetches included.
    pub unfinished: u64,
    /// The part of `unfinished` that is in the archive, or sealed to go there.
    pub spilled: u64,
    /// Queues that may be long enough to spill.
    pub long_queues: u64,
    /// Domains that want a spill block back.
    pub refill_candidates: u64,
    /// Blocks that are sealed and not yet stored.
    pub sealed: u64,
    /// Partitions in which dedup waits for queues to spill.
    pub over_high_water_mark: u64,
    pub leases: u64,
    /// Pages that were requested and have their verdict.
    pub charged_done: u64,
    /// Assets and redirect revisits without a verdict. They go on past `max_pages`.
    pub exempt_from_limit: u64,
    /// Pages that wait for the renderer.
    pub renders: u64,
    pub audits: u64,
    /// Renders and audits that are over.
    pub browser_tasks_done: u64,
    /// Rises whenever anything above changes.
    pub changes: u64,
    /// Why one of the seeds has no response.
    pub seed_error: Option<String>,
    /// Pages that got a response of their own: no redirect, and no bot wall.
    pub reached: u64,
    /// A bot wall that the job has met.
    pub bot_wall: Option<String>,
    /// A request that has failed and waits for its retry, unless a later visit went well.
    pub retrying: Option<String>,
    pub findings: Findings,
    pub drop_examples: BTreeMap<String, Vec<Example>>,
    /// Until any job's next domain or retry is due.
    pub next_due: Option<Duration>,
    /// Why some of the counters cannot be read. The numbers above are then too low.
    pub damage: Option<String>,
}

impl JobCounters {
    pub fn awaits_renderer(&self) -> bool {
        self.renders + self.audits > 0
    }

    pub fn status(&self, stored: &StoredJob) -> JobStatus {
        JobStatus {
            warnings: warnings::of_job(&stored.job.options, &self.counts, &self.findings),
            drop_examples: self.drop_examples.clone(),
            broken: Some(self.findings.count(Finding::Broken)),
            slow: self.findings.count(Finding::Slow),
            moved_to: self.findings.examples.get(&Finding::SeedMoved).map(|example| example.url.clone()),
            ..stored.errors.add_to(stored.job.status(self.counts.clone(), stored.ran_ms, Timestamp::now()))
        }
    }

    pub fn pages_a_second(&self, stored: &StoredJob) -> f64 {
        let millis = stored.ran_ms.saturating_sub(stored.mark_ms).max(1000);
        self.counts.pages.saturating_sub(stored.mark_pages) as f64 * 1000.0 / millis as f64
    }

    /// Adds a field of the job's hash in one partition. Fails if a counter is no number.
    fn add_field(&mut self, field: &str, value: &str) -> Result<(), ParseIntError> {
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
            "owed" => &mut self.exempt_from_limit,
            "renders" => &mut self.renders,
            "audits" => &mut self.audits,
            "browser_tasks_done" => &mut self.browser_tasks_done,
            "spilled" => &mut self.spilled,
            "sealed" => &mut self.sealed,
            "crowded" => &mut self.over_high_water_mark,
            "changes" => &mut self.changes,
            "reached" => &mut self.reached,
            "wall" => {
                self.bot_wall = Some(value.to_owned());
                return Ok(());
            }
            "problem" => {
                self.seed_error = Some(value.to_owned());
                return Ok(());
            }
            "retrying" => {
                self.retrying = Some(value.to_owned());
                return Ok(());
            }
            _ => {
                if let Some(reason) = field.strip_prefix(DROPPED) {
                    counts.dropped.entry(reason.to_owned()).or_default()
                } else if let Some(class) = field.strip_prefix(STATUS) {
                    counts.statuses.entry(class.to_owned()).or_default()
                } else if let Some(finding) = field.strip_prefix(FOUND).and_then(variant_named) {
                    self.findings.counts.entry(finding).or_default()
                } else {
                    return Ok(());
                }
            }
        };
        *counter += value.parse::<i64>()?.max(0).unsigned_abs();
        Ok(())
    }

    fn add_examples(&mut self, stored: Vec<CounterExamples>, missed: Vec<MissedExample>) {
        for CounterExamples { counter, examples } in stored {
            let mut examples = examples.iter().filter_map(|example| findings::decode(&example.text));
            if let Some(reason) = counter.strip_prefix(DROPPED) {
                let kept = self.drop_examples.entry(reason.to_owned()).or_default();
                kept.extend(examples);
                kept.truncate(MOST_EXAMPLES);
            } else if let Some(finding) = counter.strip_prefix(FOUND).and_then(variant_named)
                && let Some(example) = examples.next()
            {
                self.findings.examples.entry(finding).or_insert(example);
            }
        }
        for MissedExample { rule, example } in missed {
            if let Some(rule) = variant_named(&rule)
                && let Some(example) = findings::decode(&example)
            {
                self.findings.missed.entry(rule).or_insert(example);
            }
        }
    }
}

impl Frontier {
    #[boxed]
    pub async fn counters(&self, job: &StoredJob) -> Result<JobCounters> {
        Ok(self.counters_of_all(std::slice::from_ref(job)).await?.pop().unwrap_or_default())
    }

    /// One for each job, even if its counters are damaged.
    #[boxed]
    pub async fn counters_of_all(&self, jobs: &[StoredJob]) -> Result<Vec<JobCounters>> {
        self.read_counters(jobs, true).await
    }

    /// The same without examples, and so without warnings, for a loop that asks several times a second.
    #[boxed]
    pub async fn bare_counters_of_all(&self, jobs: &[StoredJob]) -> Result<Vec<JobCounters>> {
        self.read_counters(jobs, false).await
    }

    async fn read_counters(&self, jobs: &[StoredJob], with_examples: bool) -> Result<Vec<JobCounters>> {
        let ids: Vec<&JobId> = jobs.iter().map(|stored| &stored.job.id).collect();
        let partitions = self.on_every_partition(&COUNTERS, &CountersInput { jobs: &ids, with_examples }).await?;
        let next_due = partitions.iter().filter_map(|partition| partition.next_due_ms).min().map(Duration::from_millis);

        let mut all_counters = vec![JobCounters { next_due, ..JobCounters::default() }; jobs.len()];
        for partition in partitions {
            for ((counters, id), share) in all_counters.iter_mut().zip(&ids).zip(partition.shares) {
                self.add_share(id, counters, share);
            }
        }
        for (counters, stored) in all_counters.iter_mut().zip(jobs) {
            let counts = &mut counters.counts;
            counts.queued = counts.admitted.saturating_sub(counts.in_flight + counts.done() + counts.unvisited);
            counts.dead = stored.dead;
            counts.statuses.retain(|_, pages| *pages > 0);
            counters.unfinished += counters.spilled;
        }
        Ok(all_counters)
    }

    fn add_share(&self, job: &JobId, counters: &mut JobCounters, share: PartitionShare) {
        counters.unfinished += share.entries;
        counters.long_queues += share.long_queues;
        counters.refill_candidates += share.refill_candidates;
        if share.damage.is_some() {
            counters.damage = share.damage;
        }
        counters.add_examples(share.examples, share.missed);
        let (pairs, _) = share.fields_and_values.as_chunks();
        for [field, value] in pairs {
            if let Err(error) = counters.add_field(field, value) {
                let damage = format!("the counter `{field}` is damaged: {error}");
                self.pass_on_error(Some(job.clone()), "cannot read the counters", damage.clone());
                counters.damage = Some(damage);
            }
        }
    }
}
