//! What the archive is told of one URL: its verdict, or else a record of the request that was made for it.

use seine_model::message::{Attempt, FetchResult, MAX_ROBOTS_BYTES, Response};
use seine_model::row::{Cause, Probe, Reason, ReasonCode, Request, Truncation, Verdict};

use super::retry_after;
use super::url_context::{FinalResult, UrlContext, cache_status, outcome};

/// The verdict on a URL that has ended. `None` if it is to make no row.
pub fn for_row(url: &UrlContext, result: FinalResult) -> Option<Verdict> {
    let target = url.target;
    // A redirect revisit is not counted, since its URL has been. If it got a response, that becomes the URL's row in
    // place of the redirect.
    let replaces_a_row = target.lineage.is_redirect_revisit() && result.is_ok();
    if !url.is_counted && !replaces_a_row {
        return None;
    }
    Some(Verdict {
        capture: url.capture(),
        url: target.url.clone(),
        lineage: target.lineage.for_the_archive(),
        outcome: outcome(result),
        reason: reason(url, result),
        attempts: target.attempts + u32::from(url.attempt.is_some()),
        fetched_at: url.attempt.map(|attempt| attempt.started_at),
        total_ms: url.attempt.map(|attempt| attempt.total_ms),
        response: result.ok().map(|response| response.facts.clone()),
        cache_status: cache_status(result),
        delay_ms: url.visit.delay_ms,
        opt_outs: target.opt_outs.clone(),
    })
}

/// A row has one reason at most, and the gravest comes first here.
fn reason(url: &UrlContext, result: FinalResult) -> Option<Reason> {
    let response = match result {
        Ok(response) => response,
        Err(error) => return Some(Reason::from(error)),
    };
    if let Some(wall) = response.wall {
        return Some(Reason::new(Cause::BotWall, format!("{wall} answered, and not the site")));
    }
    if let Some(attempt) = url.attempt
        && let Some(set_aside) = retry_after::set_aside(attempt, url.settings)
    {
        return Some(Reason::from(&set_aside.error));
    }
    if is_overlong_robots_txt(response) {
        return Some(Reason::new(ReasonCode::RobotsLimit, "only the rules in the first 500 KiB hold"));
    }
    response.facts.truncated.map(Truncation::reason)
}

fn is_overlong_robots_txt(response: &Response) -> bool {
    let text = response.robots.as_ref().and_then(|robots| robots.text.as_ref());
    response.facts.status < 300 && text.is_some_and(|text| text.len() >= MAX_ROBOTS_BYTES)
}

/// What a cache probe has measured. `None` if it got no response.
pub fn probe_record(url: &UrlContext, first_capture: &str, result: FinalResult) -> Option<Probe> {
    let attempt = url.attempt?;
    if result.is_err() {
        return None;
    }
    Some(Probe {
        capture: first_capture.to_owned(),
        started_at: attempt.started_at,
        total_ms: attempt.total_ms,
        cache_status: cache_status(result),
    })
}

/// The record of a request that has no verdict, such as one that will be retried.
pub fn request_record(url: &UrlContext, attempt: &Attempt) -> Request {
    let facts = match &attempt.result {
        FetchResult::Response(response) => Some(&response.facts),
        FetchResult::Error(_) | FetchResult::Interrupted => None,
    };
    let reason = match &attempt.result {
        FetchResult::Response(response) => response.facts.truncated.map(Truncation::reason),
        FetchResult::Error(error) => Some(Reason::from(error)),
        FetchResult::Interrupted => Some(Reason::new(ReasonCode::Interrupted, "Seine broke the request off")),
    };
    Request {
        capture: url.capture(),
        url: url.target.url.clone(),
        kind: url.target.lineage.kind,
        started_at: attempt.started_at,
        total_ms: attempt.total_ms,
        delay_ms: url.visit.delay_ms,
        status: facts.map(|facts| facts.status),
        ip: facts.and_then(|facts| facts.ip),
        reason,
        is_probe: url.target.probes.is_some(),
    }
}

pub fn log(verdict: &Verdict) {
    tracing::debug!(
        url = verdict.url,
        capture = verdict.capture,
        outcome = %verdict.outcome,
        status = verdict.response.as_ref().map(|facts| facts.status),
        reason = verdict.reason.as_ref().map(tracing::field::display),
        attempts = verdict.attempts,
        "the URL has its verdict"
    );
}
