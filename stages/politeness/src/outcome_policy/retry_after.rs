//! How long a busy site asks us to wait, and whether that is longer than we honour.

use std::time::{Duration, SystemTime};

use seine_model::duration::HumanDuration;
use seine_model::message::{Attempt, FetchResult, Response};
use seine_model::row::{Cause, FetchError};

use crate::PolitenessSettings;

/// No wait is longer than this, whatever a site or the settings ask for.
pub const LONGEST_WAIT: Duration = Duration::from_secs(7 * 24 * 3600);

/// A site has asked for a wait beyond `max_retry_after`. Its URLs are refused for that long, so no job hangs.
pub struct SetAside {
    pub wait: HumanDuration,
    pub error: FetchError,
}

/// The response, if it is a 429 or a 503 from the site itself and not from a bot wall.
pub fn busy_response(attempt: &Attempt) -> Option<&Response> {
    match &attempt.result {
        FetchResult::Response(response) if response.facts.is_busy() && response.wall.is_none() => Some(response),
        _ => None,
    }
}

/// RFC 9110, 10.2.3: `Retry-After` is seconds, or a date. Any other value, and a date in the past, ask for no wait.
pub fn requested_wait(attempt: &Attempt) -> Option<Duration> {
    let value = busy_response(attempt)?.retry_after.as_deref()?.trim();
    let wait = match value.parse::<f64>() {
        Ok(seconds) if seconds >= 0.0 => Duration::try_from_secs_f64(seconds).unwrap_or(LONGEST_WAIT),
        _ => {
            // A date is counted from the request and not from now, so that a report always gives the same wait.
            let date = httpdate::parse_http_date(value).ok()?;
            let requested_at = SystemTime::try_from(attempt.started_at).ok()?;
            date.duration_since(requested_at).ok()?
        }
    };
    Some(wait.min(LONGEST_WAIT))
}

pub fn set_aside(attempt: &Attempt, settings: &PolitenessSettings) -> Option<SetAside> {
    let wait = HumanDuration::from_secs(requested_wait(attempt)?.as_secs());
    let limit = settings.max_retry_after;
    if wait <= limit {
        return None;
    }
    let detail = format!("Retry-After asks for a wait of {wait}, and the limit is {limit}");
    Some(SetAside { wait, error: FetchError::new(Cause::SetAside, detail) })
}
