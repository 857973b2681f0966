//! One visit: its URLs one after another at the domain's pace, and then its report.

use std::time::Duration;

use jiff::Timestamp;
use seine_archive::Archive;
use seine_bus::{Bus, MAX_MESSAGE_BYTES};
use seine_model::failure::PermanentError;
use seine_model::job::Job;
use seine_model::message::{Attempt, FetchResult, Permission, Response, Visit, VisitReport};
use seine_model::row::{Cause, FetchError, Truncation};
use seine_model::topology::{OUTCOMES, PAGES};
use seine_runtime::{crash_point, retry_transient};
use tokio::task::spawn_blocking;
use tokio::time::{Instant, sleep_until};

use crate::capture::Capture;
use crate::keeper::{Keeper, Lease};
use crate::lag::Lag;
use crate::memory::Memory;
use crate::meters::Meters;
use crate::web::{Received, Web};

/// A larger payload is hashed and packed off the runtime's thread.
const INLINE_BYTES: usize = 256 * 1024;
/// From this delay on, a connection is idle for longer than a visit lasts.
const LONG_DELAY_MS: u64 = 5000;

pub struct Visitor {
    pub web: Web,
    pub meters: Meters,
    pub memory: Memory,
    pub keeper: Keeper,
    pub lag: Lag,
    pub bus: Bus,
    pub archive: Archive,
    pub visit_time: Duration,
}

impl Visitor {
    pub async fn visit(&self, visit: Visit, job: &Job, lease: Lease) {
        let attempts = self.fetch_targets(&visit, job, &lease).await;
        let report = VisitReport { visit, claimed: true, attempts };
        let id = report.id();
        match retry_transient(|| self.bus.publish(&OUTCOMES, &job.id, &id, &report)).await {
            Ok(()) => {
                crash_point("fetcher.reported");
                lease.reported();
            }
            Err(fault) => tracing::error!("a visit to {} is left to expire: {fault}", report.visit.domain),
        }
    }

    async fn fetch_targets(&self, visit: &Visit, job: &Job, lease: &Lease) -> Vec<Attempt> {
        let (mut attempts, mut connection) = (Vec::new(), None);
        let mut next_start = Instant::now();
        let last_start = next_start + self.visit_time;
        for (index, target) in visit.targets.iter().enumerate().filter(|(_, it)| it.permission == Permission::Granted) {
            if next_start > last_start {
                break;
            }
            if next_start > Instant::now() {
                tokio::select! {
                    () = lease.stopped() => break,
                    () = sleep_until(next_start) => {}
                }
            }
            let mut share = tokio::select! {
                biased;
                share = self.memory.share() => share,
                () = lease.stopped() => break,
            };
            if !lease.allows_a_request() {
                break;
            }

            let (started_at, started, lag_before) = (Timestamp::now(), Instant::now(), self.lag.total());
            let result = tokio::select! {
                biased;
                result = self.web.get(&mut connection, &mut share, target, job) => Some(result),
                () = lease.revoked() => None,
            };
            if let Some(loan) = &mut connection {
                loan.is_wanted_soon = visit.delay_ms < LONG_DELAY_MS;
            }
            let total_ms = started.elapsed().as_millis() as u64;
            next_start = Instant::now() + Duration::from_millis(visit.delay_ms);

            result.iter().for_each(|result| self.meters.count(result));
            let was_lagging = self.lag.total().saturating_sub(lag_before) > started.elapsed() / 4;
            let answer = match result.filter(|result| !is_our_fault(result, was_lagging)) {
                None => FetchResult::Interrupted,
                Some(Err(problem)) => FetchResult::Error(problem),
                Some(Ok(received)) => {
                    match self.publish(Capture::new(visit, index, started_at, job.options.extract), received).await {
                        Ok(response) => FetchResult::Response(response.into()),
                        Err(fault) => FetchResult::Error(FetchError::new(Cause::Connection, fault.0)),
                    }
                }
            };
            if matches!(&answer, FetchResult::Response(response) if response.facts.is_busy() || response.wall.is_some())
            {
                self.keeper.stop_visits_to(&visit.domain);
            }
            // After trouble, politeness decides when the site is asked again.
            let may_go_on = matches!(answer, FetchResult::Response(_));
            attempts.push(Attempt { index, started_at, total_ms, result: answer });
            if !may_go_on {
                break;
            }
        }
        attempts
    }

    async fn publish(&self, capture: Capture, received: Received) -> Result<Response, PermanentError> {
        let is_kept = capture.is_kept;
        let (page, response) = if received.payload.len() <= INLINE_BYTES {
            capture.complete(received)
        } else {
            spawn_blocking(|| capture.complete(received)).await.map_err(|error| PermanentError(error.to_string()))?
        };
        if is_kept {
            crash_point("fetcher.fetched");
            let page = retry_transient(|| self.archive.offload_body(&page, MAX_MESSAGE_BYTES)).await?;
            if page.body.offloaded {
                crash_point("fetcher.parked");
            }
            retry_transient(|| self.bus.publish(&PAGES, &page.job, &page.capture, &*page)).await?;
            crash_point("fetcher.published");
        }
        Ok(response)
    }
}

fn is_our_fault(result: &Result<Received, FetchError>, was_lagging: bool) -> bool {
    match result {
        Ok(received) => was_lagging && matches!(received.truncated, Some(Truncation::Time | Truncation::Stall)),
        Err(FetchError { cause, .. }) => {
            *cause == Cause::Overload || (was_lagging && matches!(cause, Cause::Timeout | Cause::Dns))
        }
    }
}
