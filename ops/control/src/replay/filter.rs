//! Which stored pages a replay is about.

use jiff::Timestamp;
use seine_model::duration::HumanDuration;
use seine_model::row::Row;
use seine_model::url::{self, Seed};

use crate::{Error, Result};

pub struct Filter {
    since: Option<Timestamp>,
    domain: Option<String>,
}

impl Filter {
    pub fn new(since: Option<&str>, domain: Option<&str>) -> Result<Self> {
        let bad = |name: &'static str| move |cause| Error::BadInput(format!("`{name}` is not valid: {cause}"));
        let since = since.map(time).transpose().map_err(bad("since"))?;
        Ok(Self { since, domain: domain.map(host).transpose().map_err(bad("domain"))? })
    }

    pub fn admits(&self, url: &str, fetched_at: Option<Timestamp>) -> bool {
        let is_within = |domain: &String| {
            let rest = url::parse(url).and_then(|url| Some(url.host_str()?.strip_suffix(domain)?.to_owned()));
            rest.is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
        };
        fetched_at >= self.since && self.domain.iter().all(is_within)
    }

    pub(super) fn admits_row(&self, row: &Row) -> bool {
        self.admits(&row.url, row.fetched_at)
    }
}

fn time(text: &str) -> Result<Timestamp, String> {
    let ago = || {
        Timestamp::from_millisecond(
            Timestamp::now().as_millisecond() - text.parse::<HumanDuration>().ok()?.millis() as i64,
        )
        .ok()
    };
    let written = ["", "Z", "T00:00:00Z"].iter().find_map(|end| format!("{text}{end}").parse().ok());
    written
        .or_else(ago)
        .ok_or_else(|| "write a date, a time such as 2026-01-31T12:00:00Z, or a duration such as 2h".to_owned())
}

fn host(text: &str) -> Result<String, String> {
    Ok(Seed::parse(text)?.url.host_str().unwrap_or_default().to_owned())
}
