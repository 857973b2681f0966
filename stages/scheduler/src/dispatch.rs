//! Asking each partition for visits, when it is due or has been woken.

use std::time::Duration;

use anyhow::Result;
use futures_util::future::try_join_all;
use futures_util::{FutureExt, StreamExt};
use seine_frontier::{LeaseTerms, Offers};
use seine_model::topology::VISITS;
use seine_runtime::{Context, crash_point, retry_transient};
use seine_telemetry::Counter;
use tokio::time::{Instant, sleep_until, timeout};

use crate::Board;

/// Covers for a lost wake signal, and for a replica that died with a due time in mind.
const POLL: Duration = Duration::from_secs(1);
/// No signal says that offers have been claimed.
const POLL_WHEN_CAPPED: Duration = Duration::from_millis(25);
/// Not one has been claimed since the last look, so the fetchers have enough.
const POLL_WHEN_UNCLAIMED: Duration = Duration::from_millis(200);
/// A round is followed by this rest for each of its visits, which gathers due domains into fewer calls.
const REST: Duration = Duration::from_millis(4);
const MOST_RESTS: usize = 5;

pub async fn run(context: &Context, board: &Board) -> Result<()> {
    let Context { bus, frontier, shutdown, metrics, .. } = context;
    let offered: Counter = metrics.single("seine_visits_offered", "Visits offered");
    let settings = &board.settings;
    let mut wakes = bus.wakes().await?;
    let mut due = vec![Instant::now(); frontier.partitions().into()];
    let mut holding_back = board.holding_back.subscribe();
    loop {
        // Meanwhile there is nothing to ask for, but expired leases must still be taken back.
        shutdown.run_until_cancelled(timeout(POLL, holding_back.wait_for(|it| !it))).await;
        let soonest = due.iter().copied().min().unwrap_or_else(Instant::now);
        let mut woken = tokio::select! {
            biased;
            () = shutdown.cancelled() => return Ok(()),
            Some(partitions) = wakes.next() => partitions,
            () = sleep_until(soonest) => Vec::new(),
        };
        while let Some(Some(partitions)) = wakes.next().now_or_never() {
            woken.extend(partitions);
        }

        let now = Instant::now();
        let share = settings.max_offered.div_ceil(frontier.partitions().into());
        let terms = LeaseTerms {
            max_offered: if *holding_back.borrow() { 0 } else { share },
            lease_ms: settings.lease.millis(),
            visit_ms: settings.visit_time.millis(),
            visit_urls: settings.visit_urls,
        };
        if !board.has_jobs() {
            due.fill(now + POLL);
        }
        let ripe = (0..).zip(&mut due).filter(|(partition, due)| **due <= now || woken.contains(partition));
        let round = try_join_all(ripe.map(async |(partition, due)| {
            let offers = retry_transient(|| frontier.lease(partition, terms)).await?;
            if !offers.visits.is_empty() {
                crash_point("scheduler.leased");
            }
            offered.inc_by(offers.visits.len() as u64);
            *due = Instant::now() + wait_after(&offers);
            let publishing = offers
                .visits
                .iter()
                .map(|visit| retry_transient(|| bus.publish(&VISITS, &visit.job, &visit.lease.0, visit)));
            try_join_all(publishing).await.map(|published| published.len())
        }));
        let visits: usize = context.metered(VISITS.name, 0, round).await?.iter().sum();
        sleep_until(now + REST * visits.clamp(1, MOST_RESTS) as u32).await;
    }
}

fn wait_after(offers: &Offers) -> Duration {
    let poll = match (offers.capped, offers.visits.is_empty()) {
        (true, false) => POLL_WHEN_CAPPED,
        (true, true) => POLL_WHEN_UNCLAIMED,
        (false, _) => POLL,
    };
    offers.next_due.unwrap_or(POLL).min(poll)
}
