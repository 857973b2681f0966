//! The rule that keeps a URL from being requested, in words and with its value.

use std::fmt;

use seine_model::job::{DropReason, JobLimit, JobOptions, JobState, JobStatus};
use seine_model::message::LinkGroup;
use seine_model::row::ReasonCode;
use seine_model::url::{Kind, Lineage, MAX_REDIRECT_HOPS, MAX_URL_LENGTH, Pattern, Source};
use seine_rules::link_filter::check;
use seine_rules::scope::Scope;
use seine_rules::traps::{Novelty, TrapDetector, TrapMatch};
use seine_rules::{ignored_parameters, unsafe_links};
use serde_json::json;
use url::Url;

use crate::graph::{Referrer, Unfollowed};

/// What kept a link from being followed. It is shown as a code, a colon, and words.
pub enum DropRule {
    Hidden,
    Nofollow,
    ErrorPage,
    NoSitemaps,
    NoAssets,
    /// A rule on the URL itself, or on the path that led to it.
    Filtered {
        reason: DropReason,
        detail: String,
    },
}

impl DropRule {
    /// Whether the same link on another page might have been followed.
    pub fn is_about_the_page(&self) -> bool {
        matches!(self, Self::Hidden | Self::Nofollow | Self::ErrorPage)
    }
}

impl fmt::Display for DropRule {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Hidden => out.write_str("hidden: the page hides the link, and the job has skip_hidden"),
            Self::Nofollow => out.write_str("nofollow: the page asks that its links not be followed"),
            Self::ErrorPage => out.write_str("error_page: the links of a page with an error status are not followed"),
            Self::NoSitemaps => out.write_str("sitemaps: the job reads no sitemaps or feeds"),
            Self::NoAssets => out.write_str("assets: it is an asset, and the job fetches none"),
            Self::Filtered { reason, detail } => write!(out, "{reason}: {detail}"),
        }
    }
}

/// A job's rules for links, applied again to one URL.
pub struct LinkRules<'a> {
    job: &'a JobStatus,
    options: &'a JobOptions,
    scope: Scope,
    /// A URL with a row that has the same duplicate key as the one in question.
    equivalent_url: Option<&'a str>,
}

impl<'a> LinkRules<'a> {
    /// `scope_roots` are the seeds, and where their redirects ended.
    pub fn new<'u>(
        job: &'a JobStatus,
        scope_roots: impl Iterator<Item = &'u Url>,
        equivalent_url: Option<&'a str>,
    ) -> Self {
        let options = &job.options;
        let mut scope = Scope::new(options.scope);
        for root in scope_roots {
            scope.add(&seine_rules::scope::area(options.scope, root));
        }
        Self { job, options, scope, equivalent_url }
    }

    /// What dropped one link on a page.
    pub fn against_link(&self, url: &Url, group: &LinkGroup, page: &Referrer) -> Option<DropRule> {
        let lineage = &group.lineage;
        if let Some(unfollowed) = page.unfollowed
            && lineage.kind == Kind::Page
            && !(unfollowed == Unfollowed::Nofollow && self.options.ignore_nofollow)
        {
            return Some(match unfollowed {
                Unfollowed::Nofollow => DropRule::Nofollow,
                Unfollowed::ErrorPage => DropRule::ErrorPage,
            });
        }
        if group.hidden {
            return Some(DropRule::Hidden);
        }
        if (lineage.source == Source::Sitemap || lineage.kind == Kind::Sitemap) && !self.options.sitemaps {
            return Some(DropRule::NoSitemaps);
        }
        if lineage.kind == Kind::Asset && !self.options.fetches_assets() && !self.options.check_links {
            return Some(DropRule::NoAssets);
        }
        // A row does not keep its number of hops, but its reason says if it was the last that is allowed.
        if page.row.reason.as_ref().is_some_and(|reason| reason.is(ReasonCode::RedirectHops)) {
            return self.against(url, &Lineage { hops: MAX_REDIRECT_HOPS + 1, ..lineage.clone() });
        }
        self.against(url, lineage).or_else(|| self.refused_by_frontier(url, group))
    }

    /// What the frontier refused a link for that had passed the filter.
    fn refused_by_frontier(&self, url: &Url, group: &LinkGroup) -> Option<DropRule> {
        if let Some(other) = self.equivalent_url {
            let detail = format!("it differs only in ignored parameters from {other}");
            return Some(DropRule::Filtered { reason: DropReason::IgnoreParams, detail });
        }
        let key = ignored_parameters::key(url.as_str(), &self.options.ignore_params);
        let detector = || TrapDetector::new(group, self.options, self.job.created_at);
        // The archive does not say how the page compared with earlier ones. If its URL shows no trap, that did.
        let by_content = || detector().with_novelty(Novelty::of_a_copy(group)).detect(&key);
        let TrapMatch { reason, words, allowed, .. } = detector().detect(&key).or_else(by_content)?;
        // Nor does it say how much of a trap's limit was used, but the job counts the limits that ran out.
        if !self.job.counts.has_dropped(reason) {
            return None;
        }
        let limit = self.options.trap_limit;
        let detail = format!(
            "it {words}, and a trap_limit of {limit} allows {allowed} like it from pages that show nothing new"
        );
        Some(DropRule::Filtered { reason, detail })
    }

    /// What would drop a link to it on a seed.
    pub fn against_unlinked(&self, url: &Url) -> Option<DropRule> {
        self.against(url, &Lineage { priority: 1.0, ..Lineage::seed(false).link_from("") })
    }

    /// What the link filter drops the URL for, if it comes with this lineage.
    pub fn against(&self, url: &Url, lineage: &Lineage) -> Option<DropRule> {
        let options = self.options;
        let is_unsafe =
            self.job.counts.has_dropped(DropReason::Unsafe) && unsafe_links::is_unsafe(url, lineage, options);
        let reason =
            check(url.as_str(), lineage, options, &self.scope).err().or(is_unsafe.then_some(DropReason::Unsafe))?;
        let detail = match reason {
            DropReason::UrlLength => format!("it has more than {MAX_URL_LENGTH} characters"),
            DropReason::Scope => format!("it is outside the scope `{}` of the seeds", json!(options.scope).as_str()?),
            DropReason::Exclude => {
                format!("it matches {}", list(options.exclude.iter().filter(|pattern| pattern.matches(url))))
            }
            DropReason::Include => format!("it matches none of {}", list(options.include.iter())),
            DropReason::RedirectHops => format!("more than {MAX_REDIRECT_HOPS} redirects in a row lead to it"),
            DropReason::RobotsTxt => "a robots.txt is fetched only when a URL on its origin needs it".to_owned(),
            DropReason::SitemapNesting => format!("it is sitemap {} in a chain of indexes", lineage.depth),
            DropReason::FollowLinks => "the job follows no links".to_owned(),
            DropReason::Action => "it logs in, replies or fills a cart, and trap_limit is not 0".to_owned(),
            DropReason::Unsafe => {
                "it seems to log out or to change something, and the job has credentials but no follow_unsafe_links"
                    .to_owned()
            }
            DropReason::Extension => {
                let extension = url.path().rsplit('.').next().unwrap_or_default();
                format!("`.{extension}` means a media or binary file, and is not in keep_extensions")
            }
            DropReason::MaxDepth if lineage.kind == Kind::Asset => {
                format!(
                    "style sheets nest it at depth {}, too far beyond a max_depth of {}",
                    lineage.depth, options.max_depth
                )
            }
            DropReason::MaxDepth => format!("its depth is {}, and max_depth is {}", lineage.depth, options.max_depth),
            DropReason::MinPriority => {
                let priority = (lineage.priority * 1e9).round() / 1e9;
                format!("its priority is {priority}, and min_priority is {}", options.min_priority.unwrap_or_default())
            }
            // The URL is valid, and the others are not the filter's: `against_link` has its own words for them.
            DropReason::Invalid
            | DropReason::Hidden
            | DropReason::SitemapLimit
            | DropReason::MaxPagesPerDomain
            | DropReason::Nofollow
            | DropReason::IgnoreParams
            | DropReason::TrapCalendar
            | DropReason::TrapPaging
            | DropReason::TrapParameters
            | DropReason::TrapRepeats
            | DropReason::TrapSession => "the rules for links drop it".to_owned(),
        };
        Some(DropRule::Filtered { reason, detail })
    }
}

fn list<'a>(patterns: impl Iterator<Item = &'a Pattern>) -> String {
    patterns.map(|pattern| format!("`{}`", String::from(pattern.clone()))).collect::<Vec<_>>().join(", ")
}

/// Why a job that has ended left out a URL that passes its rules.
pub fn why_unvisited(job: &JobStatus, domain_pages: u64) -> String {
    let options = &job.options;
    if let Some(most) = options.max_pages_per_domain.filter(|most| domain_pages >= *most) {
        format!("max_pages_per_domain: its domain had reached the limit of {most}")
    } else if job.state != JobState::Completed {
        format!("{0}: the job ended as {0} before its turn", job.state)
    } else if let Some(most) = options.max_duration
        && job.has_reached(JobLimit::MaxDuration)
    {
        format!("max_duration: the job reached its limit of {most} first")
    } else if let Some(most) = options.max_pages
        && job.has_reached(JobLimit::MaxPages)
    {
        format!("max_pages: the job reached its limit of {most} first")
    } else if job.counts.unvisited > 0 {
        "frontier_drop: no limit was reached, so its domain's queue was dropped, or an option changed later".to_owned()
    } else if job.counts.dead > 0 {
        "dead_letter: the job has dead letters, which `seine replay dead` sends again".to_owned()
    } else {
        "options_changed: it passes the job's last options, and so was found under earlier ones".to_owned()
    }
}
