//! What a user can ask of a job.

use std::collections::BTreeMap;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::duration::HumanDuration;
use crate::job::ScopeKind;
use crate::url::{Pattern, SITEMAP_URL_PRIORITY, Seed};
use crate::{AGENT, VERSION};

const IGNORED_BY_DEFAULT: &str = "utm_* gclid dclid gbraid wbraid fbclid msclkid yclid mc_cid mc_eid _ga _gl \
    phpsessid jsessionid aspsessionid* cfid cftoken oscsid zenid sessid sessionid session_id session sess sid";
const MAX_CONCURRENCY: u32 = 100;
const MAX_PATTERNS: usize = 1000;
/// Lua counts in doubles, which are exact below this.
const MAX_COUNT: u64 = 1 << 53;
/// Headers that politeness or the archive's format depend on.
const RESERVED_HEADERS: [&str; 6] =
    ["accept-encoding", "connection", "content-length", "host", "transfer-encoding", "user-agent"];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct JobOptions {
    /// As the user gave them. A submitted job keeps its seeds apart, since there may be millions.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub seeds: Vec<String>,
    pub scope: ScopeKind,
    #[schema(value_type = Vec<String>)]
    pub include: Vec<Pattern>,
    #[schema(value_type = Vec<String>)]
    pub exclude: Vec<Pattern>,
    pub keep_extensions: Vec<String>,
    /// Query parameters that make no difference to a page. A last `*` stands for any ending.
    pub ignore_params: Vec<String>,
    /// How many URLs that look like one trap are followed. 0 means all.
    pub trap_limit: u32,
    pub delay: HumanDuration,
    pub concurrency: u32,
    pub max_pages: Option<u64>,
    pub max_pages_per_domain: Option<u64>,
    pub max_depth: u32,
    pub max_duration: Option<HumanDuration>,
    pub min_priority: Option<f64>,
    pub sitemaps: bool,
    pub follow_links: bool,
    pub skip_hidden: bool,
    pub assets: bool,
    pub extract: Option<Extract>,
    pub warm_cache: bool,
    /// A job to recrawl against, by id or name. A submitted job has the id.
    pub since_job: Option<String>,
    pub contact: Option<String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub headers: BTreeMap<String, String>,
    pub name: Option<String>,
    pub owner: Option<String>,
    pub webhook: Option<String>,
}

/// The form of a row's `text`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase", try_from = "String")]
pub enum Extract {
    Text,
    Markdown,
}

impl FromStr for Extract {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.trim().to_ascii_lowercase().as_str() {
            "text" => Ok(Self::Text),
            "markdown" => Ok(Self::Markdown),
            _ => Err(format!("`{text}` cannot be extracted: choose text or markdown")),
        }
    }
}

impl TryFrom<String> for Extract {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl Default for JobOptions {
    fn default() -> Self {
        Self {
            seeds: Vec::new(),
            scope: ScopeKind::Domain,
            include: Vec::new(),
            exclude: Vec::new(),
            keep_extensions: Vec::new(),
            ignore_params: IGNORED_BY_DEFAULT.split(' ').map(str::to_owned).collect(),
            trap_limit: 1000,
            delay: HumanDuration::from_secs(1),
            concurrency: 1,
            max_pages: None,
            max_pages_per_domain: None,
            max_depth: 100,
            max_duration: None,
            min_priority: None,
            sitemaps: true,
            follow_links: true,
            skip_hidden: false,
            assets: false,
            extract: None,
            warm_cache: false,
            since_job: None,
            contact: None,
            headers: BTreeMap::new(),
            name: None,
            owner: None,
            webhook: None,
        }
    }
}

impl JobOptions {
    pub fn validate(&self) -> Result<(), String> {
        let require = |holds: bool, mend: &str| if holds { Ok(()) } else { Err(mend.to_owned()) };
        let is_count = |limit: Option<u64>| limit.is_none_or(|limit| (1..MAX_COUNT).contains(&limit));
        let is_line = |text: &String| !text.trim().is_empty() && text.len() <= 200 && !text.contains(char::is_control);

        require((1..=MAX_CONCURRENCY).contains(&self.concurrency), "concurrency must be from 1 to 100")?;
        require(
            self.concurrency == 1 || self.delay.millis() == 0,
            "concurrency above 1 needs --delay 0, since a delay means one request at a time",
        )?;
        require(is_count(self.max_pages), "max_pages must be at least 1: leave it out for no limit")?;
        require(is_count(self.max_pages_per_domain), "max_pages_per_domain must be at least 1, or left out")?;
        require(self.max_duration != Some(HumanDuration::default()), "max_duration must be above 0, or left out")?;
        require(self.min_priority.is_none_or(|least| (0.0..=1.0).contains(&least)), "min_priority must be 0 to 1")?;
        require(
            self.scope != ScopeKind::Any || self.contact.is_some(),
            "scope `any` reaches other people's sites: give --contact with an e-mail address or URL",
        )?;
        require(
            self.contact.iter().all(|it| is_line(it) && it.is_ascii() && it.contains(['@', '.'])),
            "contact must be an e-mail address or a URL, in at most 200 ASCII characters",
        )?;
        require(self.name.iter().all(is_line), "name must be one line of at most 200 characters")?;
        require(self.owner.iter().all(is_line), "owner must be one line of at most 200 characters")?;
        require(
            self.webhook.iter().all(|url| Seed::parse(url).is_ok_and(|seed| !seed.bare)),
            "webhook must be an http:// or https:// URL, without a password",
        )?;
        require(
            self.ignore_params.len() <= MAX_PATTERNS
                && self.ignore_params.iter().all(|name| !name.trim_end_matches('*').contains(['*', '=', '&', '?'])),
            "ignore_params takes at most 1000 names, such as `sort` or `utm_*`, with a `*` only at the end",
        )?;
        for (name, patterns) in [("include", &self.include), ("exclude", &self.exclude)] {
            require(patterns.len() <= MAX_PATTERNS, &format!("{name} can have at most {MAX_PATTERNS} patterns"))?;
            patterns.iter().try_for_each(|it| it.check().map(drop)).map_err(|cause| format!("{name}: {cause}"))?;
        }
        self.headers.iter().try_for_each(|(name, value)| validate_header(name, value))
    }

    pub fn user_agent(&self) -> String {
        match &self.contact {
            Some(contact) => format!("{AGENT}/{VERSION} (+{contact})"),
            None => format!("{AGENT}/{VERSION}"),
        }
    }

    /// False also where the job's limits would drop all that a sitemap lists.
    pub fn wants_sitemaps(&self) -> bool {
        self.sitemaps && self.max_depth > 0 && self.min_priority.is_none_or(|least| least <= SITEMAP_URL_PRIORITY)
    }

    /// Whose quota the job uses: its owner in lower case, or nobody's, which is empty.
    pub fn account(&self) -> String {
        self.owner.as_deref().unwrap_or_default().trim().to_lowercase()
    }

    /// Headers aside.
    pub fn is_same_as(&self, other: &Self) -> bool {
        self.public() == other.public()
    }

    /// The options as they may be shown, logged and archived.
    pub fn public(&self) -> Self {
        Self { headers: BTreeMap::new(), ..self.clone() }
    }
}

/// The value may be a secret, so no message quotes it.
fn validate_header(name: &str, value: &str) -> Result<(), String> {
    let parsed = http::HeaderName::try_from(name).map_err(|_| "a header's name is not valid: write `Name: value`")?;
    if RESERVED_HEADERS.contains(&parsed.as_str()) {
        return Err(format!("the header `{name}` is set by Seine and cannot be changed"));
    }
    http::HeaderValue::try_from(value).map_err(|_| format!("the header `{name}` has a control character"))?;
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_the_option_that_is_wrong() {
        let default = JobOptions::default;
        let header =
            |name: &str, value: &str| JobOptions { headers: [(name.into(), value.into())].into(), ..default() };
        assert_eq!(default().validate(), Ok(()));
        for (options, named) in [
            (JobOptions { concurrency: 4, ..default() }, "--delay 0"),
            (JobOptions { concurrency: 101, delay: HumanDuration::default(), ..default() }, "1 to 100"),
            (JobOptions { max_pages: Some(0), ..default() }, "max_pages"),
            (JobOptions { scope: ScopeKind::Any, ..default() }, "--contact"),
            (JobOptions { contact: Some("a@b\r\nX: y".into()), ..default() }, "contact"),
            (header("User-Agent", "other"), "User-Agent"),
            (header("X-Key", "a\nb"), "X-Key"),
        ] {
            assert!(options.validate().unwrap_err().contains(named), "{named}");
        }
    }
}
