//! After a visit: what becomes of each URL, and of the domain.

use std::time::Duration;

use seine_frontier::{Disposition, RobotsHop, Settlement, UrlResult};
use seine_model::message::{
    Attempt, FetchResult, LinkGroup, MAX_ROBOTS_BYTES, Permission, Response, Target, Visit, VisitReport,
};
use seine_model::row::{Cause, FetchError, Outcome, Probe, Reason, ReasonCode, Request, Truncation, Verdict};
use seine_model::url::{self, Kind, Lineage};

use crate::robots_answer::Learned;
use crate::{PolitenessSettings, retry, signs};

/// RFC 9309, 2.3.1.2.
const MAX_ROBOTS_HOPS: u8 = 5;
/// Keeps a domain whose URLs were withheld or broken off from being leased again at once.
const SHORT_REST: Duration = Duration::from_millis(200);

pub struct Judgement {
    pub settlement: Settlement,
    /// With the index of their target.
    pub verdicts: Vec<(usize, Verdict)>,
    pub probes: Vec<Probe>,
    /// Every request of the visit, with a verdict or not.
    pub requests: Vec<Request>,
    pub policies: Vec<Learned>,
    pub robots_hop: Option<RobotsHop>,
    /// Bare domains to try over HTTP.
    pub fallbacks: Vec<LinkGroup>,
    /// What robots.txt forbids.
    pub forbidden: Vec<(String, Lineage)>,
    /// Pages that were requested for the first time.
    pub pages_used: usize,
    /// Until the domain may be asked again.
    pub rest: Duration,
}

/// One URL of a visit.
#[derive(Clone, Copy)]
struct Case<'a> {
    visit: &'a Visit,
    index: usize,
    target: &'a Target,
    attempt: Option<&'a Attempt>,
    settings: &'a PolitenessSettings,
}

/// Which URLs get a verdict depends on the report alone, so a second delivery gives the same ones.
pub fn judge(report: &VisitReport, settings: &PolitenessSettings, mut jitter: impl FnMut() -> f64) -> Judgement {
    let VisitReport { visit, attempts, .. } = report;
    let mut judgement = Judgement::new(report, settings);
    for (index, target) in visit.targets.iter().enumerate() {
        let attempt = attempts.iter().find(|attempt| attempt.index == index);
        let mut end = |result| judgement.end(Case { visit, index, target, attempt, settings }, result);
        let fate = match (attempt, &target.permission) {
            (None, Permission::Denied(problem)) => end(Err(problem)),
            (None, _) => Disposition::Back,
            (Some(attempt), _) => match (&attempt.result, retry::retry_after(target, attempt, settings, jitter())) {
                (FetchResult::Interrupted, _) => Disposition::Retry { after: SHORT_REST, spent: false },
                (_, Some(after)) => Disposition::Retry { after, spent: true },
                (FetchResult::Response(response), None) => end(Ok(response)),
                (FetchResult::Error(problem), None) => end(Err(problem)),
            },
        };
        let rest = match (attempt, &fate) {
            // A busy site means all its URLs.
            (Some(attempt), Disposition::Retry { after, .. }) if retry::busy_response(attempt).is_some() => *after,
            (Some(Attempt { result: FetchResult::Interrupted, .. }), _) => SHORT_REST,
            // The block does that waiting, and can be lifted.
            (Some(attempt), _) if signs::set_aside(attempt, settings).is_some() => Duration::ZERO,
            (Some(attempt), _) => retry::asked_wait(attempt).unwrap_or_default(),
            (None, _) if attempts.is_empty() && target.permission == Permission::Deferred => SHORT_REST,
            (None, _) => Duration::ZERO,
        };
        judgement.rest = judgement.rest.max(rest);
        let settlement = &mut judgement.settlement;
        settlement.hold_ms = settlement.hold_ms.max(rest.as_millis() as u64);
        settlement.results.push(UrlResult { disposition: fate, requested: attempt.is_some() });
        judgement.pages_used += usize::from(attempt.is_some() && target.needs_budget());
    }
    judgement
}

impl Judgement {
    fn new(report: &VisitReport, settings: &PolitenessSettings) -> Self {
        let (VisitReport { visit, attempts, .. }, signs) = (report, signs::read(report, settings));
        let blocks = signs.block.iter().map(|block| &block.error).chain(&visit.blocked);
        let wall = blocks.filter(|problem| problem.cause == Cause::BotWall).map(|it| it.detail.clone()).next();
        let settlement = Settlement {
            lease: visit.lease.clone(),
            results: Vec::new(),
            touched: !attempts.is_empty(),
            hold_ms: 0,
            pace_ms: attempts.iter().map(|attempt| attempt.total_ms).sum::<u64>() / attempts.len().max(1) as u64,
            signals: signs,
            reached: 0,
            seed_error: None,
            bot_wall: wall,
        };
        Self {
            settlement,
            verdicts: Vec::new(),
            probes: Vec::new(),
            requests: attempts.iter().filter_map(|attempt| request(visit, attempt)).collect(),
            policies: Vec::new(),
            robots_hop: None,
            fallbacks: Vec::new(),
            forbidden: Vec::new(),
            pages_used: 0,
            rest: Duration::from_millis(visit.delay_ms),
        }
    }

    fn end(&mut self, case: Case, result: Result<&Response, &FetchError>) -> Disposition {
        let Case { visit, index, target, attempt, settings } = case;
        let outcome = result.map_or_else(|problem| problem.cause.outcome(), |_| Outcome::Fetched);
        let cache_status = result.ok().filter(|response| response.wall.is_none()).and_then(|it| it.cache_status);
        if let Some(capture) = &target.probes {
            self.probes.extend(attempt.filter(|_| result.is_ok()).map(|&Attempt { started_at, total_ms, .. }| Probe {
                capture: capture.clone(),
                started_at,
                total_ms,
                cache_status,
            }));
            return Disposition::Done(outcome);
        }

        let capture = visit.lease.capture(index);
        match (&target.robots_for, result) {
            (Some(origin), _) => self.end_robots(case, origin, result),
            (_, Err(problem)) if target.lineage.is_seed() => self.end_failed_seed(target, &capture, problem),
            (_, Err(FetchError { cause: Cause::Robots, .. })) => {
                self.forbidden.push((target.url.clone(), target.lineage.clone()));
            }
            (_, Ok(Response { wall: None, facts, .. })) if target.lineage.kind == Kind::Page => {
                self.settlement.reached += u32::from(!facts.is_redirect());
            }
            _ => {}
        }
        let reason = match result {
            Err(problem) => Some(problem.into()),
            Ok(Response { wall: Some(wall), .. }) => {
                Some(Reason::new(Cause::BotWall, format!("{wall} answered, and not the site")))
            }
            Ok(response) => match attempt.and_then(|attempt| signs::set_aside(attempt, settings)) {
                Some((_, problem)) => Some(Reason::from(&problem)),
                None => cut(response),
            },
        };
        let verdict = Verdict {
            capture: capture.clone(),
            url: target.url.clone(),
            lineage: target.lineage.for_the_archive(),
            outcome,
            reason,
            attempts: target.attempts + u32::from(attempt.is_some()),
            fetched_at: attempt.map(|attempt| attempt.started_at),
            total_ms: attempt.map(|attempt| attempt.total_ms),
            response: result.ok().map(|response| response.facts.clone()),
            cache_status,
            delay_ms: visit.delay_ms,
        };
        self.verdicts.push((index, verdict));
        let is_cold =
            cache_status.is_some_and(|status| status.was_cold()) && result.is_ok_and(|it| it.facts.status < 400);
        if visit.warm_cache && is_cold && target.lineage.kind == Kind::Page && !target.lineage.is_redirect_revisit() {
            Disposition::Probe(capture)
        } else {
            Disposition::Done(outcome)
        }
    }

    fn end_failed_seed(&mut self, target: &Target, capture: &str, problem: &FetchError) {
        self.settlement.seed_error = Some(format!("{}: {problem}", target.url));
        let may_differ =
            problem.cause.outcome() == Outcome::Failed && !matches!(problem.cause, Cause::NoSuchHost | Cause::Dns);
        if target.lineage.try_http
            && may_differ
            && let Some(url) = url::parse(&target.url.replacen("https:", "http:", 1))
        {
            let lineage = Lineage { try_http: false, ..target.lineage.clone() };
            self.fallbacks.push(LinkGroup::new(capture.to_owned(), lineage, vec![url.into()]));
        }
    }

    fn end_robots(&mut self, case: Case, origin: &str, result: Result<&Response, &FetchError>) {
        let Case { visit, index, target, settings, .. } = case;
        let next = result.ok().and_then(|response| response.robots.as_ref()?.redirect_to.as_deref());
        if let Some(url) = next.and_then(url::parse).filter(|_| target.lineage.hops < MAX_ROBOTS_HOPS) {
            let (capture, lineage) = (visit.lease.capture(index), target.lineage.redirect_from(&target.url));
            self.robots_hop =
                Some(RobotsHop { capture, job: visit.job.clone(), origin: origin.to_owned(), url, lineage });
            return;
        }
        let learned = Learned::new(origin, result, settings);
        // Redirects mostly end at the robots.txt of the origin that the pages redirect to as well.
        let (own_origin, path) = url::split_origin(&target.url);
        if own_origin != origin && path == "/robots.txt" && next.is_none() && learned.shared {
            self.policies.push(Learned { origin: own_origin.to_owned(), ..learned.clone() });
        }
        self.policies.push(learned);
    }
}

/// Why only a part of the response counts.
fn cut(Response { facts, robots, .. }: &Response) -> Option<Reason> {
    let text = robots.as_ref().and_then(|robots| robots.text.as_ref()).filter(|_| facts.status < 300);
    match text {
        Some(text) if text.len() >= MAX_ROBOTS_BYTES => {
            Some(Reason::new(ReasonCode::RobotsLimit, "only the rules in the first 500 KiB hold"))
        }
        _ => facts.truncated.map(Truncation::reason),
    }
}

fn request(visit: &Visit, &Attempt { index, started_at, total_ms, result: ref answer }: &Attempt) -> Option<Request> {
    let Target { url, lineage, probes, .. } = visit.targets.get(index)?;
    let (status, reason) = match answer {
        FetchResult::Response(it) => (Some(it.facts.status), it.facts.truncated.map(Truncation::reason)),
        FetchResult::Error(problem) => (None, Some(problem.into())),
        FetchResult::Interrupted => (None, Some(Reason::new(ReasonCode::Interrupted, "Seine broke the request off"))),
    };
    let (capture, url, kind, is_probe) = (visit.lease.capture(index), url.clone(), lineage.kind, probes.is_some());
    Some(Request { capture, url, kind, started_at, total_ms, delay_ms: visit.delay_ms, status, reason, is_probe })
}

#[cfg(test)]
mod tests;
