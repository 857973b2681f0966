//! How long a whole domain must rest because of one URL. The domain's delay holds anyway, if that is longer.

use std::time::Duration;

use seine_frontier::Disposition;
use seine_model::message::{FetchResult, Permission};

use super::retry_after;
use super::url_context::UrlContext;

/// Keeps a domain whose URLs were deferred or broken off from being leased again at once.
pub const SHORT_REST: Duration = Duration::from_millis(200);

/// `visit_made_requests` says whether any URL of the visit was requested.
pub fn after(url: &UrlContext, disposition: &Disposition, visit_made_requests: bool) -> Duration {
    let Some(attempt) = url.attempt else {
        // Without a rest, a visit that could request nothing would be offered again and again in a busy loop.
        if !visit_made_requests && url.target.permission == Permission::Deferred {
            return SHORT_REST;
        }
        return Duration::ZERO;
    };
    if matches!(attempt.result, FetchResult::Interrupted) {
        return SHORT_REST;
    }
    // A site that says it is busy means all of its URLs, so they all wait as long as this one's retry does.
    if let Disposition::Retry { after, .. } = disposition
        && retry_after::busy_response(attempt).is_some()
    {
        return *after;
    }
    // No rest is set here: the domain is blocked until the Retry-After time, and an operator can unblock it.
    if retry_after::set_aside(attempt, url.settings).is_some() {
        return Duration::ZERO;
    }
    // Even when this URL has no retries left, its Retry-After holds for the others.
    retry_after::requested_wait(attempt).unwrap_or_default()
}
