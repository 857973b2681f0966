//! Whether to ask again, and when.

use std::time::{Duration, SystemTime};

use seine_model::message::{Attempt, FetchResult, Response, Target};
use seine_model::row::Truncation;
use seine_model::url::Kind;

use crate::PolitenessSettings;
use crate::signs::set_aside;

const LONGEST_WAIT: Duration = Duration::from_secs(7 * 24 * 3600);

/// The wait before the next attempt, or `None` if this one is the last. `jitter` is from 0 to 1.
pub fn retry_after(target: &Target, attempt: &Attempt, settings: &PolitenessSettings, jitter: f64) -> Option<Duration> {
    if target.attempts >= retries(target, &attempt.result, settings) || set_aside(attempt, settings).is_some() {
        return None;
    }
    let doubled = settings.backoff.duration().saturating_mul(1 << target.attempts.min(20)).min(LONGEST_WAIT);
    Some(doubled.mul_f64(0.75 + jitter / 2.0).max(asked_wait(attempt).unwrap_or_default()))
}

fn retries(target: &Target, answer: &FetchResult, settings: &PolitenessSettings) -> u32 {
    match answer {
        _ if target.probes.is_some() => 0,
        // HTTP is still to be tried, so HTTPS gets only one more chance.
        FetchResult::Error(problem) if problem.cause.is_transient() && target.lineage.try_http => {
            settings.retries.min(1)
        }
        FetchResult::Error(problem) if problem.cause.is_transient() => settings.retries,
        FetchResult::Response(response) if response.wall.is_some() => 0,
        FetchResult::Response(response) => match response.facts.status {
            // A whole site depends on its robots.txt.
            429 | 500.. if target.lineage.kind == Kind::Robots => settings.retries,
            500.. if target.lineage.is_guess() => settings.retries.min(1),
            429 | 503 => settings.busy_retries,
            500 | 502 | 504 => settings.retries,
            _ if response.facts.truncated.is_some_and(Truncation::is_transient) => settings.retries,
            _ => 0,
        },
        _ => 0,
    }
}

pub fn busy_response(attempt: &Attempt) -> Option<&Response> {
    match &attempt.result {
        FetchResult::Response(response) if response.facts.is_busy() && response.wall.is_none() => Some(response),
        _ => None,
    }
}

/// RFC 9110, 10.2.3: `Retry-After` is seconds, or a date.
pub fn asked_wait(attempt: &Attempt) -> Option<Duration> {
    let value = busy_response(attempt)?.retry_after.as_deref()?.trim();
    let wait = match value.parse::<f64>() {
        Ok(seconds @ 0.0..) => Duration::try_from_secs_f64(seconds).unwrap_or(LONGEST_WAIT),
        _ => httpdate::parse_http_date(value)
            .ok()?
            .duration_since(SystemTime::try_from(attempt.started_at).ok()?)
            .ok()?,
    };
    Some(wait.min(LONGEST_WAIT))
}
