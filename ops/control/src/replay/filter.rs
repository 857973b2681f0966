//! Which stored pages a replay is about.

use jiff::Timestamp;
use seine_model::duration::HumanDuration;
use seine_model::job::FieldError;
use seine_model::row::Row;
use seine_model::url::{self, Seed};

pub struct PageFilter {
    since: Option<Timestamp>,
    domain: Option<String>,
}

impl PageFilter {
    pub fn new(since: Option<&str>, domain: Option<&str>) -> Result<Self, FieldError> {
        Ok(Self { since: since.map(parse_since).transpose()?, domain: domain.map(parse_domain).transpose()? })
    }

    pub(super) fn matches(&self, url: &str, fetched_at: Option<Timestamp>) -> bool {
        fetched_at >= self.since && self.domain.as_deref().is_none_or(|domain| is_within(url, domain))
    }

    pub(super) fn matches_row(&self, row: &Row) -> bool {
        self.matches(&row.url, row.fetched_at)
    }
}

/// Whether the URL's host is `domain`, or lies below it.
fn is_within(url: &str, domain: &str) -> bool {
    let Some(url) = url::parse(url) else { return false };
    let subdomain = url.host_str().and_then(|host| host.strip_suffix(domain));
    subdomain.is_some_and(|subdomain| subdomain.is_empty() || subdomain.ends_with('.'))
}

fn parse_since(text: &str) -> Result<Timestamp, FieldError> {
    // A time without a zone is in UTC, and a date stands for its midnight.
    for ending in ["", "Z", "T00:00:00Z"] {
        if let Ok(time) = format!("{text}{ending}").parse() {
            return Ok(time);
        }
    }
    if let Ok(ago) = text.parse::<HumanDuration>()
        && let Ok(time) = Timestamp::from_millisecond(Timestamp::now().as_millisecond() - ago.millis() as i64)
    {
        return Ok(time);
    }
    Err(not_valid("since", "write a date, a time such as 2026-01-31T12:00:00Z, or a duration such as 2h"))
}

fn parse_domain(text: &str) -> Result<String, FieldError> {
    let seed = Seed::parse(text).map_err(|cause| not_valid("domain", &cause))?;
    Ok(seed.url.host_str().unwrap_or_default().to_owned())
}

fn not_valid(field: &str, cause: &str) -> FieldError {
    FieldError::new(field, format!("is not valid: {cause}")).with_prefix(format!("`{field}` "))
}
