//! What `seine_recovery` needs of Redis to notice lost state, and to make a job's frontier again from the archive.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;
use seine_model::group;
use seine_model::job::{Job, JobId};
use seine_model::message::LeaseId;
use seine_model::url::{Kind, Lineage};
use serde::{Deserialize, Serialize};

use crate::queue::entry::QueueEntry;
use crate::script::{NoInput, NoOutput, Script, Swapped, script};
use crate::{Frontier, VisitFindings, boxed};

const DOMAINS_A_CALL: usize = 500;
const FIRST_AND_LAST_CURSOR: &str = "0";

static SET_LOSS: Script<SetLossInput, SetLossOutput> = script!("rebuild/set_loss");
static RAISE_CHECKPOINT: Script<CheckpointInput, RedisCheckpoint> = script!("rebuild/raise_checkpoint");
static LOCK: Script<LockInput<'static>, Swapped> = script!("rebuild/lock");
static LIST_LEASES: Script<NoInput, ListedLeases> = script!("rebuild/list_leases");
static FORGET_RETRIES: Script<ForgetRetriesInput<'static>, Cursor> = script!("rebuild/forget_retries");
static RESTORE_COUNTERS: Script<CountersInput<'static>, NoOutput> = script!("rebuild/restore_counters");
static RESTORE_DOMAINS: Script<DomainsInput<'static>, NoOutput> = script!("rebuild/restore_domains");
static RESTORE_PROGRESS: Script<ProgressInput<'static>, NoOutput> = script!("rebuild/restore_progress");

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum LossStep {
    /// Changes nothing.
    Look,
    /// Has every domain wait out its delay from now, since its last request may be forgotten.
    Rest,
    /// The same, and stops all offers.
    Begin,
    /// Every job knows that it must be repaired, so offers go on.
    End,
}

#[derive(Deserialize)]
pub struct RedisCheckpoint {
    /// Of the last checkpoint that Redis has heard of, or 0.
    pub number: u64,
    /// Those that are active now.
    pub jobs: Vec<JobId>,
}

#[derive(Deserialize)]
pub struct OpenLease {
    pub lease: LeaseId,
    pub job: JobId,
    /// A fetcher has it, or had it until a moment ago.
    pub is_claimed: bool,
    pub reported_for_ms: Option<u64>,
}

/// What a job's rows add up to. The fields are those of [`JobCounters`](crate::JobCounters).
#[derive(Default, Serialize)]
pub struct Tally {
    pub admitted: u64,
    pub fetched: u64,
    pub failed: u64,
    pub refused: u64,
    pub pages: u64,
    pub charged_done: u64,
    pub reached: u64,
    pub findings: VisitFindings,
    pub seed_error: Option<String>,
    pub bot_wall: Option<String>,
    #[serde(skip)]
    pub domains: BTreeMap<String, DomainTally>,
}

#[derive(Default, Serialize)]
pub struct DomainTally {
    /// Those that count against `max_pages_per_domain`.
    pub pages: u64,
    /// Those that have their row, and must get no second one.
    pub robots_urls: Vec<String>,
    /// The longest that any of its requests has had.
    pub delay_ms: u64,
    robots_requests: Vec<RobotsRequest>,
}

#[derive(Serialize)]
struct RobotsRequest {
    origin: String,
    entry: QueueEntry,
}

impl DomainTally {
    /// For an origin whose robots.txt has no row. `lineage` is that of a URL that has needed it.
    pub fn ask_for_robots_txt(&mut self, origin: &str, lineage: &Lineage) {
        let lineage = Lineage { kind: Kind::Robots, hops: 0, chain: None, ..lineage.clone() };
        let entry = QueueEntry::new(&format!("{origin}/robots.txt"), &lineage, Some(origin));
        self.robots_requests.push(RobotsRequest { origin: origin.to_owned(), entry });
    }
}

#[derive(Serialize)]
struct SetLossInput {
    step: LossStep,
}

#[derive(Deserialize)]
struct SetLossOutput {
    is_lost: bool,
}

#[derive(Serialize)]
struct CheckpointInput {
    number: u64,
}

#[derive(Serialize)]
struct LockInput<'a> {
    job: &'a JobId,
    holder: &'a str,
    for_ms: u64,
    is_renewal: bool,
}

#[derive(Deserialize)]
struct ListedLeases {
    leases: Vec<OpenLease>,
}

#[derive(Serialize)]
struct ForgetRetriesInput<'a> {
    job: &'a JobId,
    cursor: &'a str,
}

#[derive(Deserialize)]
struct Cursor {
    cursor: String,
}

#[derive(Serialize)]
struct CountersInput<'a> {
    job: &'a JobId,
    tally: &'a Tally,
}

#[derive(Serialize)]
struct DomainsInput<'a> {
    job: &'a JobId,
    created_at_ms: i64,
    domains: &'a [NamedDomain<'a>],
}

#[derive(Serialize)]
struct NamedDomain<'a> {
    name: &'a str,
    #[serde(flatten)]
    tally: &'a DomainTally,
}

#[derive(Serialize)]
struct ProgressInput<'a> {
    job: &'a JobId,
    pages_used: u64,
    ran_ms: u64,
}

impl Frontier {
    /// Says whether any partition has stopped its offers because of a loss.
    #[boxed]
    pub async fn handle_loss(&self, step: LossStep) -> Result<bool> {
        if step == LossStep::Begin {
            self.restore_layout().await?;
        }
        let partitions = self.on_every_partition(&SET_LOSS, &SetLossInput { step }).await?;
        Ok(partitions.iter().any(|partition| partition.is_lost))
    }

    /// With 0, it only reads.
    #[boxed]
    pub async fn raise_checkpoint(&self, number: u64) -> Result<RedisCheckpoint> {
        self.on_jobs(&RAISE_CHECKPOINT, &CheckpointInput { number }).await
    }

    /// Takes the right to rebuild the job, unless another holder has it.
    #[boxed]
    pub async fn lock_for_rebuild(&self, job: &JobId, holder: &str, term: Duration) -> Result<bool> {
        let input = LockInput { job, holder, for_ms: term.as_millis() as u64, is_renewal: false };
        Ok(self.on_jobs(&LOCK, &input).await?.is_changed)
    }

    /// False if the lock has expired. A `term` of zero gives it up.
    #[boxed]
    pub async fn renew_rebuild_lock(&self, job: &JobId, holder: &str, term: Duration) -> Result<bool> {
        let input = LockInput { job, holder, for_ms: term.as_millis() as u64, is_renewal: true };
        Ok(self.on_jobs(&LOCK, &input).await?.is_changed)
    }

    /// Of all jobs.
    #[boxed]
    pub async fn open_leases(&self) -> Result<Vec<OpenLease>> {
        let partitions = self.on_every_partition(&LIST_LEASES, &NoInput {}).await?;
        Ok(partitions.into_iter().flat_map(|partition| partition.leases).collect())
    }

    /// Removes the job's queues, its filter, its counters and its copies from the partitions. It must have no lease.
    #[boxed]
    pub async fn empty_job(&self, job: &Job) -> Result<()> {
        self.sweep_budgets(&[job]).await?;
        let job = &job.id;
        for partition in 0..self.partitions {
            let mut cursor = FIRST_AND_LAST_CURSOR.to_owned();
            loop {
                let input = ForgetRetriesInput { job, cursor: &cursor };
                cursor = self.on_partition(&FORGET_RETRIES, partition, &input).await?.cursor;
                if cursor == FIRST_AND_LAST_CURSOR {
                    break;
                }
            }
        }
        self.prune(job, true).await
    }

    /// For a job that has been emptied and then copied to the partitions. `ran_ms` is the least time that it has run.
    #[boxed]
    pub async fn restore_tally(&self, job: &Job, tally: &Tally, ran_ms: u64) -> Result<()> {
        let created_at_ms = job.created_at.as_millisecond();
        let job = &job.id;
        // Only the sums of counters are ever read, so one partition takes them all.
        self.on_partition(&RESTORE_COUNTERS, 0, &CountersInput { job, tally }).await?;
        let domains = tally.domains.iter().map(|(name, tally)| NamedDomain { name, tally });
        for (partition, domains) in group(domains.map(|domain| (self.partition_of_domain(domain.name), domain))) {
            for domains in domains.chunks(DOMAINS_A_CALL) {
                self.on_partition(&RESTORE_DOMAINS, partition, &DomainsInput { job, created_at_ms, domains }).await?;
            }
        }
        self.on_jobs(&RESTORE_PROGRESS, &ProgressInput { job, pages_used: tally.charged_done, ran_ms }).await?;
        Ok(())
    }
}
