//! What a crawl has met that may have kept it from pages. A job's warnings are made from these.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// Redis counts each under its name, so the names must not change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Finding {
    /// A page's row has no content: it is a redirect, an error or a bot wall.
    NoContent,
    SeedError,
    /// A seed has answered 403 or 202 with hardly a body, as walls without a vendor's sign do.
    BareRefusal,
    /// A URL has answered 401, or a seed's redirects have ended at a login page.
    LoginRequired,
    /// The job's login has failed, or its session has ended for good.
    LoggedOut,
    SentToLogin,
    /// A page without a query has answered with a temporary redirect.
    SentAway,
    /// A page's redirects have ended at one that the job did not have yet, or have come back to it.
    Arrived,
    /// A seed's redirects have ended at a page such as `/no-cookies`.
    SeedAtGate,
    /// robots.txt forbids a page that is no seed.
    Forbidden,
    /// robots.txt forbids a seed, or cannot be read and so forbids its whole origin.
    ShutOut,
    BotWall,
    /// Status 403, 404 or 410, of which every site has a few.
    NotFound,
    /// Any other error status, or redirects that lead nowhere.
    HttpError,
    Failed,
    Truncated,
    NeedsJavascript,
    NoText,
    /// The job has pages to render, and no renderer has answered for long.
    NoRenderer,
    RenderFailed,
    RenderIncomplete,
    AuditFailed,
    /// An origin may have a TDMRep file, but has not given it.
    TdmrepUnread,
    /// A job that warms a cache has got a page without a cache's header.
    NoCacheHeader,
    /// A seed's redirects have ended on another domain. The example is where.
    SeedMoved,
    /// A URL of any kind has an error status or no response. It is only counted, as is the next.
    Broken,
    Slow,
}

/// A rule that can drop a link on one page, and pass it on another. So only the job's end shows what it has cost.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum MissedBy {
    Nofollow,
    MaxDepth,
    Trap,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Example {
    pub url: String,
    /// The page that links to it.
    pub source_url: Option<String>,
    /// What happened to it.
    pub detail: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Findings {
    pub counts: BTreeMap<Finding, u64>,
    pub examples: BTreeMap<Finding, Example>,
    /// For each such rule, a link that it has dropped and that the job has not got in any other way.
    pub missed: BTreeMap<MissedBy, Example>,
}

impl Findings {
    pub fn count(&self, finding: Finding) -> u64 {
        self.counts.get(&finding).copied().unwrap_or(0)
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(out)
    }
}
