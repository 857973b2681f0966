//! The scheduler stage: leases due domains as visits, holds back when a later stage lags, and starts and ends jobs.
//!
//! Internal to Seine: this crate's API may change in any release.

mod chores;
mod dispatch;
mod gauges;
mod herald;
mod pressure;
mod schedules;
mod settings;
mod spill;
mod step;
mod steward;

use std::cell::Cell;

use anyhow::{Context as _, Result};
use seine_runtime::{Context, StageFuture};
use tokio::sync::watch;

pub use crate::settings::SchedulerSettings;

/// What the scheduler's loops tell each other.
struct Board {
    settings: SchedulerSettings,
    gauges: gauges::Gauges,
    has_jobs: watch::Sender<bool>,
    holding_back: watch::Sender<bool>,
    spills: Cell<Vec<spill::Task>>,
}

impl Board {
    fn has_jobs(&self) -> bool {
        *self.has_jobs.borrow()
    }

    /// A loop that waits here costs an idle deployment nothing.
    async fn until_there_are_jobs(&self) {
        self.has_jobs.subscribe().wait_for(|has_jobs| *has_jobs).await.ok();
    }
}

pub fn run(context: &Context, settings: SchedulerSettings) -> StageFuture<'_> {
    Box::pin(async move { work(context, &settings).await })
}

async fn work(context: &Context, settings: &SchedulerSettings) -> Result<()> {
    let archive = context.archive().await?;
    for mend in context.frontier.unsafe_config().await {
        tracing::warn!("Redis can lose URLs as it is set up: set `{mend}` in its configuration");
    }
    context.bus.apply_settings().await.context("NATS did not take the streams' settings")?;
    let board = Board {
        settings: settings.clone(),
        gauges: gauges::Gauges::new(&context.metrics),
        // Until the steward has looked, so that a crawl is resumed at once.
        has_jobs: watch::Sender::new(true),
        holding_back: watch::Sender::new(false),
        spills: Cell::default(),
    };
    // Dispatching ends by itself at shutdown, once its visits are published. The rest can stop at any point.
    tokio::select! {
        result = dispatch::run(context, &board) => result,
        never = steward::run(context, &archive, &board) => match never {},
        never = herald::run(context, &board) => match never {},
        never = schedules::run(context, &archive, settings) => match never {},
        never = spill::run(context, &archive, &board) => match never {},
        never = pressure::run(context, &board) => match never {},
        never = chores::sweep_budgets(context, &board) => match never {},
        never = chores::count_domains(context, &board) => match never {},
        never = chores::save_progress(context, &archive) => match never {},
    }
}
