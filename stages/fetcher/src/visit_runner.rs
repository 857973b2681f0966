//! One visit: its URLs one after another at the domain's pace, and then its report.

use std::time::Duration;

use anyhow::Result;
use seine_archive::Archive;
use seine_bus::{Bus, MAX_MESSAGE_BYTES, OutgoingPage, SpoolWriter};
use seine_frontier::Frontier;
use seine_model::failure::PermanentError;
use seine_model::job::Job;
use seine_model::message::{Attempt, FetchResult, Permission, Response, Visit, VisitReport};
use seine_model::row::{Cause, FetchError};
use seine_model::topology::OUTCOMES;
use seine_runtime::{Context, Failures, crash_point, retry_transient};
use tokio::runtime::Handle;
use tokio::sync::Mutex;
use tokio::task::spawn_blocking;
use tracing::Instrument;

use crate::FetcherSettings;
use crate::address_turns::AddressTurns;
use crate::body_budget::BodyBudget;
use crate::capture::PendingCapture;
use crate::event_loop_lag::EventLoopLag;
use crate::followed_jobs::{self, FollowedJobs};
use crate::http_client::{HttpClient, Received};
use crate::lease_renewer::{Lease, LeaseRenewer};
use crate::meters::Meters;
use crate::network_watch::NetworkWatch;
use crate::page_lag::PageLag;
use crate::request_gate::RequestGate;
use crate::shared_gates::SharedGates;
use crate::visit_cookies::VisitCookies;
use crate::visit_requests::{Exchange, VisitRequests};

/// A larger payload is hashed and packed off the runtime's thread.
const INLINE_BYTES: usize = 256 * 1024;

/// What all the visits of this replica share.
pub struct VisitRunner {
    pub http: HttpClient,
    pub leases: LeaseRenewer,
    pub lag: EventLoopLag,
    pub network: NetworkWatch,
    pub address_turns: AddressTurns,
    pub body_budget: BodyBudget,
    pub request_gate: RequestGate,
    /// Requests wait for this lock in their order of coming.
    pub page_lag: Mutex<PageLag>,
    pub meters: Meters,
    pub followed_jobs: FollowedJobs,
    shared_gates: SharedGates,
    bus: Bus,
    spool: Option<SpoolWriter>,
    frontier: Frontier,
    pub archive: Archive,
    failures: Failures,
    /// No request starts later than this after its visit did.
    pub visit_time: Duration,
}

impl VisitRunner {
    pub async fn new(context: &Context, settings: &FetcherSettings) -> Result<Self> {
        let meters = Meters::new(&context.metrics);
        let archive = context.archive().await?;
        let http = HttpClient::new(settings, &meters, archive.clone())?;
        Ok(Self {
            network: NetworkWatch::new(http.resolver.clone()),
            http,
            leases: LeaseRenewer::new(context),
            address_turns: AddressTurns::new(context.frontier.clone(), settings.max_visits),
            lag: EventLoopLag::new(),
            body_budget: BodyBudget::new(usize::try_from(settings.max_memory.as_u64())?),
            page_lag: Mutex::new(PageLag::new(context.bus.clone(), context.settings.scheduling.max_lag)),
            request_gate: RequestGate::new(Handle::current().metrics().num_workers()),
            meters,
            shared_gates: SharedGates::new(),
            followed_jobs: FollowedJobs::default(),
            bus: context.bus.clone(),
            spool: retry_transient(|| context.bus.spool_writer()).await?,
            frontier: context.frontier.clone(),
            archive,
            failures: context.failures.clone(),
            visit_time: context.settings.scheduling.visit_time.duration(),
        })
    }

    pub async fn run(&self, mut visit: Visit, job: &Job, lease: Lease) {
        self.meters.visits.inc();
        // The report needs only the jar's changes, so the jar leaves the visit here.
        let jar = std::mem::take(&mut visit.cookies);
        let mut requests = VisitRequests::new(self, &visit, job, &lease, jar);
        let attempts = self.fetch_targets(&mut requests).await;
        let address_wait_ms = requests.address_wait.as_millis() as u64;
        let (side_requests, cookie_changes) = requests.finish();
        let report = VisitReport { visit, claimed: true, attempts, side_requests, cookie_changes, address_wait_ms };
        self.publish_report(report, lease).await;
        self.meters.visits.dec();
    }

    /// The URLs that it does not get to have no attempt, and politeness puts them back in their queue.
    async fn fetch_targets(&self, requests: &mut VisitRequests<'_>) -> Vec<Attempt> {
        let VisitRequests { visit, job, .. } = *requests;
        let mut attempts: Vec<Attempt> = Vec::new();
        let first_start = requests.next_start;
        let mut index = 0;
        // Whether the URL has just had a response that only the lenient client can read. Its second request is made in
        // this visit, however long the delay is, since a retry might go to a replica that does not know that.
        let mut is_second_request = false;
        while let Some(target) = visit.targets.get(index) {
            if target.permission != Permission::Granted {
                index += 1;
                continue;
            }
            if self.is_over(visit, requests.next_start - first_start) && !is_second_request {
                break;
            }
            let Some(exchange) = requests.fetch(target).await else {
                // It is not the site's fault that there is no second request, so the first costs the URL no attempt.
                if is_second_request && let Some(first) = attempts.last_mut() {
                    first.result = FetchResult::Interrupted;
                }
                break;
            };
            let may_be_repeated = !is_second_request && target.lineage.post_body().is_none();
            is_second_request = exchange.is_worth_a_second_request && may_be_repeated;
            self.share_new_cookies(visit, job, &mut requests.cookies).await;
            let attempt = self.finish_attempt(visit, index, job, exchange).await;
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

    /// Whether a request that would start so long after the visit did is left to the next visit.
    fn is_over(&self, visit: &Visit, until_request: Duration) -> bool {
        until_request > self.visit_time
            || (until_request > followed_jobs::VISIT_TIME && self.followed_jobs.has(&visit.job))
    }

    /// If visits run side by side, a page's links may be requested before its own visit is settled. They need any new
    /// cookie from that page, and so does a browser. So it is stored before the page is published.
    async fn share_new_cookies(&self, visit: &Visit, job: &Job, cookies: &mut VisitCookies<'_>) {
        if (job.options.concurrency == 1 && !job.options.renders()) || !cookies.has_news_for_others() {
            return;
        }
        let changes = cookies.changes();
        match retry_transient(|| self.frontier.store_cookies(&visit.job, &visit.domain, &changes)).await {
            Ok(()) => cookies.mark_stored(),
            Err(error) => self.report_failure(visit, "cannot store cookies", &error).await,
        }
    }

    /// Publishes the response, if there is one, and gives what the report says of the request.
    async fn finish_attempt(&self, visit: &Visit, index: usize, job: &Job, exchange: Exchange<'_>) -> Attempt {
        // The permit is held until the page has been published.
        let Exchange { started_at, total_ms, result, sent_cookies, permit: _permit, .. } = exchange;
        let result = match result {
            None => FetchResult::Interrupted,
            Some(Err(error)) => FetchResult::Error(error),
            Some(Ok(received)) => {
                let capture = PendingCapture::new(visit, index, started_at, job, sent_cookies);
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
        let (mut page, mut response, large) = if received.payload.len() <= INLINE_BYTES {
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
        if let Some(large) = large {
            // The box keeps the rare path out of every visit's future.
            page.whole_body = Some(Box::pin(large.store(&page)).await?.into());
        }
        if let Some(kind) = crate::reuse::kind_to_keep(job, &page.url, &page.lineage) {
            retry_transient(|| self.archive.keep_response(&page, kind)).await?;
        }
        let page = retry_transient(|| self.archive.offload_body(&page, MAX_MESSAGE_BYTES)).await?;
        if page.body.offloaded {
            crash_point("fetcher.parked");
        }
        let _unstored = self.request_gate.note_unstored(page.body.data.len());
        let outgoing = OutgoingPage::new(&page, self.spool.as_ref())?;
        retry_transient(|| self.bus.publish_page(&outgoing)).await?;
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

    pub async fn report_failure(&self, visit: &Visit, what: &str, error: &PermanentError) {
        // `report` names the job itself. Within the visit's span, its line of JSON would have that key twice.
        let span = tracing::error_span!(parent: None, "visit", domain = visit.domain, lease = visit.lease.0);
        self.failures.report(Some(&visit.job), what, error).instrument(span).await;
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
