//! Job options on the command line. They override `[job]` in the settings.

use anyhow::{Result, bail};
use seine_control::changes::Changes;
use seine_model::duration::HumanDuration;
use seine_model::job::{Extract, ScopeKind};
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
    /// host, domain, prefix or any [default: domain]
    #[arg(long)]
    scope: Option<ScopeKind>,
    /// Follow only links that match: a glob on path and query, or re: and a regex on the URL
    #[arg(long, value_name = "PATTERN")]
    include: Vec<Pattern>,
    /// Never request URLs that match
    #[arg(long, value_name = "PATTERN")]
    exclude: Vec<Pattern>,
    /// Forget the include and exclude patterns of the settings, or of the job that is replayed
    #[arg(long)]
    #[serde(skip)]
    no_patterns: bool,
    /// Follow links to these media or binary files after all, such as pdf
    #[arg(long, value_name = "EXT,…", value_delimiter = ',')]
    keep_extensions: Vec<String>,
    /// Parameters that make no difference to a page, or '' for none [default: utm_*, phpsessid and the like]
    #[arg(long, value_name = "NAME,…", value_delimiter = ',')]
    ignore_params: Vec<String>,
    /// How many URLs that look like one crawler trap are followed; 0 for all [default: 1000]
    #[arg(long, value_name = "N")]
    trap_limit: Option<u32>,
    /// The least gap between requests to one domain [default: 1s]
    #[arg(long, value_name = "DURATION", allow_hyphen_values = true)]
    delay: Option<HumanDuration>,
    /// Requests at once on one domain; above 1 it needs --delay 0 [default: 1]
    #[arg(long, value_name = "N")]
    concurrency: Option<u32>,
    /// Stop after this many pages
    #[arg(long, value_name = "N")]
    max_pages: Option<u64>,
    /// The same for each domain
    #[arg(long, value_name = "N")]
    max_pages_per_domain: Option<u64>,
    /// Links from a seed [default: 100]
    #[arg(long, value_name = "N")]
    max_depth: Option<u32>,
    /// Stop after running this long
    #[arg(long, value_name = "DURATION")]
    max_duration: Option<HumanDuration>,
    /// Drop links below this priority; a seed has 1, and a link 0.9 of its page's
    #[arg(long, value_name = "0…1")]
    min_priority: Option<f64>,
    /// Do not look for sitemaps
    #[arg(long)]
    #[serde(skip)]
    no_sitemaps: bool,
    /// Fetch only the seeds, their redirects, and what sitemaps list
    #[arg(long)]
    #[serde(skip)]
    no_follow_links: bool,
    /// Do not follow links that a page hides from its readers
    #[arg(long)]
    skip_hidden: bool,
    /// Fetch a page again after a CDN has missed it, and record both timings
    #[arg(long)]
    warm_cache: bool,
    /// Also fetch what pages need to display: styles, scripts, images and fonts
    #[arg(long)]
    assets: bool,
    /// Download and store only what has changed since this job
    #[arg(long, value_name = "JOB")]
    since_job: Option<String>,
    /// Put each page's main content in its row, as text or markdown
    #[arg(long, value_name = "FORM")]
    extract: Option<Extract>,
    /// An e-mail address or URL for the User-Agent
    #[arg(long)]
    contact: Option<String>,
    /// A header for the seeds' hosts only; never shown, logged or archived
    #[arg(long, visible_alias = "header", short = 'H', value_name = "'NAME: VALUE'")]
    #[serde(skip)]
    headers: Vec<String>,
    /// A name to resume, show and export the job by
    #[arg(long)]
    name: Option<String>,
    /// Whose daily quota the job's pages count against
    #[arg(long)]
    owner: Option<String>,
    /// Where to POST an event at every 10% and at the end
    #[arg(long, value_name = "URL")]
    webhook: Option<String>,
}

impl JobFlags {
    /// Only the options that were given, so that a server's defaults hold for the rest.
    pub fn changes(&self) -> Result<Changes> {
        let mut given: Map<String, Value> = serde_json::from_value(serde_json::to_value(self)?)?;
        given.retain(|_, value| !value.is_null() && *value != false && *value != json!([]));
        if self.no_sitemaps {
            given.insert("sitemaps".to_owned(), false.into());
        }
        if self.no_follow_links {
            given.insert("follow_links".to_owned(), false.into());
        }
        if self.no_patterns {
            given.entry("include").or_insert(json!([]));
            given.entry("exclude").or_insert(json!([]));
        }
        for header in &self.headers {
            let (name, value) = header.split_once(':').ok_or(Usage("write a header as 'Name: value'".to_owned()))?;
            given.entry("headers").or_insert(json!({}))[name.trim()] = value.trim().into();
        }
        // JSON turns such a number into null, which would pass for no limit.
        if self.min_priority.is_some_and(|least| !least.is_finite()) {
            bail!(Usage("min_priority must be 0 to 1".to_owned()));
        }
        Ok(Changes(given))
    }
}

#[derive(clap::Args)]
pub struct AllowPrivate {
    /// Let the local pipeline reach loopback and private addresses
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
