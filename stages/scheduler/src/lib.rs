//! The scheduler stage: leases due domains as visits, holds back when a later stage lags, and starts and ends jobs.
//!
//! Internal to Seine: this crate's API may change in any release.

mod audits;
mod backpressure;
mod dispatch;
mod gauges;
mod job_lifecycle;
mod job_table;
mod lost_state;
mod maintenance;
mod progress_events;
mod renderer_watch;
mod schedules;
mod settings;
mod spill;

use std::cell::{Cell, RefCell};
use std::time::Duration;

use anyhow::{Context as _, Result};
use seine_model::job::JobId;
use seine_recovery::Recovery;
use seine_runtime::{Context, StageFuture};
use tokio::sync::watch;
use tracing::Span;

use crate::gauges::Gauges;
use crate::job_table::JobTable;
pub use crate::settings::SchedulerSettings;

/// Work that has met a permanent error is tried again after this long, since an operator may mend the cause.
const PAUSE_AFTER_ERROR: Duration = Duration::from_secs(2);

/// What the scheduler's loops tell each other.
struct SharedState {
    settings: SchedulerSettings,
    gauges: Gauges,
    jobs: RefCell<JobTable>,
    has_jobs: watch::Sender<bool>,
    /// Redis has reached its `maxmemory`.
    is_redis_full: Cell<bool>,
    /// NATS and Redis have been checked for lost state since this replica started. Until then, nothing is offered.
    is_checked: watch::Sender<bool>,
    /// A partition has said that it has lost state, and offers nothing until the jobs have been told.
    has_lost_partition: Cell<bool>,
    /// A later stage lags, so no visits are offered.
    holding_back: watch::Sender<bool>,
    /// Jobs that are offered no visits, since their state in Redis is damaged.
    suspended_jobs: RefCell<Vec<JobId>>,
    spill_plan: Cell<Vec<spill::SpillTask>>,
}

impl SharedState {
    fn has_jobs(&self) -> bool {
        *self.has_jobs.borrow()
    }

    async fn until_checked(&self) {
        // This fails only without a sender, and we hold that.
        let _ = self.is_checked.subscribe().wait_for(|is_checked| *is_checked).await;
    }

    /// A loop that waits here costs an idle deployment nothing.
    async fn until_there_are_jobs(&self) {
        // This fails only without a sender, and we hold that.
        let _ = self.has_jobs.subscribe().wait_for(|has_jobs| *has_jobs).await;
    }
}

/// The span around work for one job. It has the level `error` so that no setting of `log.level` turns it off.
fn job_span(job: &JobId) -> Span {
    tracing::error_span!("job", job = job.as_str())
}

pub fn run(context: &Context, settings: SchedulerSettings) -> StageFuture<'_> {
    Box::pin(work(context, settings))
}

async fn work(context: &Context, settings: SchedulerSettings) -> Result<()> {
    let archive = context.archive().await?;
    for change in context.frontier.unsafe_config().await {
        tracing::warn!("Redis can lose URLs as it is set up: set `{change}` in its configuration");
    }
    context.bus.apply_settings().await.context("NATS did not take the streams' settings")?;
    let shared = SharedState {
        settings,
        gauges: Gauges::new(&context.metrics),
        jobs: RefCell::default(),
        is_redis_full: Cell::new(false),
        // It is true until the jobs have first been read, so that a crawl is resumed at once.
        has_jobs: watch::Sender::new(true),
        is_checked: watch::Sender::new(false),
        has_lost_partition: Cell::new(false),
        holding_back: watch::Sender::new(false),
        suspended_jobs: RefCell::default(),
        spill_plan: Cell::default(),
    };
    let recovery = Recovery { bus: &context.bus, frontier: &context.frontier, archive: &archive };
    // Dispatching ends by itself at shutdown, once its visits are published. The rest can stop at any point.
    tokio::select! {
        result = dispatch::run(context, &shared) => result,
        never = job_lifecycle::run(context, &archive, &shared) => match never {},
        never = lost_state::watch(context, recovery, &shared) => match never {},
        never = lost_state::free_orphaned_leases(context, recovery, &shared) => match never {},
        never = progress_events::run(context, &shared) => match never {},
        never = renderer_watch::run(context, recovery, &shared) => match never {},
        never = schedules::run(context, &archive, &shared.settings) => match never {},
        never = spill::run(context, &archive, &shared) => match never {},
        never = backpressure::run(context, &shared) => match never {},
        never = maintenance::spread_leaders(context) => match never {},
        never = maintenance::clean_spool(context, &shared) => match never {},
        never = maintenance::sweep_budgets(context, &shared) => match never {},
        never = maintenance::retry_stalled_work(context, &shared) => match never {},
        never = maintenance::count_domains(context, &shared) => match never {},
        never = maintenance::watch_memory(context, &shared) => match never {},
        never = maintenance::save_progress(context, &archive, &shared) => match never {},
    }
}
