//! Job options on the command line. They override `[job]` in the settings.

use std::ffi::OsString;

use anyhow::{Result, bail};
use seine_control::changes::Changes;
use seine_model::duration::HumanDuration;
use seine_model::job::{Extract, ExtractMode, RenderMode, ScopeKind};
use seine_model::size::Size;
use seine_model::url::Pattern;
use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::exit::Usage;
use crate::target::CommandTarget;
use crate::words::say;

// A flag sets the option of its own name, unless serde skips it.
#[derive(clap::Args, Serialize)]
#[command(next_help_heading = "Job options")]
pub struct JobFlags {
    /// Which links to follow: those in the seeds' folders (prefix), on their hosts (host), on their domains with all
    /// subdomains (domain), or all (any) [default: domain]
    #[arg(long)]
    scope: Option<ScopeKind>,
    /// Follow only links that match, such as '/blog/*'. A pattern is a glob on the path and query, or `re:` and a regex
    /// on the whole URL. Can be repeated
    #[arg(long, value_name = "PATTERN")]
    include: Vec<Pattern>,
    /// Never request URLs that match, such as '*?sort=*'. Can be repeated
    #[arg(long, value_name = "PATTERN")]
    exclude: Vec<Pattern>,
    /// Ignore the include and exclude patterns of the settings file, or of the job that is replayed
    #[arg(long)]
    #[serde(skip)]
    no_patterns: bool,
    /// Also fetch files with these extensions, such as pdf. Links to media and binary files are otherwise skipped
    #[arg(long, value_name = "EXT,…", value_delimiter = ',')]
    keep_extensions: Vec<String>,
    /// Treat URLs that differ only in these query parameters as one page. Use '' for none
    /// [default: utm_*, phpsessid and the like]
    #[arg(long, value_name = "NAME,…", value_delimiter = ',')]
    ignore_params: Vec<String>,
    /// Follow at most this many links that look like one trap, such as an endless calendar; 0 follows all [default: 1000]
    #[arg(long, value_name = "N")]
    trap_limit: Option<u32>,
    /// Wait at least this long between requests to one domain, such as 500ms [default: 1s]
    #[arg(long, value_name = "DURATION", allow_hyphen_values = true)]
    delay: Option<HumanDuration>,
    /// Send up to this many requests to one domain at once. More than 1 needs --delay 0 [default: 1]
    #[arg(long, value_name = "N")]
    concurrency: Option<u32>,
    /// Stop after this many pages
    #[arg(long, value_name = "N")]
    max_pages: Option<u64>,
    /// Fetch at most this many pages from each domain
    #[arg(long, value_name = "N")]
    max_pages_per_domain: Option<u64>,
    /// Follow at most this many links in a row from a seed [default: 100, and the later pages of a list do not count]
    #[arg(long, value_name = "N")]
    max_depth: Option<u32>,
    /// Stop after running this long, such as 30m or 2h
    #[arg(long, value_name = "DURATION")]
    max_duration: Option<HumanDuration>,
    /// Skip links whose priority is below this. A seed has priority 1, and a link has 0.9 times that of the page it is
    /// on
    #[arg(long, value_name = "0…1")]
    min_priority: Option<f64>,
    /// Do not read sitemaps or feeds
    #[arg(long)]
    #[serde(skip)]
    no_sitemaps: bool,
    /// Do not follow links. Fetch only the seeds, their redirects, and the URLs in sitemaps
    #[arg(long)]
    #[serde(skip)]
    no_follow_links: bool,
    /// Keep each site's cookies and send them back [default: on, except with --scope any or --warm-cache]
    #[arg(long, overrides_with = "no_cookies")]
    cookies: bool,
    /// Keep a cookie only until the redirects that set it have ended
    #[arg(long, overrides_with = "cookies")]
    #[serde(skip)]
    no_cookies: bool,
    /// Do not follow links that a page hides from its readers
    #[arg(long)]
    skip_hidden: bool,
    /// If a page was not in the site's cache or CDN, request it again and record both response times
    #[arg(long)]
    warm_cache: bool,
    /// Also fetch what pages need to display: styles, scripts, images and fonts
    #[arg(long)]
    assets: bool,
    /// Also check outside links, linked files, images, scripts and #fragments, without storing them
    #[arg(long)]
    check_links: bool,
    /// Do not report this URL as broken. It may have a *, or be a pattern. Can be repeated
    #[arg(long, visible_alias = "allow", value_name = "URL")]
    allow_broken: Vec<String>,
    /// Fetch much viewed pages first, by this CSV export of an analytics tool
    #[arg(long, value_name = "FILE")]
    page_views: Option<String>,
    /// Download and store only the pages that have changed since this earlier job
    #[arg(long, value_name = "JOB")]
    since_job: Option<String>,
    /// An e-mail address or URL at which site owners can reach you. It is sent in the User-Agent header
    #[arg(long)]
    contact: Option<String>,
    /// Send this User-Agent, with Seine's own name after it
    #[arg(long, value_name = "TEXT")]
    user_agent: Option<String>,
    /// Also obey what robots.txt says to these crawlers, such as GPTBot,CCBot
    #[arg(long, visible_alias = "robots-token", value_name = "NAME,…", value_delimiter = ',')]
    robots_tokens: Vec<String>,
    /// Name the job. Other commands take the name in place of its id
    #[arg(long)]
    name: Option<String>,
    /// Count the job's pages against this owner's daily quota
    #[arg(long)]
    owner: Option<String>,
    /// POST the job's progress to this URL at every 10%, and when it ends
    #[arg(long, value_name = "URL")]
    webhook: Option<String>,
    /// With `slack`, the webhook gets one message at the job's end, as Slack and Mattermost take it
    /// [default: events, or slack for hooks.slack.com]
    #[arg(long, value_name = "FORMAT", value_parser = ["events", "slack", "mattermost"])]
    webhook_format: Option<String>,
    #[command(flatten)]
    #[serde(skip)]
    text: TextFlags,
    #[command(flatten)]
    #[serde(flatten)]
    archiving: ArchivingFlags,
    #[command(flatten)]
    #[serde(flatten)]
    browser: BrowserFlags,
    #[command(flatten)]
    #[serde(flatten)]
    own_site: OwnSiteFlags,
}

#[derive(clap::Args, Serialize)]
#[command(next_help_heading = "Text and fields")]
pub struct TextFlags {
    /// Keep each page's main content, as `text` or `markdown`. It is the `text` field of an export
    #[arg(long, value_name = "FORM")]
    extract: Option<Extract>,
    /// How much counts as content: precision, balanced, recall, or all of the page [default: balanced]
    #[arg(long, value_name = "MODE")]
    extract_mode: Option<ExtractMode>,
    /// Take the text only from what matches this CSS selector. Can be repeated
    #[arg(long, value_name = "SELECTOR")]
    select: Vec<String>,
    /// Leave what matches this CSS selector out of the text. Can be repeated
    #[arg(long, value_name = "SELECTOR")]
    drop: Vec<String>,
    /// Keep only the text of links in Markdown, and no images
    #[arg(long)]
    #[serde(skip)]
    no_markdown_links: bool,
    /// Put the first match's text into the row's `fields`, as in 'price=.price'. SELECTOR@attribute takes an attribute,
    /// and NAME[] every match. Can be repeated
    #[arg(long = "field", alias = "fields", value_name = "NAME=SELECTOR")]
    #[serde(skip)]
    fields: Vec<String>,
}

impl TextFlags {
    pub fn changes(&self) -> Result<Map<String, Value>> {
        let mut given = given_options(self)?;
        if self.no_markdown_links {
            given.insert("markdown_links".to_owned(), false.into());
        }
        for field in &self.fields {
            let unreadable = || Usage(format!("write the field `{field}` as NAME=SELECTOR, such as price=.price"));
            let (name, selector) = field.split_once('=').ok_or_else(unreadable)?;
            let value = &mut given.entry("fields").or_insert(json!({}))[name.trim()];
            if !value.is_null() {
                bail!(Usage(format!("the field `{name}` is given twice: put a comma between its selectors")));
            }
            *value = selector.trim().into();
        }
        Ok(given)
    }
}

fn given_options(flags: &impl Serialize) -> Result<Map<String, Value>> {
    let mut given: Map<String, Value> = serde_json::from_value(serde_json::to_value(flags)?)?;
    given.retain(|_, value| !value.is_null() && *value != false && *value != json!([]));
    Ok(given)
}

#[derive(clap::Args, Serialize)]
#[command(next_help_heading = "For an archive")]
struct ArchivingFlags {
    /// Fetch assets, frames and every type of file, up to 2GiB each, and record the requests too
    #[arg(long)]
    archival: bool,
    /// Cut a page or a file at this size, such as 500MB [default: 10MiB, or 2GiB with --archival]
    #[arg(long, value_name = "SIZE")]
    max_body: Option<Size>,
    /// Who makes the archive. It is written into each WARC file
    #[arg(long, value_name = "NAME")]
    operator: Option<String>,
    /// What the archive is of. It is written into each WARC file, and into a WACZ
    #[arg(long, value_name = "TEXT")]
    description: Option<String>,
}

#[derive(clap::Args, Serialize)]
#[command(next_help_heading = "With a browser")]
struct BrowserFlags {
    /// Run pages' scripts in Chromium: on the pages that need it (auto), on all (always, or no value), or on none
    /// [default: never]
    #[arg(long, value_name = "WHEN")]
    render: Option<RenderMode>,
    /// Render only the pages that match, such as '/app/*'. Can be repeated
    #[arg(long, value_name = "PATTERN")]
    render_include: Vec<Pattern>,
    /// Store a PNG of each rendered page. Add --assets for its images and fonts
    #[arg(long)]
    screenshots: bool,
    /// Run Lighthouse on a few of the fastest and the slowest pages of the seeds' hosts. Each loads without a delay
    #[arg(long)]
    audit: bool,
}

/// Gives a bare `--render` its value. With an optional one, clap would take the URL that follows for that.
pub fn with_render_value(mut arguments: Vec<OsString>) -> Vec<OsString> {
    for index in 0..arguments.len() {
        let next = arguments.get(index + 1).and_then(|next| next.to_str());
        let is_followed_by_word = next.is_some_and(|next| next.chars().all(char::is_alphabetic) && next != "localhost");
        if arguments[index] == "--render" && !is_followed_by_word {
            arguments[index] = "--render=always".into();
        }
    }
    arguments
}

#[derive(clap::Args, Serialize)]
#[command(next_help_heading = "For your own site")]
struct OwnSiteFlags {
    /// Log in with the form on this page before the first request, and again if the session ends
    #[arg(long, value_name = "URL")]
    login_url: Option<String>,
    #[command(flatten)]
    #[serde(skip)]
    credentials: CredentialFlags,
    /// With credentials, also follow the links that seem to log out or to delete something
    #[arg(long)]
    follow_unsafe_links: bool,
    /// Fetch from the seeds' hosts whatever their robots.txt says
    #[arg(long)]
    ignore_robots: bool,
    /// Follow links on the seeds' hosts although a page says nofollow
    #[arg(long)]
    ignore_nofollow: bool,
    /// Accept any certificate from the seeds' hosts
    #[arg(long)]
    insecure: bool,
    /// Reach a seed's host at this address, whatever DNS says. Can be repeated
    #[arg(long, value_name = "HOST:ADDRESS")]
    resolve: Vec<String>,
}

#[derive(clap::Args)]
pub struct CredentialFlags {
    /// Fill this into the login form. Can be repeated. It is never shown, logged or archived, and nor are the next three
    #[arg(long = "login-field", alias = "login-fields", value_name = "NAME=VALUE")]
    login_fields: Vec<String>,
    /// Log in by HTTP Basic
    #[arg(long, value_name = "NAME:PASSWORD")]
    user: Option<String>,
    /// Send the cookies of this file, in the Netscape format that curl and browser extensions write
    #[arg(long, value_name = "FILE")]
    cookie_file: Option<String>,
    /// Send this header, but only to the seeds' own scheme, host and port
    #[arg(long, visible_alias = "header", short = 'H', value_name = "'NAME: VALUE'")]
    headers: Vec<String>,
}

impl JobFlags {
    /// Only the options that were given, so that a server's defaults hold for the rest.
    pub fn changes(&self) -> Result<Changes> {
        let mut given = given_options(self)?;
        given.extend(self.text.changes()?);
        if self.no_sitemaps {
            given.insert("sitemaps".to_owned(), false.into());
        }
        if self.no_follow_links {
            given.insert("follow_links".to_owned(), false.into());
        }
        if self.no_cookies {
            given.insert("cookies".to_owned(), false.into());
        }
        if self.no_patterns {
            given.entry("include").or_insert(json!([]));
            given.entry("exclude").or_insert(json!([]));
        }
        given.extend(self.own_site.credentials.changes()?.0);
        // JSON turns such a number into null, which would pass for no limit.
        if self.min_priority.is_some_and(|least| !least.is_finite()) {
            bail!(Usage("min_priority must be 0 to 1".to_owned()));
        }
        Ok(Changes(given))
    }
}

impl CredentialFlags {
    pub fn changes(&self) -> Result<Changes> {
        let mut given = Map::new();
        for header in &self.headers {
            let (name, value) = header.split_once(':').ok_or(Usage("write a header as 'Name: value'".to_owned()))?;
            given.entry("headers").or_insert(json!({}))[name.trim()] = value.trim().into();
        }
        for field in &self.login_fields {
            let (name, value) = field.split_once('=').ok_or(Usage("write a login field as NAME=VALUE".to_owned()))?;
            given.entry("login_fields").or_insert(json!({}))[name] = value.into();
        }
        for (name, value) in [("user", &self.user), ("cookie_file", &self.cookie_file)] {
            given.extend(value.as_deref().map(|value| (name.to_owned(), value.into())));
        }
        Ok(Changes(given))
    }
}

#[derive(clap::Args)]
pub struct AllowPrivate {
    /// Allow requests to localhost and private networks. A deployment or a running `seine serve` has its own setting
    #[arg(long)]
    allow_private: bool,
}

impl AllowPrivate {
    pub fn apply(&self, target: &mut CommandTarget) {
        if self.allow_private && target.folder.is_none() {
            say(
                "--allow-private does not reach a deployment or a running `seine serve`, which have their own setting.",
            );
        }
        target.stages.fetcher.allow_private |= self.allow_private;
    }
}
