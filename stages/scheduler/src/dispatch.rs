//! Asking each partition for visits, when it is due or has been woken.

use std::time::Duration;

use anyhow::Result;
use futures_util::future::join_all;
use futures_util::{FutureExt, StreamExt};
use seine_frontier::{LeaseTerms, Offers};
use seine_model::job::JobId;
use seine_model::message::Visit;
use seine_model::topology::VISITS;
use seine_runtime::{Context, crash_point};
use seine_telemetry::Counter;
use tokio::time::{Instant, sleep_until, timeout};

use crate::{PAUSE_AFTER_ERROR, SharedState};

/// Covers for a lost wake signal, and for a replica that died with a due time in mind.
const POLL: Duration = Duration::from_secs(1);
/// No signal says that offers have been claimed.
const POLL_WHEN_CAPPED: Duration = Duration::from_millis(25);
/// Not one has been claimed since the last look, so the fetchers have enough.
const POLL_WHEN_UNCLAIMED: Duration = Duration::from_millis(200);
/// A round is followed by this rest for each of its visits, which gathers due domains into fewer calls.
const REST: Duration = Duration::from_millis(4);
const MOST_RESTS: usize = 5;

struct Partition {
    number: u16,
    due_at: Instant,
    /// Its last call met a permanent error, so a wake signal does not bring the next one forward.
    has_failed: bool,
    /// The last that it has given. If it has a lower one, it has lost state.
    mark: u64,
}

pub async fn run(context: &Context, shared: &SharedState) -> Result<()> {
    let Context { bus, frontier, shutdown, metrics, .. } = context;
    let offered: Counter = metrics.single("seine_visits_offered", "Visits offered");
    let mut wakes = bus.wakes().await?;
    let mut holding_back = shared.holding_back.subscribe();
    let mut partitions: Vec<Partition> = (0..frontier.partitions())
        .map(|number| Partition { number, due_at: Instant::now(), has_failed: false, mark: 0 })
        .collect();
    shutdown.run_until_cancelled(shared.until_checked()).await;
    loop {
        // While we hold back there is nothing to ask for, but expired leases must still be taken back.
        shutdown.run_until_cancelled(timeout(POLL, holding_back.wait_for(|holds| !holds))).await;
        let soonest = partitions.iter().map(|partition| partition.due_at).min().unwrap_or_else(Instant::now);
        let mut woken = tokio::select! {
            biased;
            () = shutdown.cancelled() => return Ok(()),
            Some(numbers) = wakes.next() => numbers,
            () = sleep_until(soonest) => Vec::new(),
        };
        while let Some(Some(numbers)) = wakes.next().now_or_never() {
            woken.extend(numbers);
        }

        let now = Instant::now();
        let terms = lease_terms(shared, frontier.partitions());
        let suspended_jobs = shared.suspended_jobs.borrow().clone();
        let mut round = Vec::new();
        for partition in &mut partitions {
            if !shared.has_jobs() {
                partition.due_at = now + POLL;
            }
            if partition.due_at <= now || (woken.contains(&partition.number) && !partition.has_failed) {
                round.push(offer_visits(context, shared, partition, terms, &suspended_jobs, &offered));
            }
        }
        let visits: usize = context.metered(VISITS.name, 0, join_all(round)).await.iter().sum();
        sleep_until(now + REST * visits.clamp(1, MOST_RESTS) as u32).await;
    }
}

fn lease_terms(shared: &SharedState, partitions: u16) -> LeaseTerms {
    let settings = &shared.settings;
    LeaseTerms {
        max_offered: if *shared.holding_back.borrow() { 0 } else { settings.max_offered.div_ceil(partitions.into()) },
        lease_ms: settings.lease.millis(),
        visit_ms: settings.visit_time.millis(),
        visit_urls: settings.visit_urls,
        known_mark: 0,
    }
}

/// Gives the number of visits.
async fn offer_visits(
    context: &Context,
    shared: &SharedState,
    partition: &mut Partition,
    terms: LeaseTerms,
    suspended_jobs: &[JobId],
    offered: &Counter,
) -> usize {
    let number = partition.number;
    let terms = LeaseTerms { known_mark: partition.mark, ..terms };
    let lease = || context.frontier.lease(number, terms, suspended_jobs);
    let offers = context.failures.attempt(None, "cannot offer visits", lease).await;
    partition.has_failed = offers.is_none();
    let Some(offers) = offers else {
        partition.due_at = Instant::now() + PAUSE_AFTER_ERROR;
        return 0;
    };
    partition.mark = offers.mark;
    if offers.has_lost_state {
        shared.has_lost_partition.set(true);
    }
    if !offers.visits.is_empty() {
        crash_point("scheduler.leased");
    }
    offered.inc_by(offers.visits.len() as u64);
    partition.due_at = Instant::now() + wait_after(&offers);
    join_all(offers.visits.iter().map(|visit| publish(context, visit))).await;
    offers.visits.len()
}

/// If this fails, the lease expires, and its URLs are offered again.
async fn publish(context: &Context, visit: &Visit) {
    for target in &visit.targets {
        tracing::debug!(
            job = visit.job.as_str(),
            domain = visit.domain,
            lease = visit.lease.0,
            url = target.url,
            "the URL is offered in a visit"
        );
    }
    let publish = || context.bus.publish(&VISITS, &visit.job, &visit.lease.0, visit);
    context.failures.attempt(Some(&visit.job), "cannot publish a visit", publish).await;
}

fn wait_after(offers: &Offers) -> Duration {
    let poll = if !offers.capped {
        POLL
    } else if offers.visits.is_empty() {
        POLL_WHEN_UNCLAIMED
    } else {
        POLL_WHEN_CAPPED
    };
    offers.next_due.unwrap_or(POLL).min(poll)
}
