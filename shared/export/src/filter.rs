//! Choosing rows by outcome, status, kind and URL.

use std::ops::RangeInclusive;

use seine_model::row::{Outcome, Row};
use seine_model::url::{Kind, Pattern, Url};
use serde::de::{DeserializeOwned, IntoDeserializer, value};
use serde::{Deserialize, Serialize};
use utoipa::IntoParams;

/// As a user writes it.
#[derive(Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Filter {
    /// `fetched`, `failed` or `refused`, or several with commas between them.
    pub outcome: Option<String>,
    /// Such as `200`, `4xx` or `404,5xx`.
    pub status: Option<String>,
    /// `page`, `asset`, `sitemap`, `robots` or `link`, or several with commas between them.
    pub kind: Option<String>,
    /// A URL, in which `*` stands for anything; a glob on the path and query; or `re:` and a regex on the URL.
    pub url: Option<String>,
    /// For an export: also the rows of the jobs that this one continues. A retry's are always included.
    pub merged: Option<bool>,
}

/// A parsed [`Filter`]. An empty list lets every row through.
pub struct Selection {
    outcomes: Vec<Outcome>,
    statuses: Vec<RangeInclusive<u16>>,
    kinds: Vec<Kind>,
    url: Option<Pattern>,
    pub(crate) is_merged: bool,
}

impl Filter {
    pub fn parse(&self) -> Result<Selection, String> {
        Ok(Selection {
            outcomes: parse_list("outcome", self.outcome.as_deref(), parse_variant)?,
            statuses: parse_list("status", self.status.as_deref(), parse_statuses)?,
            kinds: parse_list("kind", self.kind.as_deref(), parse_variant)?,
            url: self.url.as_deref().map(Pattern::of_url_or_pattern).transpose()?,
            is_merged: self.merged.unwrap_or(false),
        })
    }
}

impl Selection {
    pub fn has(&self, row: &Row) -> bool {
        self.admits(row.outcome, row.status, row.kind, &row.url)
    }

    pub fn admits(&self, outcome: Outcome, status: Option<u16>, kind: Kind, url: &str) -> bool {
        let has_status = |status| self.statuses.iter().any(|range| range.contains(&status));
        (self.outcomes.is_empty() || self.outcomes.contains(&outcome))
            && (self.statuses.is_empty() || status.is_some_and(has_status))
            && (self.kinds.is_empty() || self.kinds.contains(&kind))
            && self.url.as_ref().is_none_or(|pattern| Url::parse(url).is_ok_and(|url| pattern.matches(&url)))
    }
}

fn parse_list<T>(name: &str, written: Option<&str>, parse: fn(&str) -> Result<T, String>) -> Result<Vec<T>, String> {
    let items = written.into_iter().flat_map(|parse_list| parse_list.split(','));
    items.map(|item| parse(&item.trim().to_ascii_lowercase()).map_err(|why| format!("`{name}`: {why}"))).collect()
}

fn parse_variant<T: DeserializeOwned>(name: &str) -> Result<T, String> {
    T::deserialize(name.into_deserializer())
        .map_err(|error: value::Error| error.to_string().replace("variant", "value"))
}

fn parse_statuses(written: &str) -> Result<RangeInclusive<u16>, String> {
    match (written.strip_suffix("xx").map(str::parse::<u16>), written.parse()) {
        (Some(Ok(class @ 1..10)), _) => Ok(class * 100..=class * 100 + 99),
        (_, Ok(status @ 100..1000)) => Ok(status..=status),
        _ => Err(format!("`{written}` is neither a status such as 404 nor a class such as 4xx")),
    }
}
