//! Choosing rows: by what happened to their URLs, by their text, and by what their sites allow.

use std::ops::RangeInclusive;

use seine_model::row::{Outcome, Row, Use};
use seine_model::url::{Kind, Pattern, Url};
use serde::de::{DeserializeOwned, IntoDeserializer, value};
use serde::{Deserialize, Serialize};
use utoipa::IntoParams;

use crate::Likeness;

/// As a user writes it.
#[derive(Clone, Default, Serialize, Deserialize, IntoParams)]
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
    /// Such as `de` or `de,fr`. It is the `detected_language`, or else the one that the page declares.
    pub language: Option<String>,
    /// Only pages with at least so many words of text.
    pub min_words: Option<u32>,
    /// Only pages with content that do not say `noindex`, and that name no other URL as canonical.
    pub indexable: Option<bool>,
    /// Leave out the rows whose sites opt out of this use: `ai-train`, `ai-input` or `search`, or several.
    pub respect: Option<String>,
    /// For an export: of the rows whose text is the same, or nearly the same, only the best.
    #[param(inline)]
    pub unique: Option<Likeness>,
}

/// A parsed [`Filter`]. An empty list lets every row through.
pub struct Selection {
    outcomes: Vec<Outcome>,
    statuses: Vec<RangeInclusive<u16>>,
    kinds: Vec<Kind>,
    url: Option<Pattern>,
    pub(crate) is_merged: bool,
    languages: Vec<String>,
    min_words: u32,
    is_only_indexable: bool,
    respected: Vec<Use>,
    pub(crate) unique: Option<Likeness>,
}

impl Filter {
    pub fn parse(&self) -> Result<Selection, String> {
        Ok(Selection {
            outcomes: parse_list("outcome", self.outcome.as_deref(), parse_variant)?,
            statuses: parse_list("status", self.status.as_deref(), parse_statuses)?,
            kinds: parse_list("kind", self.kind.as_deref(), parse_variant)?,
            url: self.url.as_deref().map(Pattern::of_url_or_pattern).transpose()?,
            is_merged: self.merged.unwrap_or(false),
            languages: parse_list("language", self.language.as_deref(), parse_language)?,
            min_words: self.min_words.unwrap_or(0),
            is_only_indexable: self.indexable.unwrap_or(false),
            respected: parse_list("respect", self.respect.as_deref(), parse_variant)?,
            unique: self.unique,
        })
    }
}

impl Selection {
    pub fn has(&self, row: &Row) -> bool {
        let is_opted_out = |intended: &Use| row.opt_outs.iter().any(|opt_out| opt_out.forbids(*intended));
        self.admits(row.outcome, row.status, row.kind, &row.url)
            && self.has_language_of(row)
            && row.words.unwrap_or(0) >= self.min_words
            && (!self.is_only_indexable || row.is_indexable())
            && !self.respected.iter().any(is_opted_out)
    }

    fn has_language_of(&self, row: &Row) -> bool {
        let language = row.detected_language.as_deref().or(row.language.as_deref()).map(primary_tag);
        let is_wanted = |wanted: &String| language.is_some_and(|language| language.eq_ignore_ascii_case(wanted));
        self.languages.is_empty() || self.languages.iter().any(is_wanted)
    }

    /// It looks only at these fields, and not at a row's text or opt-outs.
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

/// `pt-BR` gives `pt`.
fn primary_tag(language: &str) -> &str {
    language.split(['-', '_']).next().unwrap_or_default()
}

fn parse_language(written: &str) -> Result<String, String> {
    let code = primary_tag(written);
    if code.len() != 2 || !code.bytes().all(|letter| letter.is_ascii_lowercase()) {
        return Err(format!("`{written}` is no language's code of two letters, such as de"));
    }
    Ok(code.to_owned())
}

fn parse_statuses(written: &str) -> Result<RangeInclusive<u16>, String> {
    match (written.strip_suffix("xx").map(str::parse::<u16>), written.parse()) {
        (Some(Ok(class @ 1..10)), _) => Ok(class * 100..=class * 100 + 99),
        (_, Ok(status @ 100..1000)) => Ok(status..=status),
        _ => Err(format!("`{written}` is neither a status such as 404 nor a class such as 4xx")),
    }
}
