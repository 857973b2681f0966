//! Why a link was kept out of a job.

use std::fmt;

use serde::Serialize;

/// Each is written as its key in a job's `counts.dropped`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum DropReason {
    /// The link is no HTTP or HTTPS URL.
    Invalid,
    UrlLength,
    Scope,
    Exclude,
    Include,
    Extension,
    FollowLinks,
    MaxDepth,
    MinPriority,
    RedirectHops,
    SitemapNesting,
    /// A domain has named too many sitemaps on other domains.
    SitemapLimit,
    /// The link's domain has far more URLs waiting than the job may request there.
    MaxPagesPerDomain,
    /// A robots.txt is fetched when its origin needs it, and not because a page links to it.
    RobotsTxt,
    /// The page hides the link, and the job has `skip_hidden`.
    Hidden,
    /// The page asks that its links not be followed.
    Nofollow,
    /// The link logs in, replies to a comment or fills a cart, and shows no page of its own.
    Action,
    /// The job has credentials, and the link seems to log out or to change something.
    Unsafe,
    /// The job has a URL that differs only in ignored parameters.
    IgnoreParams,
    TrapCalendar,
    TrapPaging,
    TrapParameters,
    TrapRepeats,
    TrapSession,
}

impl DropReason {
    pub const TRAPS: [Self; 5] =
        [Self::TrapCalendar, Self::TrapPaging, Self::TrapParameters, Self::TrapRepeats, Self::TrapSession];
}

impl fmt::Display for DropReason {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(out)
    }
}
