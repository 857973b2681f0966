//! One round over the active jobs, which reads only those that may have changed.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::Result;
use seine_frontier::ActiveJobs;
use seine_model::job::JobId;
use seine_runtime::Context;
use tokio::time::Instant;

use super::action_for;
use crate::job_table::KnownJob;
use crate::{SharedState, spill};

/// Changes are asked for from this long before the last round, since a call reaches Redis later than it is made.
const OVERLAP: Duration = Duration::from_secs(2);
/// Well within the gap that `heartbeat.lua` still counts as running time.
const IDLE_HEARTBEAT_EVERY: Duration = Duration::from_secs(1);

pub struct Survey<'a> {
    context: &'a Context,
    shared: &'a SharedState,
    /// When the last round that has succeeded began.
    last_round: Cell<Instant>,
    last_idle_heartbeat: Cell<Instant>,
    /// The jobs that had something to be done in the last round. They are read again, so that none is done for ever.
    with_work: RefCell<Vec<JobId>>,
}

impl<'a> Survey<'a> {
    pub fn new(context: &'a Context, shared: &'a SharedState) -> Self {
        let now = Instant::now();
        Self { context, shared, last_round: now.into(), last_idle_heartbeat: now.into(), with_work: RefCell::default() }
    }

    /// Brings the table of jobs up to date, tells the other loops about it, and gives the jobs that need an action.
    pub async fn round(&self) -> Result<Vec<JobId>> {
        let shared = self.shared;
        let started = Instant::now();
        let due = self.due_jobs().await?;
        self.read(&due).await?;
        self.last_round.set(started);

        let jobs = shared.jobs.borrow().jobs();
        shared.has_jobs.send_replace(shared.jobs.borrow().active_count() > 0);
        shared.suspended_jobs.replace(shared.jobs.borrow().suspended());
        shared.gauges.set_jobs(&jobs);
        if jobs.is_empty() {
            return Ok(Vec::new());
        }

        let is_idles_turn = self.last_idle_heartbeat.get().elapsed() >= IDLE_HEARTBEAT_EVERY;
        if is_idles_turn {
            self.last_idle_heartbeat.set(started);
        }
        let mut beats = Vec::new();
        for job in &jobs {
            if due.contains(job.id()) || (is_idles_turn && job.is_running()) {
                beats.push((&job.stored, &job.counters));
            }
        }
        let frontier = &self.context.frontier;
        let (today, ()) = tokio::try_join!(frontier.usage(0), frontier.heartbeat(&beats))?;

        let needs_action = |job: &KnownJob| action_for(self.context, &job.stored, &job.counters, &today).is_some();
        let needing_action: Vec<JobId> =
            jobs.iter().filter(|job| needs_action(job)).map(|job| job.id().clone()).collect();
        let spill_plan = spill::plan(&jobs, shared.settings.max_queued, shared.is_redis_full.get());
        let spilling = spill_plan.iter().map(|task| &task.job);
        self.with_work.replace(needing_action.iter().chain(spilling).cloned().collect());
        shared.spill_plan.set(spill_plan);
        Ok(needing_action)
    }

    async fn due_jobs(&self) -> Result<BTreeSet<JobId>> {
        let frontier = &self.context.frontier;
        let table = &self.shared.jobs;
        let within = self.last_round.get().elapsed() + OVERLAP;
        let known_jobs = table.borrow().active_count();
        let records = frontier.changed_records(within, known_jobs).await?;

        let mut due: BTreeSet<JobId> = records.changed.into_iter().collect();
        if let Some(active) = records.active {
            due.extend(table.borrow_mut().keep_only(active));
        }
        // Busy jobs are read anyway, so a scheduler that has no others is spared these calls.
        if table.borrow().has_idle_jobs() {
            due.extend(frontier.changed_counters(within).await?);
        }
        due.extend(table.borrow().due(Instant::now()));
        due.extend(self.with_work.take());
        Ok(due)
    }

    async fn read(&self, due: &BTreeSet<JobId>) -> Result<()> {
        if due.is_empty() {
            return Ok(());
        }
        let frontier = &self.context.frontier;
        let ids: Vec<&JobId> = due.iter().collect();
        let ActiveJobs { readable, unreadable } = frontier.active_jobs_among(&ids).await?;
        let all_counters = frontier.bare_counters_of_all(&readable).await?;
        let found = readable.into_iter().zip(all_counters).collect();
        self.shared.jobs.borrow_mut().update(due, found, unreadable);
        Ok(())
    }
}
