//! Whether a URL is requested again, and after how long.

use std::time::Duration;

use seine_model::message::{Attempt, FetchResult, Response, Target, Visit};
use seine_model::row::{Cause, FetchError, Truncation};
use seine_model::url::Kind;

use super::retry_after::{self, LONGEST_WAIT};
use crate::PolitenessSettings;

/// A host that has fallen silent is asked about this many more times before its patience is over.
const TRIES_IN_PATIENCE: u32 = 20;
/// Somebody waits for a check of links, and a URL that fails so often is broken for a visitor too.
const RETRIES_IN_A_CHECK: u32 = 2;
/// A tab waits for the answer.
const RETRIES_FOR_A_BROWSER: u32 = 1;

/// The wait before the next attempt, or `None` if this one is the last. `jitter` is from 0 to 1.
pub fn wait(target: &Target, attempt: &Attempt, settings: &PolitenessSettings, jitter: f64) -> Option<Duration> {
    if target.attempts >= allowed_retries(target, &attempt.result, settings) {
        return None;
    }
    // The site asks for a longer wait than we honour. Its domain is blocked instead, and the URL ends here.
    if retry_after::set_aside(attempt, settings).is_some() {
        return None;
    }
    // The wait doubles with each attempt, give or take a quarter, so that URLs which failed together spread out.
    let doubled = settings.backoff.duration().saturating_mul(1 << target.attempts.min(20)).min(LONGEST_WAIT);
    let backoff = doubled.mul_f64(0.75 + jitter / 2.0);
    // The site's own Retry-After holds if it is longer.
    Some(backoff.max(retry_after::requested_wait(attempt).unwrap_or_default()))
}

/// Whether this attempt is the last in a job that checks links, whatever the settings allow.
pub fn ends_a_check(target: &Target, attempt: &Attempt) -> bool {
    let is_limited = matches!(&attempt.result, FetchResult::Response(response) if response.facts.status == 429);
    // Another site that limits us is left alone. One's own is waited for, since its pages lead to more.
    if is_limited { target.lineage.kind == Kind::Link } else { target.attempts >= RETRIES_IN_A_CHECK }
}

/// A host that has answered is asked for its robots.txt beyond the usual retries, since all its URLs depend on that.
pub fn wait_for_silent_host(visit: &Visit, attempt: &Attempt, settings: &PolitenessSettings) -> Option<Duration> {
    let has_no_response = matches!(&attempt.result, FetchResult::Error(error) if error.cause.is_transient());
    let has_patience = visit.silent_ms.is_some_and(|silent_ms| silent_ms < settings.patience.millis());
    let is_needed = !visit.targets.iter().any(Target::is_for_tdmrep);
    (has_no_response && has_patience && is_needed).then(|| settings.patience.duration() / TRIES_IN_PATIENCE)
}

fn allowed_retries(target: &Target, result: &FetchResult, settings: &PolitenessSettings) -> u32 {
    // A cache probe is only a measurement, and its page has been fetched already. A POST may change something.
    if target.probes.is_some() || target.lineage.post_body().is_some() {
        return 0;
    }
    let retries = match result {
        FetchResult::Response(response) => retries_after_response(target, response, settings),
        FetchResult::Error(error) => retries_after_error(target, error, settings),
        FetchResult::Interrupted => 0,
    };
    // Few sites have this file, and all of a site's pages wait for it.
    if target.is_for_tdmrep() {
        return retries.min(1);
    }
    let is_limited = matches!(result, FetchResult::Response(response) if response.facts.is_busy());
    match result {
        _ if target.lineage.request.is_none() || is_limited => retries,
        // Many requests of scripts are made to stay open, and each would hold its domain again.
        FetchResult::Error(error) if error.cause == Cause::Timeout => 0,
        _ => retries.min(RETRIES_FOR_A_BROWSER),
    }
}

fn retries_after_error(target: &Target, error: &FetchError, settings: &PolitenessSettings) -> u32 {
    // An unknown host or a bad certificate, for example, would be the same next time.
    if !error.cause.is_transient() {
        return 0;
    }
    // A bare domain is still to be tried over HTTP, so HTTPS gets only one more chance.
    if target.lineage.try_http {
        return settings.retries.min(1);
    }
    settings.retries
}

fn retries_after_response(target: &Target, response: &Response, settings: &PolitenessSettings) -> u32 {
    // Seine never tries to get past a bot wall.
    if response.wall.is_some() {
        return 0;
    }
    // The gate is requested once, for the first page that met it. This page may get through with the cookie from there.
    if response.sends_to_shared_gate {
        return 1;
    }
    let status = response.facts.status;
    // A whole site depends on its robots.txt, so that gets all the retries after a 429 or any server error.
    if target.lineage.kind == Kind::Robots && (status == 429 || status >= 500) {
        return settings.retries;
    }
    // A sitemap whose name we only guessed may not exist, and some sites answer that with a server error.
    if target.lineage.is_guess() && status >= 500 {
        return settings.retries.min(1);
    }
    // The site says that it is busy. Each of these retries holds up its whole domain, so they have their own limit.
    if matches!(status, 429 | 503) {
        return settings.busy_retries;
    }
    // These errors often pass, and a body that broke off may come whole next time. With 408 the server gave up waiting
    // for the request, and with 520 to 524 Cloudflare got no proper response from the site.
    if matches!(status, 408 | 500 | 502 | 504 | 520..=524)
        || response.facts.truncated.is_some_and(Truncation::is_transient)
    {
        return settings.retries;
    }
    0
}
