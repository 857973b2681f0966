//! The fetcher stage: works through visits, and publishes each response as it was received.
//!
//! Internal to Seine: this crate's API may change in any release.

mod capture;
mod classify;
mod files;
mod guard;
mod keeper;
mod lag;
mod memory;
mod meters;
mod pool;
mod proxy;
mod request;
mod resolver;
mod settings;
mod tls;
mod visitor;
mod web;
mod webhooks;

use std::sync::Arc;

use anyhow::Result;
use seine_bus::Batching;
use seine_frontier::JobCache;
use seine_model::message::Visit;
use seine_model::topology::FETCH;
use seine_runtime::{Context, Handler, StageFuture};
use seine_telemetry::Activity;
use tokio::sync::Semaphore;

use crate::keeper::Keeper;
use crate::visitor::Visitor;
use crate::web::Web;

pub use crate::settings::FetcherSettings;

pub fn run(context: &Context, settings: FetcherSettings) -> StageFuture<'_> {
    Box::pin(async move { work(context, &settings).await })
}

async fn work(context: &Context, settings: &FetcherSettings) -> Result<()> {
    let settings = files::fit_to_open_file_limit(settings.clone());
    let meters = meters::Meters::new(&context.metrics);
    let visitor = Arc::new(Visitor {
        web: Web::new(&settings, &meters)?,
        meters,
        memory: memory::Memory::new(usize::try_from(settings.max_memory.as_u64())?),
        keeper: Keeper::new(context),
        lag: lag::Lag::new(),
        bus: context.bus.clone(),
        archive: context.archive().await?,
        visit_time: context.settings.scheduling.visit_time.duration(),
    });
    let slots = Arc::new(Semaphore::new(settings.max_visits));
    // A batch waits until there is room for all of it, so it must be a small share of the room.
    let most = (settings.max_visits / 8).clamp(1, 128);
    let batching = Batching { most, bytes: 1 << 20, rest_ms: 2, longest_rest_ms: 10 };
    let jobs = JobCache::new(context.frontier.clone());
    let starter =
        Starter { visitor: &visitor, slots: &slots, activity: &context.metrics.activity, at_once: most, jobs };

    let working = async {
        context.consume(&FETCH, batching, starter).await?;
        let _all_visits_are_over = slots.acquire_many(u32::try_from(settings.max_visits)?).await?;
        visitor.keeper.send_reports().await
    };
    tokio::select! {
        result = working => result,
        never = visitor.keeper.keep() => match never {},
        never = visitor.lag.measure() => match never {},
        never = webhooks::deliver(context, &visitor.web) => match never {},
    }
}

/// Claims visits and starts them. Their messages are acknowledged at once: from here on, the lease recovers.
struct Starter<'a> {
    visitor: &'a Arc<Visitor>,
    slots: &'a Arc<Semaphore>,
    activity: &'a Activity,
    at_once: usize,
    jobs: JobCache,
}

impl Handler<Visit> for Starter<'_> {
    async fn handle(&mut self, mut visits: Vec<Visit>) -> Result<()> {
        while !visits.is_empty() {
            let mut live = Vec::new();
            for visit in visits.drain(..visits.len().min(self.at_once)) {
                // Claiming a visit of a job that has ended frees its lease, which would else have to expire.
                let job = self.jobs.live(&visit.job).await?;
                live.push((visit, job));
            }
            // Visits have deadlines of their own, so waiting for them to end is no stall.
            let pause_watchdog = self.activity.pause_watchdog();
            let mut slots = self.slots.clone().acquire_many_owned(u32::try_from(live.len())?).await?;
            drop(pause_watchdog);
            let leases = self.visitor.keeper.claim(&Vec::from_iter(live.iter().map(|(visit, _)| visit))).await?;
            for ((visit, job), lease) in live.into_iter().zip(leases) {
                let Some((lease, job)) = lease.zip(job) else { continue };
                let (visitor, slot) = (self.visitor.clone(), slots.split(1));
                tokio::spawn(async move {
                    visitor.meters.visits.inc();
                    visitor.visit(visit, &job, lease).await;
                    visitor.meters.visits.dec();
                    drop(slot);
                });
            }
        }
        Ok(())
    }
}
