//! One visit: its URLs one after another at the domain's pace, and then its report.

use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;
use seine_archive::Archive;
use seine_bus::{Bus, MAX_MESSAGE_BYTES};
use seine_frontier::Frontier;
use seine_model::failure::PermanentError;
use seine_model::job::Job;
use seine_model::message::{Attempt, FetchResult, Permission, Response, Visit, VisitReport};
use seine_model::row::{Cause, FetchError, Truncation};
use seine_model::topology::{OUTCOMES, PAGES};
use seine_runtime::{Context, Failures, crash_point, retry_transient};
use tokio::task::spawn_blocking;
use tokio::time::{Instant, sleep_until};
use tracing::Instrument;

use crate::FetcherSettings;
use crate::body_budget::{BodyBudget, BodyPermit};
use crate::capture::PendingCapture;
use crate::event_loop_lag::EventLoopLag;
use crate::http_client::{Failure, HttpClient, KeptClient, Received};
use crate::lease_renewer::{Lease, LeaseRenewer};
use crate::meters::Meters;
use crate::network_watch::NetworkWatch;
use crate::shared_gates::SharedGates;
use crate::visit_cookies::VisitCookies;

/// A larger payload is hashed and packed off the runtime's thread.
const INLINE_BYTES: usize = 256 * 1024;
/// From this delay on, a connection is idle for longer than a visit lasts.
const LONG_DELAY_MS: u64 = 5000;

/// What all the visits of this replica share.
pub struct VisitRunner {
    pub http: HttpClient,
    pub leases: LeaseRenewer,
    pub lag: EventLoopLag,
    pub network: NetworkWatch,
    body_budget: BodyBudget,
    meters: Meters,
    shared_gates: SharedGates,
    bus: Bus,
    frontier: Frontier,
    archive: Archive,
    failures: Failures,
    /// No request starts later than this after its visit did.
    visit_time: Duration,
}

/// One request that is over, and whose response is not yet published.
struct Exchange {
    started_at: Timestamp,
    total_ms: u64,
    /// `None` if it was interrupted: we broke it off, or it failed by our own fault.
    result: Option<Result<Received, FetchError>>,
    is_worth_a_second_request: bool,
}

impl VisitRunner {
    pub async fn new(context: &Context, settings: &FetcherSettings) -> Result<Self> {
        let meters = Meters::new(&context.metrics);
        let http = HttpClient::new(settings, &meters)?;
        Ok(Self {
            network: NetworkWatch::new(http.resolver.clone()),
            http,
            leases: LeaseRenewer::new(context),
            lag: EventLoopLag::new(),
            body_budget: BodyBudget::new(usize::try_from(settings.max_memory.as_u64())?),
            meters,
            shared_gates: SharedGates::new(),
            bus: context.bus.clone(),
            frontier: context.frontier.clone(),
            archive: context.archive().await?,
            failures: context.failures.clone(),
            visit_time: context.settings.scheduling.visit_time.duration(),
        })
    }

    pub async fn run(&self, mut visit: Visit, job: &Job, lease: Lease) {
        self.meters.visits.inc();
        // The report needs only the jar's changes, so the jar leaves the visit here.
        let mut cookies = VisitCookies::new(std::mem::take(&mut visit.cookies), job);
        let attempts = self.fetch_targets(&visit, job, &lease, &mut cookies).await;
        let report = VisitReport { visit, claimed: true, attempts, cookie_changes: cookies.changes() };
        self.publish_report(report, lease).await;
        self.meters.visits.dec();
    }

    /// The URLs that it does not get to have no attempt, and politeness puts them back in their queue.
    async fn fetch_targets(&self, visit: &Visit, job: &Job, lease: &Lease, cookies: &mut VisitCookies) -> Vec<Attempt> {
        let mut attempts: Vec<Attempt> = Vec::new();
        let mut client = KeptClient::default();
        let mut next_start = Instant::now();
        let last_start = next_start + self.visit_time;
        let mut index = 0;
        // Whether the URL has just had a response that only the lenient client can read. Its second request is made in
        // this visit, however long the delay is, since a retry might go to a replica that does not know that.
        let mut is_second_request = false;
        while let Some(target) = visit.targets.get(index) {
            if target.permission != Permission::Granted {
                index += 1;
                continue;
            }
            if next_start > last_start && !is_second_request {
                break;
            }
            // The permit is held until the page has been published.
            let Some(mut permit) = self.wait_for_turn(&visit.domain, next_start, lease).await else {
                // It is not the site's fault that there is no second request, so the first costs the URL no attempt.
                if is_second_request && let Some(first) = attempts.last_mut() {
                    first.result = FetchResult::Interrupted;
                }
                break;
            };

            tracing::debug!(url = target.url, attempt = target.attempts + 1, "the URL is requested");
            let sent_cookies = cookies.header_for(target);
            let request = self.http.get(&mut client, &mut permit, target, job, &sent_cookies);
            let exchange = self.exchange(request, target.lineage.source_url.as_deref(), lease).await;
            // The delay runs from the end of the response, so the time that publishing takes is a part of it.
            next_start = Instant::now() + Duration::from_millis(visit.delay_ms);
            client.set_wanted_soon(visit.delay_ms < LONG_DELAY_MS);
            is_second_request = exchange.is_worth_a_second_request && !is_second_request;

            if let Some(Ok(received)) = &exchange.result {
                self.network.note_response(&target.url, received.ip);
                cookies.take_from_response(&target.url, &received.headers);
                self.share_new_cookies(visit, job, cookies).await;
            }
            let attempt = self.finish_attempt(visit, index, job, exchange, sent_cookies).await;
            log_attempt(&target.url, &attempt);
            if is_second_request {
                attempts.push(attempt);
                continue;
            }
            let may_go_on = match &attempt.result {
                FetchResult::Response(response) => {
                    // The site has told us to stop, which holds for all visits to it, this one included.
                    if response.facts.is_busy() || response.wall.is_some() {
                        self.leases.stop_visits_to(&visit.domain);
                    }
                    true
                }
                // After trouble, politeness decides when the site is asked again.
                FetchResult::Error(_) | FetchResult::Interrupted => false,
            };
            attempts.push(attempt);
            if !may_go_on {
                break;
            }
            index += 1;
        }
        attempts
    }

    /// Waits until `start`, and then for memory to hold a body. `None` if the lease or an outage allows no request.
    async fn wait_for_turn(&self, domain: &str, start: Instant, lease: &Lease) -> Option<BodyPermit<'_>> {
        if start > Instant::now() {
            tokio::select! {
                () = lease.stopped() => return None,
                () = sleep_until(start) => {}
            }
        }
        // The visit is given back after a while, so that a replica whose network works can take its URLs.
        let is_let_through = tokio::select! {
            biased;
            is_let_through = self.network.lets_a_request_through(domain, self.visit_time) => is_let_through,
            () = lease.stopped() => false,
        };
        if !is_let_through {
            return None;
        }
        let permit = tokio::select! {
            biased;
            permit = self.body_budget.permit() => permit,
            () = lease.stopped() => return None,
        };
        if lease.allows_a_request() { Some(permit) } else { None }
    }

    /// Runs a request for as long as the lease allows, and measures it.
    async fn exchange(
        &self,
        request: impl Future<Output = Result<Received, Failure>>,
        found_on: Option<&str>,
        lease: &Lease,
    ) -> Exchange {
        let started_at = Timestamp::now();
        let started = Instant::now();
        let lag_before = self.lag.total();
        let result = tokio::select! {
            biased;
            result = request => Some(result),
            () = lease.revoked() => None,
        };
        let elapsed = started.elapsed();
        let is_worth_a_second_request = matches!(result, Some(Err(Failure { is_worth_a_second_request: true, .. })));
        let mut result = result.map(|finished| finished.map_err(|failure| failure.error));

        if let Some(finished) = &result {
            self.meters.count(finished);
            let was_lagging = self.lag.total().saturating_sub(lag_before) > elapsed / 4;
            let is_outage = match finished {
                // The box keeps the rare path out of every visit's future.
                Err(error) => Box::pin(self.network.is_to_blame(error.cause, started, found_on)).await,
                Ok(_) => false,
            };
            if is_outage || is_our_fault(finished, was_lagging) {
                result = None;
            }
        }
        Exchange { started_at, total_ms: elapsed.as_millis() as u64, result, is_worth_a_second_request }
    }

    /// If visits run side by side, a page's links may be requested before its own visit is settled. They need any new
    /// cookie from that page, so it is stored before the page is published.
    async fn share_new_cookies(&self, visit: &Visit, job: &Job, cookies: &mut VisitCookies) {
        if job.options.concurrency == 1 || !cookies.has_new_cookie() {
            return;
        }
        let changes = cookies.changes();
        match retry_transient(|| self.frontier.store_cookies(&visit.job, &visit.domain, &changes)).await {
            Ok(()) => cookies.mark_stored(),
            Err(error) => self.report_failure(visit, "cannot store cookies", &error).await,
        }
    }

    /// Publishes the response, if there is one, and gives what the report says of the request.
    async fn finish_attempt(
        &self,
        visit: &Visit,
        index: usize,
        job: &Job,
        exchange: Exchange,
        sent_cookies: String,
    ) -> Attempt {
        let Exchange { started_at, total_ms, result, .. } = exchange;
        let result = match result {
            None => FetchResult::Interrupted,
            Some(Err(error)) => FetchResult::Error(error),
            Some(Ok(received)) => {
                let capture = PendingCapture::new(visit, index, started_at, job.options.extract, sent_cookies);
                match self.publish_page(capture, received, job).await {
                    Ok(response) => FetchResult::Response(Box::new(response)),
                    Err(error) => {
                        let what = format!("cannot publish the page {}", visit.targets[index].url);
                        self.report_failure(visit, &what, &error).await;
                        // As an error of the connection it is retried, and at last gives a row that says why.
                        FetchResult::Error(FetchError::new(Cause::Connection, error.0))
                    }
                }
            }
        };
        Attempt { index, started_at, total_ms, result }
    }

    async fn publish_page(
        &self,
        capture: PendingCapture,
        received: Received,
        job: &Job,
    ) -> Result<Response, PermanentError> {
        let is_probe = capture.is_probe;
        let (page, mut response) = if received.payload.len() <= INLINE_BYTES {
            capture.complete(received)
        } else {
            spawn_blocking(|| capture.complete(received)).await.map_err(|error| PermanentError(error.to_string()))?
        };
        // We have the page of a cache probe already.
        if is_probe {
            return Ok(response);
        }
        response.sends_to_shared_gate = job.options.keeps_cookies() && self.shared_gates.is_met_again(&page);
        crash_point("fetcher.fetched");
        let page = retry_transient(|| self.archive.offload_body(&page, MAX_MESSAGE_BYTES)).await?;
        if page.body.offloaded {
            crash_point("fetcher.parked");
        }
        retry_transient(|| self.bus.publish(&PAGES, &page.job, &page.capture, &*page)).await?;
        crash_point("fetcher.published");
        Ok(response)
    }

    async fn publish_report(&self, report: VisitReport, lease: Lease) {
        let visit = &report.visit;
        let id = report.id();
        match retry_transient(|| self.bus.publish(&OUTCOMES, &visit.job, &id, &report)).await {
            Ok(()) => {
                crash_point("fetcher.reported");
                lease.end_as_reported();
            }
            Err(error) => {
                drop(lease);
                self.report_failure(visit, &format!("a visit to {} is left to expire", visit.domain), &error).await;
            }
        }
    }

    async fn report_failure(&self, visit: &Visit, what: &str, error: &PermanentError) {
        // `report` names the job itself. Within the visit's span, its line of JSON would have that key twice.
        let span = tracing::error_span!(parent: None, "visit", domain = visit.domain, lease = visit.lease.0);
        self.failures.report(Some(&visit.job), what, error).instrument(span).await;
    }
}

/// Our own trouble is not held against a site. That is a lack of files or memory, or a deadline that was missed while
/// this process was held up for more than a quarter of the request.
fn is_our_fault(result: &Result<Received, FetchError>, was_lagging: bool) -> bool {
    match result {
        Ok(received) => was_lagging && matches!(received.truncated, Some(Truncation::Time | Truncation::Stall)),
        Err(error) => {
            error.cause == Cause::Overload || (was_lagging && matches!(error.cause, Cause::Timeout | Cause::Dns))
        }
    }
}

fn log_attempt(url: &str, attempt: &Attempt) {
    let total_ms = attempt.total_ms;
    match &attempt.result {
        FetchResult::Response(response) => {
            let facts = &response.facts;
            tracing::debug!(url, status = facts.status, bytes = facts.bytes, total_ms, "the URL has a response");
        }
        FetchResult::Error(error) => tracing::debug!(url, reason = %error, total_ms, "the URL has no response"),
        FetchResult::Interrupted => {
            tracing::debug!(url, total_ms, "the request is interrupted, by no fault of the site")
        }
    }
}
