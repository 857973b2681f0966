//! What a user can ask of a job.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::duration::HumanDuration;
use crate::job::{Credentials, Extract, ExtractMode, FieldError, RenderMode, ScopeKind, account_of};
use crate::size::Size;
use crate::url::{Pattern, SITEMAP_URL_PRIORITY, Seed};
use crate::{AGENT, VERSION};

const IGNORED_BY_DEFAULT: &str = "utm_* gclid dclid gbraid wbraid fbclid msclkid yclid mc_cid mc_eid _ga _gl \
    phpsessid jsessionid aspsessionid* cfid cftoken oscsid zenid sessid sessionid session_id session sess sid";
pub const DEFAULT_MAX_DEPTH: u32 = 100;
const MAX_CONCURRENCY: u32 = 100;
const MAX_PATTERNS: usize = 1000;
pub(super) const MAX_LINE_BYTES: usize = 200;
const MAX_USER_AGENT_BYTES: usize = 500;
/// Lua counts in doubles, which are exact below this.
const MAX_COUNT: u64 = 1 << 53;
/// Headers that politeness or the archive's format depend on.
const RESERVED_HEADERS: [&str; 5] = ["accept-encoding", "connection", "content-length", "host", "transfer-encoding"];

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
    /// Whether the later pages of a list count against a `max_depth` of 100. Giving that value turns this on. They
    /// count against any other value anyway.
    pub paging_uses_depth: bool,
    pub max_duration: Option<HumanDuration>,
    pub min_priority: Option<f64>,
    pub sitemaps: bool,
    pub follow_links: bool,
    /// Follow the links of pages on the seeds' hosts although they say `nofollow`.
    pub ignore_nofollow: bool,
    /// Fetch from the seeds' hosts whatever their robots.txt says.
    pub ignore_robots: bool,
    /// Accept any certificate from the seeds' hosts.
    pub insecure: bool,
    /// Each is `HOST:ADDRESS`: the address at which to reach one of the seeds' hosts.
    pub resolve: Vec<String>,
    pub skip_hidden: bool,
    /// Keep each site's cookies. Without a value they are kept, except with scope `any` or with `warm_cache`.
    pub cookies: Option<bool>,
    pub assets: bool,
    /// Fetch all that a page needs and every type of file, and record the requests too.
    pub archival: bool,
    /// Where the body of a page or an asset is cut. Without it, that is 2 GiB with `archival`, and else `fetcher.max_body`.
    pub max_body: Option<Size>,
    /// Who makes the archive. It is written into each WARC file, as is `description`.
    pub operator: Option<String>,
    pub description: Option<String>,
    /// Request outside links and linked files once, without following or storing them. Check assets and fragments too.
    pub check_links: bool,
    /// URLs that are not reported as broken. Each is a URL in which `*` stands for anything, or a pattern.
    pub allow_broken: Vec<String>,
    /// The text of a CSV file with URLs or paths and their views, which raise their priority. It is not shown.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub page_views: Option<String>,
    pub extract: Option<Extract>,
    pub extract_mode: ExtractMode,
    /// CSS selectors for the content to keep, in place of what Seine would choose.
    pub select: Vec<String>,
    /// CSS selectors for what to leave out of the text.
    pub drop: Vec<String>,
    /// Without it, Markdown has only the text of links, and no images.
    pub markdown_links: bool,
    /// By name, a CSS selector or `SELECTOR@attribute`. A name that ends with `[]` gets every match.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub fields: BTreeMap<String, String>,
    pub render: RenderMode,
    /// Render only the pages that match one of these.
    #[schema(value_type = Vec<String>)]
    pub render_include: Vec<Pattern>,
    /// Store a PNG of each rendered page.
    pub screenshots: bool,
    /// Run Lighthouse on a sample of the pages on the seeds' hosts.
    pub audit: bool,
    pub warm_cache: bool,
    /// A job to recrawl against, by id or name. A submitted job has the id.
    pub since_job: Option<String>,
    pub contact: Option<String>,
    /// Seine's own name is appended to it.
    pub user_agent: Option<String>,
    /// Other crawlers, such as `GPTBot`, whose groups in robots.txt are obeyed too.
    pub robots_tokens: Vec<String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub headers: BTreeMap<String, String>,
    /// `name:password`, for HTTP Basic. It is never shown.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub user: Option<String>,
    /// A page with a form to submit before the first request.
    pub login_url: Option<String>,
    /// What to fill into that form. It is never shown.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub login_fields: BTreeMap<String, String>,
    /// The text of a cookie file in the Netscape format. It is never shown.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cookie_file: Option<String>,
    /// With credentials, also follow the links that seem to log out or to change something.
    pub follow_unsafe_links: bool,
    pub name: Option<String>,
    pub owner: Option<String>,
    pub webhook: Option<String>,
    /// By default it is `slack` for a webhook on `hooks.slack.com`, and `events` for any other.
    pub webhook_format: Option<WebhookFormat>,
}

/// What a webhook is sent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum WebhookFormat {
    /// Each event, as it is.
    Events,
    /// One message at the job's end, as Slack and Mattermost take it.
    #[serde(alias = "mattermost")]
    Slack,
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
            max_depth: DEFAULT_MAX_DEPTH,
            paging_uses_depth: false,
            max_duration: None,
            min_priority: None,
            sitemaps: true,
            follow_links: true,
            ignore_nofollow: false,
            ignore_robots: false,
            insecure: false,
            resolve: Vec::new(),
            skip_hidden: false,
            cookies: None,
            assets: false,
            archival: false,
            max_body: None,
            operator: None,
            description: None,
            check_links: false,
            allow_broken: Vec::new(),
            page_views: None,
            extract: None,
            extract_mode: ExtractMode::Balanced,
            select: Vec::new(),
            drop: Vec::new(),
            markdown_links: true,
            fields: BTreeMap::new(),
            render: RenderMode::Never,
            render_include: Vec::new(),
            screenshots: false,
            audit: false,
            warm_cache: false,
            since_job: None,
            contact: None,
            user_agent: None,
            robots_tokens: Vec::new(),
            headers: BTreeMap::new(),
            user: None,
            login_url: None,
            login_fields: BTreeMap::new(),
            cookie_file: None,
            follow_unsafe_links: false,
            name: None,
            owner: None,
            webhook: None,
            webhook_format: None,
        }
    }
}

impl JobOptions {
    /// Gives the first mistake.
    pub fn validate(&self) -> Result<(), FieldError> {
        self.validate_pace()?;
        self.validate_limits()?;
        self.validate_contact()?;
        self.validate_labels()?;
        self.validate_link_rules()?;
        self.validate_own_site()?;
        self.validate_audit()?;
        self.validate_extraction()?;
        self.validate_archival()?;
        for (name, value) in &self.headers {
            validate_header(name, value)?;
        }
        Ok(())
    }

    fn validate_pace(&self) -> Result<(), FieldError> {
        if !(1..=MAX_CONCURRENCY).contains(&self.concurrency) {
            return Err(FieldError::breaks_rule("concurrency", format!("must be from 1 to {MAX_CONCURRENCY}")));
        }
        if self.concurrency > 1 && self.delay.millis() > 0 {
            let rule = "above 1 needs --delay 0, since a delay means one request at a time";
            let rule_in_form = "above 1 needs a delay of 0, since a delay means one request at a time";
            return Err(FieldError::breaks_rule("concurrency", rule).with_cause_in_form(rule_in_form));
        }
        Ok(())
    }

    fn validate_limits(&self) -> Result<(), FieldError> {
        if !self.max_pages.is_none_or(is_count) {
            return Err(FieldError::breaks_rule("max_pages", "must be at least 1: leave it out for no limit"));
        }
        if !self.max_pages_per_domain.is_none_or(is_count) {
            return Err(FieldError::breaks_rule("max_pages_per_domain", "must be at least 1, or left out"));
        }
        if self.max_duration == Some(HumanDuration::default()) {
            return Err(FieldError::breaks_rule("max_duration", "must be above 0, or left out"));
        }
        if self.min_priority.is_some_and(|least| !(0.0..=1.0).contains(&least)) {
            return Err(FieldError::breaks_rule("min_priority", "must be 0 to 1"));
        }
        Ok(())
    }

    fn validate_contact(&self) -> Result<(), FieldError> {
        if self.scope == ScopeKind::Any && self.contact.is_none() {
            let cause = "scope `any` reaches other people's sites: give --contact with an e-mail address or URL";
            let cause_in_form = "scope `any` reaches other people's sites: give a contact: an e-mail address or URL";
            return Err(FieldError::new("contact", cause).with_cause_in_form(cause_in_form));
        }
        if let Some(contact) = &self.contact
            && !(is_one_line(contact) && contact.is_ascii() && contact.contains(['@', '.']))
        {
            let rule = format!("must be an e-mail address or a URL, in at most {MAX_LINE_BYTES} ASCII characters");
            return Err(FieldError::breaks_rule("contact", rule));
        }
        if let Some(agent) = &self.user_agent
            && (agent.len() > MAX_USER_AGENT_BYTES || !agent.bytes().all(|byte| matches!(byte, b' '..=b'~')))
        {
            let rule = format!("must be one line of at most {MAX_USER_AGENT_BYTES} ASCII characters");
            return Err(FieldError::breaks_rule("user_agent", rule));
        }
        Ok(())
    }

    /// The options that say whose job it is, and who hears of it.
    fn validate_labels(&self) -> Result<(), FieldError> {
        for (field, text) in [("name", &self.name), ("owner", &self.owner)] {
            if !text.as_deref().is_none_or(is_one_line) {
                let rule = format!("must be one line of at most {MAX_LINE_BYTES} characters");
                return Err(FieldError::breaks_rule(field, rule));
            }
        }
        if let Some(url) = &self.webhook
            && !Seed::parse(url).is_ok_and(|seed| !seed.bare)
        {
            return Err(FieldError::breaks_rule("webhook", "must be an http:// or https:// URL, without a password"));
        }
        Ok(())
    }

    fn validate_link_rules(&self) -> Result<(), FieldError> {
        if self.allow_broken.len() > MAX_PATTERNS {
            return Err(FieldError::breaks_rule("allow_broken", format!("can have at most {MAX_PATTERNS} items")));
        }
        for written in &self.allow_broken {
            Pattern::of_url_or_pattern(written)
                .map_err(|cause| FieldError::new("allow_broken", cause).with_prefix("allow_broken: "))?;
        }
        let has_bad_name =
            self.ignore_params.iter().any(|name| name.trim_end_matches('*').contains(['*', '=', '&', '?']));
        if self.ignore_params.len() > MAX_PATTERNS || has_bad_name {
            let rule =
                format!("takes at most {MAX_PATTERNS} names, such as `sort` or `utm_*`, with a `*` only at the end");
            return Err(FieldError::breaks_rule("ignore_params", rule));
        }
        let lists = [("include", &self.include), ("exclude", &self.exclude), ("render_include", &self.render_include)];
        for (field, patterns) in lists {
            if patterns.len() > MAX_PATTERNS {
                return Err(FieldError::breaks_rule(field, format!("can have at most {MAX_PATTERNS} patterns")));
            }
            for pattern in patterns {
                if let Err(cause) = pattern.check() {
                    return Err(FieldError::new(field, cause).with_prefix(format!("{field}: ")));
                }
            }
        }
        Ok(())
    }

    pub fn user_agent(&self) -> String {
        let own = match &self.contact {
            Some(contact) => format!("{AGENT}/{VERSION} (+{contact})"),
            None => format!("{AGENT}/{VERSION}"),
        };
        match &self.user_agent {
            Some(given) => format!("{} {own}", given.trim()),
            None => own,
        }
    }

    pub fn posts_to_chat(&self) -> bool {
        match self.webhook_format {
            Some(format) => format == WebhookFormat::Slack,
            None => self.webhook.as_ref().is_some_and(|url| url.starts_with("https://hooks.slack.com/")),
        }
    }

    /// False also where the job's limits would drop all that a sitemap lists.
    pub fn wants_sitemaps(&self) -> bool {
        self.sitemaps && self.max_depth > 0 && self.min_priority.is_none_or(|least| least <= SITEMAP_URL_PRIORITY)
    }

    /// A crawl of the open web would only collect trackers, and many caches let a request with cookies pass by.
    pub fn keeps_cookies(&self) -> bool {
        self.cookies.unwrap_or(self.has_cookie_session() || (self.scope != ScopeKind::Any && !self.warm_cache))
    }

    /// False if the user has set the limit.
    pub fn has_default_depth(&self) -> bool {
        self.max_depth == DEFAULT_MAX_DEPTH && !self.paging_uses_depth
    }

    /// Whether the job is meant to go beyond its seeds by their links.
    pub fn goes_beyond_seeds(&self) -> bool {
        self.follow_links && self.max_depth > 0
    }

    /// Whose quota the job uses: its owner in lower case, or nobody's, which is empty.
    pub fn account(&self) -> String {
        account_of(self.owner.as_deref().unwrap_or_default())
    }

    /// Whether all the public options are equal.
    pub fn is_same_as(&self, other: &Self) -> bool {
        self.public() == other.public()
    }

    /// The options as they may be shown, logged and archived.
    pub fn public(&self) -> Self {
        Self { page_views: None, ..self.clone().with_credentials(Credentials::default()) }
    }
}

fn is_count(limit: u64) -> bool {
    (1..MAX_COUNT).contains(&limit)
}

pub(super) fn is_one_line(text: &str) -> bool {
    !text.trim().is_empty() && text.len() <= MAX_LINE_BYTES && !text.contains(char::is_control)
}

/// The value may be a secret, so no message quotes it.
fn validate_header(name: &str, value: &str) -> Result<(), FieldError> {
    let Ok(parsed) = http::HeaderName::try_from(name) else {
        return Err(FieldError::new("headers", "a header's name is not valid: write `Name: value`"));
    };
    if parsed == http::header::USER_AGENT {
        return Err(FieldError::new("headers", format!("the header `{name}` has an option of its own, user_agent")));
    }
    if RESERVED_HEADERS.contains(&parsed.as_str()) {
        return Err(FieldError::new("headers", format!("the header `{name}` is set by Seine and cannot be changed")));
    }
    if http::HeaderValue::try_from(value).is_err() {
        return Err(FieldError::new("headers", format!("the header `{name}` has a control character")));
    }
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
            assert!(options.validate().unwrap_err().to_string().contains(named), "{named}");
        }
    }
}
