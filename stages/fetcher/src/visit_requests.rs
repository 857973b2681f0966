//! The requests of one visit, each at the domain's pace and within the visit's lease.

use std::net::IpAddr;
use std::time::Duration;

use jiff::Timestamp;
use seine_model::job::Job;
use seine_model::message::{Target, Visit};
use seine_model::row::{Cause, FetchError, Reason, Request, Truncation};
use seine_model::url::{CookieChanges, CookieJar, Kind};
use seine_rules::address_pace::AddressPace;
use seine_rules::link_checks;
use tokio::time::{Instant, sleep_until, timeout};

use crate::address_turns::{Answer, Turn, Wanted};
use crate::overrides::Overrides;

use crate::body_budget::BodyPermit;
use crate::http_client::{Failure, KeptClient, Received};
use crate::lease_renewer::Lease;
use crate::request::Verb;
use crate::reuse;
use crate::visit_cookies::VisitCookies;
use crate::visit_runner::VisitRunner;

/// From this delay on, a connection is idle for longer than a visit lasts.
const LONG_DELAY_MS: u64 = 5000;
/// A name server that takes longer is mostly down, and the request would wait for it a second time.
const LOOKUP_PATIENCE: Duration = Duration::from_secs(2);
const LATER_STAGES_PATIENCE: Duration = Duration::from_secs(10);

pub struct VisitRequests<'a> {
    runner: &'a VisitRunner,
    pub visit: &'a Visit,
    pub job: &'a Job,
    lease: &'a Lease,
    client: KeptClient<'a>,
    /// When the domain may next be asked.
    pub next_start: Instant,
    pub cookies: VisitCookies<'a>,
    /// If the address has turned the visit away, how long its domain is to wait.
    pub address_wait: Duration,
    /// The origin that was asked last, and the address by which it is paced.
    paced_origin: Option<(String, Option<IpAddr>)>,
    /// What looking that address up has taken, until a request has opened a connection to it.
    lookup_time: Duration,
    /// Those that are no target's attempt.
    side_requests: Vec<Request>,
}

/// One request that is over, and whose response is not yet published.
pub struct Exchange<'a> {
    pub started_at: Timestamp,
    pub total_ms: u64,
    /// `None` if it was interrupted: we broke it off, or it failed by our own fault.
    pub result: Option<Result<Received, FetchError>>,
    pub is_worth_a_second_request: bool,
    pub sent_cookies: String,
    /// The memory of its body. A visit that waited for more while it holds some could wait for ever.
    pub permit: Option<BodyPermit<'a>>,
}

impl Exchange<'_> {
    /// For a target that has got no request of its own.
    pub fn without_request(result: Option<Result<Received, FetchError>>) -> Self {
        Self {
            started_at: Timestamp::now(),
            total_ms: 0,
            result,
            is_worth_a_second_request: false,
            sent_cookies: String::new(),
            permit: None,
        }
    }

    pub fn received(&self) -> Option<&Received> {
        self.result.as_ref()?.as_ref().ok()
    }
}

impl<'a> VisitRequests<'a> {
    pub fn new(runner: &'a VisitRunner, visit: &'a Visit, job: &'a Job, lease: &'a Lease, jar: CookieJar) -> Self {
        Self {
            runner,
            visit,
            job,
            lease,
            client: KeptClient::default(),
            next_start: Instant::now(),
            cookies: VisitCookies::new(jar, job),
            side_requests: Vec::new(),
            address_wait: Duration::ZERO,
            paced_origin: None,
            lookup_time: Duration::ZERO,
        }
    }

    /// Makes all the requests that one attempt at the target takes. `None` if the lease or an outage allows none.
    pub async fn fetch(&mut self, target: &Target) -> Option<Exchange<'a>> {
        tracing::debug!(url = target.url, attempt = target.attempts + 1, "the URL is requested");
        if let Some(kind) = reuse::kind_to_reuse(self.job, target)
            && let Some(received) = reuse::earlier_response(&self.runner.archive, self.job, &target.url, kind).await
        {
            let permit = self.wait_for_turn().await?;
            // It keeps its place in the domain's pace, so that the rows show no gap below the delay.
            self.next_start = Instant::now() + Duration::from_millis(self.visit.delay_ms);
            return Some(Exchange { permit: Some(permit), ..Exchange::without_request(Some(Ok(received))) });
        }
        if target.lineage.kind != Kind::Link && !self.job.options.has_credentials() {
            return self.send(target, Verb::Get).await;
        }
        let side_requests_before = self.side_requests.len();
        // The box keeps the rare path out of every visit's future.
        let exchange = Box::pin(self.fetch_in_session(target)).await;
        // The site has had requests, so its delay must be counted from here.
        exchange.or_else(|| (self.side_requests.len() > side_requests_before).then(|| Exchange::without_request(None)))
    }

    /// The target's own request. A link that is only checked is asked for by HEAD, and by GET if that is refused.
    pub async fn get_or_check(&mut self, target: &Target) -> Option<Exchange<'a>> {
        if target.lineage.kind == Kind::Link && target.attempts == 0 {
            let exchange = self.send(target, Verb::Head).await?;
            let is_refused = match &exchange.result {
                Some(Ok(received)) => link_checks::needs_get(received.status),
                Some(Err(error)) => error.cause == Cause::Connection,
                None => false,
            };
            if !is_refused {
                return Some(exchange);
            }
            self.note_side_request(target, &exchange);
        }
        self.send(target, Verb::Get).await
    }

    /// One request. `None` if the lease or an outage does not allow it.
    pub async fn send(&mut self, target: &Target, verb: Verb<'_>) -> Option<Exchange<'a>> {
        let runner = self.runner;
        let mut permit = self.wait_for_turn().await?;
        // The box keeps the future of a visit without a delay small.
        let turn =
            if self.visit.address_rate > 0 { Box::pin(self.wait_for_address(target)).await? } else { Turn::default() };
        let sent_cookies = self.cookies.header_for(target);
        let started_at = Timestamp::now();
        let started = Instant::now();
        let lag_before = runner.lag.total();
        let result = tokio::select! {
            biased;
            result = runner.http.send(&mut self.client, &mut permit, target, self.job, verb, &sent_cookies) => {
                Some(result)
            }
            () = self.lease.revoked() => None,
        };
        let elapsed = started.elapsed();
        let is_worth_a_second_request = matches!(result, Some(Err(Failure { is_worth_a_second_request: true, .. })));
        // The uploads of a job that is cancelled are cleared under its last requests, which is no failure.
        if let Some(Err(Failure { own_error: Some(error), .. })) = &result
            && self.lease.allows_a_request()
        {
            Box::pin(runner.report_failure(self.visit, &format!("cannot store {}", target.url), error)).await;
        }
        let mut result = result.map(|finished| finished.map_err(|failure| failure.error));

        if let Some(finished) = &result {
            runner.meters.count(finished);
            let was_lagging = runner.lag.total().saturating_sub(lag_before) > elapsed / 4;
            if self.is_outage(finished, started, target).await
                || is_our_fault(finished, was_lagging, runner.http.timeout())
            {
                result = None;
            }
        }
        // The delay runs from the end of the response, so the time that publishing takes is a part of it.
        self.next_start = Instant::now() + Duration::from_millis(self.visit.delay_ms);
        self.client.set_wanted_soon(self.visit.delay_ms < LONG_DELAY_MS);
        if turn.must_close {
            self.client.close();
        }
        let has_reused_connection = matches!(&result, Some(Ok(received)) if received.connection.is_none());
        if !has_reused_connection {
            runner.http.resolver.forget_paced_address(target.origin());
        }
        if let Some(Ok(received)) = &mut result {
            if let Some(connection) = &mut received.connection {
                connection.dns_ms += std::mem::take(&mut self.lookup_time).as_millis() as u32;
            }
            runner.network.note_response(&target.url, received.ip);
            self.cookies.take_from_response(&target.url, &received.headers);
        }
        let total_ms = elapsed.as_millis() as u64;
        Some(Exchange { started_at, total_ms, result, is_worth_a_second_request, sent_cookies, permit: Some(permit) })
    }

    pub fn note_side_request(&mut self, target: &Target, exchange: &Exchange) {
        self.side_requests.push(Request {
            capture: format!("{}.side.{}", self.visit.lease, self.side_requests.len()),
            // The query of a step in a login may hold a ticket.
            url: target.url.split('?').next().unwrap_or_default().to_owned(),
            kind: target.lineage.kind,
            started_at: exchange.started_at,
            total_ms: exchange.total_ms,
            delay_ms: self.visit.delay_ms,
            status: exchange.received().map(|received| received.status),
            ip: exchange.received().and_then(|received| received.ip),
            reason: exchange.result.as_ref().and_then(|result| result.as_ref().err()).map(Reason::from),
            is_probe: false,
        });
    }

    /// What the visit's report needs besides the attempts.
    pub fn finish(self) -> (Vec<Request>, CookieChanges) {
        let changes = self.cookies.changes();
        (self.side_requests, changes)
    }

    /// Waits out the delay, and then until the pipeline has room for one more page.
    async fn wait_for_turn(&mut self) -> Option<BodyPermit<'a>> {
        let Self { runner, visit, lease, next_start, .. } = *self;
        if next_start > Instant::now() {
            tokio::select! {
                () = lease.stopped() => return None,
                () = sleep_until(next_start) => {}
            }
        }
        // The visit is given back after a while, so that a replica whose network works can take its URLs.
        let is_let_through = tokio::select! {
            biased;
            is_let_through = runner.network.lets_a_request_through(&visit.domain, runner.visit_time) => is_let_through,
            () = lease.stopped() => false,
        };
        if !is_let_through {
            return None;
        }
        let waiting_for_later_stages = async {
            runner.page_lag.lock().await.take_room().await;
            runner.request_gate.pass().await;
        };
        // Here too the visit is given back, so that the URLs which it has fetched get their rows.
        tokio::select! {
            biased;
            waited = timeout(LATER_STAGES_PATIENCE, waiting_for_later_stages) => waited.ok()?,
            () = lease.stopped() => return None,
        }
        let permit = tokio::select! {
            biased;
            permit = runner.body_budget.permit() => permit,
            () = lease.stopped() => return None,
        };
        if lease.allows_a_request() { Some(permit) } else { None }
    }

    /// `None` if the visit must end, since its lease has, or since too many wait for the address.
    async fn wait_for_address(&mut self, target: &Target) -> Option<Turn> {
        let Self { runner, visit, lease, .. } = *self;
        let address = self.address_of(target).await;
        let Some((address, pace)) = address.and_then(|it| Some((it, AddressPace::of(it, visit.address_rate)?))) else {
            return lease.allows_a_request().then(Turn::default);
        };
        let delay = Duration::from_millis(visit.delay_ms);
        let wanted = Wanted { address, pace, domain: &visit.domain, origin: target.origin(), delay };
        let answer = tokio::select! {
            biased;
            answer = runner.address_turns.wait(wanted) => answer,
            () = lease.stopped() => return None,
        };
        match answer {
            Ok(Answer::Go(turn)) => return lease.allows_a_request().then_some(turn),
            Ok(Answer::ComeBackAfter(wait)) => self.address_wait = wait,
            Err(error) => {
                runner.report_failure(visit, &format!("cannot take a turn at {address}"), &error).await;
                self.address_wait = runner.visit_time;
            }
        }
        None
    }

    /// Without one, the request goes ahead and finds out for itself what is wrong with the name.
    async fn address_of(&mut self, target: &Target) -> Option<IpAddr> {
        if let Some((_, address)) = self.paced_origin.as_ref().filter(|(origin, _)| origin == target.origin()) {
            return *address;
        }
        let resolver = self.runner.http.resolver.with_fixed_address(Overrides::of(self.job, &target.url).address);
        let began = Instant::now();
        let address = timeout(LOOKUP_PATIENCE, resolver.address_for_pacing(target.origin())).await.ok().flatten();
        self.lookup_time = began.elapsed();
        self.paced_origin = Some((target.origin().to_owned(), address));
        address
    }

    async fn is_outage(&mut self, result: &Result<Received, FetchError>, started: Instant, target: &Target) -> bool {
        let Err(error) = result else { return false };
        // A page that `resolve` has led to says nothing of the name server.
        let found_on = target.lineage.source_url.as_deref().filter(|_| self.job.options.resolve.is_empty());
        // The box keeps the rare path out of every visit's future.
        Box::pin(self.runner.network.is_to_blame(error.cause, started, found_on)).await
    }
}

/// Our own trouble is not held against a site. That is a lack of files or memory, or a deadline that was missed while
/// this process was held up for more than a quarter of the request. It is also a large body that broke off after its site
/// had to wait for our archive longer than we wait for a site.
fn is_our_fault(result: &Result<Received, FetchError>, was_lagging: bool, patience: Duration) -> bool {
    match result {
        Ok(Received { large: Some(large), truncated: Some(truncation), .. }) if large.longest_wait > patience => {
            truncation.is_transient()
        }
        Ok(received) => was_lagging && matches!(received.truncated, Some(Truncation::Time | Truncation::Stall)),
        Err(error) => {
            error.cause == Cause::Overload || (was_lagging && matches!(error.cause, Cause::Timeout | Cause::Dns))
        }
    }
}
