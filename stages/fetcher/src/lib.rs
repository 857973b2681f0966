//! The fetcher stage: works through visits, and publishes each response as it was received.
//!
//! `visit_starter` claims visits, and gives each a task. There `visit_runner` goes through its URLs, and
//! `visit_requests` sends each to `http_client`, for as long as `lease_renewer` holds the lease. `session` keeps a job
//! logged in. Where hyper or rustls refuses a site that browsers accept, `fallback` chooses what to try next, which is
//! mostly the `lenient` client.
//!
//! Internal to Seine: this crate's API may change in any release.

mod address_turns;
mod body_budget;
mod body_limits;
mod body_reader;
mod capture;
mod classify;
mod connection_times;
mod event_loop_lag;
mod expiring_cache;
mod fallback;
mod followed_jobs;
mod http_client;
mod large_body;
mod lease_renewer;
mod lenient;
mod meters;
mod name_lookup;
mod network_watch;
mod open_file_limit;
mod overrides;
mod page_lag;
mod pool;
mod proxy;
mod request;
mod request_gate;
mod resolver;
mod reuse;
mod session;
mod settings;
mod shared_gates;
mod tls;
mod visit_cookies;
mod visit_requests;
mod visit_runner;
mod visit_starter;
mod webhooks;
mod wholeness;

use std::sync::Arc;

use anyhow::Result;
use seine_model::topology::FETCH;
use seine_runtime::{Context, StageFuture};

use crate::visit_runner::VisitRunner;
use crate::visit_starter::{VisitSlots, VisitStarter};

pub use crate::settings::FetcherSettings;

pub fn run(context: &Context, settings: FetcherSettings) -> StageFuture<'_> {
    Box::pin(work(context, settings))
}

async fn work(context: &Context, settings: FetcherSettings) -> Result<()> {
    let settings = open_file_limit::fit(settings);
    let runner = Arc::new(VisitRunner::new(context, &settings).await?);
    let slots = VisitSlots::new(settings.max_visits);
    let starter = VisitStarter::new(context, &runner, &slots);
    let followers = context.bus.followed_jobs().await?;

    let fetching = async {
        context.consume(&FETCH, slots.batching(&context.bus), starter).await?;
        slots.wait_until_all_are_free().await?;
        runner.leases.mark_reported().await
    };
    tokio::select! {
        result = fetching => result,
        never = runner.leases.keep_renewing() => match never {},
        never = runner.lag.measure() => match never {},
        never = runner.followed_jobs.listen(followers) => match never {},
        never = runner.network.end_outages() => match never {},
        never = webhooks::deliver(context, &runner.http) => match never {},
    }
}
