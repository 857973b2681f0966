//! The active jobs as this scheduler last read them, and which of them are worth reading again.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::time::Duration;

use seine_frontier::{JobCounters, StoredJob};
use seine_model::job::{JobId, JobState, LimitState};
use tokio::time::Instant;

/// A job is read in every round for this long after a change, and is then idle until Redis names it as changed.
const BUSY_FOR: Duration = Duration::from_secs(3);
/// An idle job is still read this often, which covers a change that nothing has noted.
const READ_IDLE_EVERY: Duration = Duration::from_secs(30);
/// Jobs that went idle together must not hold up a round together.
const IDLE_READS_A_ROUND: usize = 20;

pub struct KnownJob {
    pub stored: StoredJob,
    /// Without examples.
    pub counters: JobCounters,
    pub changed_at: Instant,
    read_at: Instant,
}

impl KnownJob {
    pub fn id(&self) -> &JobId {
        &self.stored.job.id
    }

    /// Whether its running time goes on.
    pub fn is_running(&self) -> bool {
        self.stored.job.state == JobState::Running && self.stored.job.limit_state != LimitState::Held
    }

    pub fn is_busy(&self) -> bool {
        let errors = &self.stored.errors;
        // This goes by the last read, so that a job is seen to be quiet before it is left alone.
        self.read_at - self.changed_at < BUSY_FOR
            || self.stored.job.state.has_ended()
            || self.counters.leases > 0
            || self.counters.damage.is_some()
            || errors.is_suspended
            || errors.is_recurring
    }

    /// Nothing in Redis is noted as changed when `max_duration` passes.
    fn may_be_out_of_time(&self, now: Instant) -> bool {
        let job = &self.stored.job;
        let Some(most) = job.options.max_duration else { return false };
        let ran = Duration::from_millis(self.stored.ran_ms) + (now - self.read_at);
        self.is_running() && job.limit_state != LimitState::Stopped && ran >= most.duration()
    }
}

#[derive(Default)]
pub struct JobTable {
    jobs: BTreeMap<JobId, Rc<KnownJob>>,
    /// Jobs whose record cannot be read. They are tried again in every round.
    unreadable: BTreeSet<JobId>,
}

impl JobTable {
    pub fn active_count(&self) -> usize {
        self.jobs.len() + self.unreadable.len()
    }

    /// Oldest first.
    pub fn jobs(&self) -> Vec<Rc<KnownJob>> {
        self.jobs.values().cloned().collect()
    }

    pub fn has_idle_jobs(&self) -> bool {
        self.jobs.values().any(|job| !job.is_busy())
    }

    /// The jobs that should get no visits for now.
    pub fn suspended(&self) -> Vec<JobId> {
        let with_errors = self.jobs.values().filter(|job| job.stored.errors.is_suspended).map(|job| job.id());
        self.unreadable.iter().chain(with_errors).cloned().collect()
    }

    /// Forgets the jobs that are not among these, and gives those that are new.
    pub fn keep_only(&mut self, active: Vec<JobId>) -> Vec<JobId> {
        let active: BTreeSet<JobId> = active.into_iter().collect();
        self.jobs.retain(|id, _| active.contains(id));
        self.unreadable.retain(|id| active.contains(id));
        active.into_iter().filter(|id| !self.jobs.contains_key(id)).collect()
    }

    /// The jobs to read, besides those that Redis names as changed.
    pub fn due(&self, now: Instant) -> BTreeSet<JobId> {
        let mut due = self.unreadable.clone();
        let mut idle_reads = 0;
        for (id, job) in &self.jobs {
            if job.is_busy() || job.may_be_out_of_time(now) {
                due.insert(id.clone());
            } else if now - job.read_at >= READ_IDLE_EVERY && idle_reads < IDLE_READS_A_ROUND {
                idle_reads += 1;
                due.insert(id.clone());
            }
        }
        due
    }

    /// Takes in what reading the jobs `asked` has found. The rest of those are no longer active.
    pub fn update(&mut self, asked: &BTreeSet<JobId>, found: Vec<(StoredJob, JobCounters)>, unreadable: Vec<JobId>) {
        let now = Instant::now();
        let mut fresh = Vec::new();
        for (stored, counters) in found {
            let changed_at = match self.jobs.get(&stored.job.id) {
                Some(old) if old.stored.version == stored.version && old.counters.changes == counters.changes => {
                    old.changed_at
                }
                _ => now,
            };
            fresh.push(KnownJob { stored, counters, changed_at, read_at: now });
        }
        for id in asked {
            self.jobs.remove(id);
        }
        for job in fresh {
            self.jobs.insert(job.id().clone(), Rc::new(job));
        }
        self.unreadable = unreadable.into_iter().collect();
    }
}
