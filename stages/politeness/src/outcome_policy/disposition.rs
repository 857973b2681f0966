//! What becomes of one URL: it goes back to the queue, is retried later, or has ended.

use seine_frontier::Disposition;
use seine_model::message::FetchResult;
use seine_model::url::Kind;

use super::rest::SHORT_REST;
use super::retry;
use super::url_context::{FinalResult, UrlContext, cache_status, outcome};

pub fn decide(url: &UrlContext, jitter: f64) -> Disposition {
    if let Some(attempt) = url.attempt {
        // Seine broke the request off. That is not the site's fault, so it costs the URL no attempt. A POST may have
        // arrived all the same, and its attempt keeps it from being sent again.
        if matches!(attempt.result, FetchResult::Interrupted) {
            return Disposition::Retry { after: SHORT_REST, spent: url.target.lineage.post_body().is_some() };
        }
        let is_over = url.visit.check_links && retry::ends_a_check(url.target, attempt);
        if let Some(after) = retry::wait(url.target, attempt, url.settings, jitter).filter(|_| !is_over) {
            return Disposition::Retry { after, spent: true };
        }
        if let Some(after) = retry::wait_for_silent_host(url.visit, attempt, url.settings) {
            return Disposition::Retry { after, spent: true };
        }
    }
    // A URL has no result if it was deferred, or if the visit ended before its turn.
    let Some(result) = url.result() else { return Disposition::Back };
    if needs_cache_probe(url, result) { Disposition::Probe(url.capture()) } else { Disposition::Done(outcome(result)) }
}

/// With `warm_cache`, a page that a cache missed is requested once more, to see whether the cache has it now.
fn needs_cache_probe(url: &UrlContext, result: FinalResult) -> bool {
    let target = url.target;
    let is_first_request = target.probes.is_none() && !target.lineage.is_redirect_revisit();
    let was_cold = cache_status(result).is_some_and(|status| status.was_cold());
    let is_worth_caching =
        target.lineage.kind == Kind::Page && result.is_ok_and(|response| response.facts.status < 400);
    url.visit.warm_cache && is_first_request && was_cold && is_worth_caching
}

pub fn log(url: &UrlContext, disposition: &Disposition) {
    let url = url.target.url.as_str();
    match disposition {
        Disposition::Back => tracing::debug!(url, "the URL goes back to the queue, unrequested"),
        Disposition::Retry { after, spent } => {
            tracing::debug!(url, wait_ms = after.as_millis() as u64, attempt_spent = spent, "the URL will be retried");
        }
        Disposition::Probe(_) => tracing::debug!(url, "the URL will be requested again, to probe the cache"),
        Disposition::Done(outcome) => tracing::debug!(url, %outcome, "the URL leaves the frontier"),
    }
}
