//! What a visit's report means for each of its URLs, and for its domain. Nothing here does I/O.
//!
//! Each URL gets a *disposition*: it goes back to the queue, is retried later, or has ended. One that has ended gets a
//! *verdict*, from which its row is made. The domain gets a *rest*, and the *host signals* that adapt its delay.

mod disposition;
mod host_signals;
mod rest;
mod retry;
mod retry_after;
mod robots_lifetime;
mod robots_result;
mod tdmrep;
mod url_context;
mod verdict;

use std::time::Duration;

use seine_frontier::{Disposition, HostSignals, JarUpdate, RobotsHop, Settlement, UrlResult, VisitFindings};
use seine_model::job::JobId;
use seine_model::message::{Attempt, FetchResult, LinkGroup, Visit, VisitReport};
use seine_model::row::{Cause, Probe, Request, Verdict};
use seine_model::url::{Kind, Lineage};
use seine_rules::{bare_domains, findings};

use self::url_context::{FinalResult, UrlContext};
use crate::PolitenessSettings;

pub use self::robots_lifetime::RobotsLifetime;
pub use self::robots_result::RobotsResult;
pub use self::tdmrep::TdmrepResult;

/// All that follows from one visit.
pub struct VisitDecision<'a> {
    pub job: &'a JobId,
    pub visit: &'a Visit,
    /// What the frontier is told when the lease ends.
    pub settlement: Settlement,
    /// How long it is until the domain may be asked again. It is at least the visit's delay.
    pub rest: Duration,
    pub verdicts: Vec<Verdict>,
    pub probes: Vec<Probe>,
    /// The requests that no verdict tells of. With the verdicts, they account for all that the site was asked.
    pub other_requests: Vec<Request>,
    pub robots_results: Vec<RobotsResult>,
    /// The requests that must come before an origin's rules are known.
    pub robots_hops: Vec<RobotsHop>,
    pub tdmrep_result: Option<TdmrepResult>,
    /// Bare domains that failed over HTTPS, to be tried over HTTP.
    pub http_fallbacks: Vec<LinkGroup>,
    /// The URLs that robots.txt forbids, other than seeds.
    pub forbidden: Vec<ForbiddenUrl>,
}

pub struct ForbiddenUrl {
    pub url: String,
    pub lineage: Lineage,
}

/// `counted` says for each URL whether the job's counts include it. `jitter` gives numbers from 0 to 1.
///
/// Jitter changes only how long a retry waits. So a report that is delivered again gives the same verdicts.
pub fn decide<'a>(
    report: &'a VisitReport,
    counted: &[bool],
    settings: &PolitenessSettings,
    mut jitter: impl FnMut() -> f64,
) -> VisitDecision<'a> {
    let mut decision = VisitDecision::new(report, settings);
    for (index, target) in report.visit.targets.iter().enumerate() {
        let mut attempts = report.attempts.iter().filter(|attempt| attempt.index == index);
        let attempt = attempts.next_back();
        let is_counted = counted.get(index) == Some(&true);
        let url = UrlContext { visit: &report.visit, index, target, attempt, is_counted, settings };
        decision.add_url(&url, jitter());
        if let Some(first_attempt) = attempts.next() {
            decision.add_first_of_two_requests(&url, first_attempt);
        }
    }
    decision
}

impl<'a> VisitDecision<'a> {
    /// Holds what follows from the visit as a whole. `add_url` adds the rest.
    fn new(report: &'a VisitReport, settings: &PolitenessSettings) -> Self {
        let visit = &report.visit;
        let signals = host_signals::read(report, settings);
        let bot_wall = wall_met(visit, &signals);
        let settlement = Settlement {
            lease: visit.lease.clone(),
            results: Vec::new(),
            touched: !report.attempts.is_empty(),
            hold_ms: report.address_wait_ms,
            pace_ms: mean_response_ms(&report.attempts),
            signals,
            reached: 0,
            seed_error: None,
            bot_wall,
            findings: VisitFindings::default(),
            retrying: None,
            cookie_changes: JarUpdate::of(&report.cookie_changes),
        };
        Self {
            job: &visit.job,
            visit,
            settlement,
            rest: Duration::from_millis(visit.delay_ms),
            verdicts: Vec::new(),
            probes: Vec::new(),
            other_requests: report.side_requests.clone(),
            robots_results: Vec::new(),
            robots_hops: Vec::new(),
            tdmrep_result: None,
            http_fallbacks: Vec::new(),
            forbidden: Vec::new(),
        }
    }

    fn add_url(&mut self, url: &UrlContext, jitter: f64) {
        let disposition = disposition::decide(url, jitter);
        disposition::log(url, &disposition);

        let mut verdict = None;
        let has_ended = matches!(disposition, Disposition::Done(_) | Disposition::Probe(_));
        if has_ended && let Some(result) = url.result() {
            verdict = self.end_url(url, result);
        }
        if let Some(verdict) = verdict {
            verdict::log(&verdict);
            self.verdicts.push(verdict);
        } else if let Some(attempt) = url.attempt {
            self.other_requests.push(verdict::request_record(url, attempt));
        }

        if let Disposition::Retry { spent: true, .. } = disposition {
            self.settlement.retrying = url.attempt.and_then(|attempt| why_retried(&url.target.url, attempt));
        }

        // The domain rests for as long as any of its URLs asks.
        let rest = rest::after(url, &disposition, self.settlement.touched);
        self.rest = self.rest.max(rest);
        self.settlement.hold_ms = self.settlement.hold_ms.max(rest.as_millis() as u64);

        let requested = url.attempt.is_some();
        self.settlement.results.push(UrlResult { disposition, requested });
    }

    /// The fetcher requests a URL twice in one visit if it needs its lenient client to read the response. The second
    /// request decides what becomes of the URL, and has been added. The first is only recorded and counted.
    fn add_first_of_two_requests(&mut self, url: &UrlContext, attempt: &Attempt) {
        let capture = url.capture();
        if let Some(verdict) = self.verdicts.last_mut()
            && verdict.capture == capture
        {
            verdict.attempts += 1;
        }
        let request = Request { capture: format!("{capture}.first"), ..verdict::request_record(url, attempt) };
        self.other_requests.push(request);
    }

    /// Notes what follows from a URL's last result. Returns its verdict, if it is to have one.
    fn end_url(&mut self, url: &UrlContext, result: FinalResult) -> Option<Verdict> {
        let target = url.target;
        // A cache probe only adds to the row of the page's first response.
        if let Some(first_capture) = &target.probes {
            if let Some(probe) = verdict::probe_record(url, first_capture, result) {
                self.probes.push(probe);
            }
            return None;
        }

        if target.is_for_tdmrep() {
            self.add_tdmrep(target, result);
            return None;
        }

        if let Some(origin) = &target.robots_for {
            match robots_result::next_hop(url, origin, result) {
                Some(hop) => self.robots_hops.push(hop),
                None => self.robots_results.extend(robots_result::results(url, origin, result)),
            }
        } else {
            match result {
                Err(error) if target.lineage.is_seed() => {
                    self.settlement.seed_error = Some(format!("{}: {error}", target.url));
                }
                Err(error) if error.cause == Cause::Robots => {
                    self.forbidden.push(ForbiddenUrl { url: target.url.clone(), lineage: target.lineage.clone() });
                }
                Ok(_) | Err(_) => {}
            }
        }
        let mut verdict = verdict::for_row(url, result)?;
        if let Some(robots) = self.robots_results.last().filter(|_| target.robots_for.is_some()) {
            verdict.reason = verdict.reason.or_else(|| robots.limit_reached());
        }
        self.http_fallbacks.extend(bare_domains::http_fallback(&verdict));
        self.count(url, &verdict);
        Some(verdict)
    }

    fn count(&mut self, url: &UrlContext, verdict: &Verdict) {
        let lineage = &url.target.lineage;
        // A job that met a bot wall ends as blocked, unless it has reached some page.
        self.settlement.reached += u32::from(findings::is_reached(verdict));
        if let Some(chain) = &lineage.chain
            && chain.is_redirect_revisit
            && lineage.kind == Kind::Page
        {
            self.settlement.findings.take_back_replaced_row(chain);
        }
        let first_hop = lineage.chain.as_ref().and_then(|chain| chain.urls().next());
        self.settlement.findings.add_verdict(verdict, first_hop, url.visit.warm_cache);
    }
}

/// Describes the bot wall that this visit met, or else the one for which its domain was already blocked.
fn wall_met(visit: &Visit, signals: &HostSignals) -> Option<String> {
    if let Some(block) = &signals.block
        && block.error.cause == Cause::BotWall
    {
        return Some(block.error.detail.clone());
    }
    match &visit.blocked {
        Some(error) if error.cause == Cause::BotWall => Some(error.detail.clone()),
        _ => None,
    }
}

fn why_retried(url: &str, attempt: &Attempt) -> Option<String> {
    let cause = match &attempt.result {
        FetchResult::Response(response) => match response.facts.truncated {
            Some(truncation) => truncation.reason().to_string(),
            None => format!("status {}", response.facts.status),
        },
        FetchResult::Error(error) => error.to_string(),
        FetchResult::Interrupted => return None,
    };
    Some(format!("{url}: {cause}"))
}

fn mean_response_ms(attempts: &[Attempt]) -> u64 {
    let total_ms: u64 = attempts.iter().map(|attempt| attempt.total_ms).sum();
    total_ms / attempts.len().max(1) as u64
}

#[cfg(test)]
mod tests;
