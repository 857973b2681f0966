//! Claims visits as there is room for them, and starts a task for each.

use std::sync::Arc;

use anyhow::Result;
use seine_bus::{Batching, Bus};
use seine_frontier::JobCache;
use seine_model::message::Visit;
use seine_model::topology::FETCH;
use seine_runtime::logs::visit_span;
use seine_runtime::{Context, Handler};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tracing::Instrument;

use crate::visit_runner::VisitRunner;

const PULL_BYTES: usize = 1 << 20;
/// NATS counts a bundle as one message, so only the bytes keep a replica from taking the visits of all the others.
const BUNDLED_BYTES_A_VISIT: usize = 512;

/// The room for `max_visits` at once. A visit holds one slot until it is over.
pub struct VisitSlots {
    free: Arc<Semaphore>,
    total: usize,
}

impl VisitSlots {
    pub fn new(total: usize) -> Self {
        Self { free: Arc::new(Semaphore::new(total)), total }
    }

    pub fn batching(&self, bus: &Bus) -> Batching {
        let most = self.largest_batch();
        let bytes = if bus.may_bundle(FETCH.name) { most * BUNDLED_BYTES_A_VISIT } else { PULL_BYTES };
        Batching::prompt(most, bytes)
    }

    pub async fn wait_until_all_are_free(&self) -> Result<()> {
        let _all = self.take(self.total).await?;
        Ok(())
    }

    /// A batch waits until there is room for all of it, so it must be a small share of the room.
    fn largest_batch(&self) -> usize {
        (self.total / 8).clamp(1, 128)
    }

    async fn take(&self, count: usize) -> Result<OwnedSemaphorePermit> {
        Ok(self.free.clone().acquire_many_owned(u32::try_from(count)?).await?)
    }
}

/// A visit's message is acknowledged as soon as the visit has started. From then on, its lease is what recovers it.
pub struct VisitStarter<'a> {
    context: &'a Context,
    runner: &'a Arc<VisitRunner>,
    slots: &'a VisitSlots,
    jobs: JobCache,
}

impl Handler<Visit> for VisitStarter<'_> {
    async fn handle(&mut self, mut visits: Vec<Visit>) -> Result<()> {
        while !visits.is_empty() {
            let later = visits.split_off(visits.len().min(self.slots.largest_batch()));
            self.start(visits).await?;
            visits = later;
        }
        Ok(())
    }
}

impl<'a> VisitStarter<'a> {
    pub fn new(context: &'a Context, runner: &'a Arc<VisitRunner>, slots: &'a VisitSlots) -> Self {
        Self { context, runner, slots, jobs: JobCache::new(context.frontier.clone()) }
    }

    async fn start(&self, visits: Vec<Visit>) -> Result<()> {
        let mut jobs = Vec::with_capacity(visits.len());
        for visit in &visits {
            jobs.push(self.jobs.live_since(&visit.job, visit.version).await?);
        }

        // Visits have deadlines of their own, so waiting for them to end is no stall.
        let watchdog_pause = self.context.metrics.activity.pause_watchdog();
        let mut slots = self.slots.take(visits.len()).await?;
        drop(watchdog_pause);

        // A visit of a job that has ended is claimed too. That frees its lease, which would else have to expire.
        let leases = self.runner.leases.claim(&visits).await?;
        for ((visit, job), lease) in visits.into_iter().zip(jobs).zip(leases) {
            let Some(job) = job else { continue };
            let Some(lease) = lease else { continue };
            let runner = self.runner.clone();
            let slot = slots.split(1);
            let span = visit_span(&visit);
            let running = async move {
                runner.run(visit, &job, lease).await;
                drop(slot);
            };
            tokio::spawn(running.instrument(span));
        }
        Ok(())
    }
}
