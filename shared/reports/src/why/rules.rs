//! The rule that keeps a URL from being requested, in words and with its value.

use seine_model::job::{DropReason, JobLimit, JobOptions, JobState, JobStatus};
use seine_model::message::LinkGroup;
use seine_model::row::ReasonCode;
use seine_model::url::{Kind, Lineage, MAX_REDIRECT_HOPS, MAX_URL_LENGTH, Pattern, Source};
use seine_rules::ignored_parameters;
use seine_rules::link_filter::check;
use seine_rules::scope::Scope;
use seine_rules::traps::{TrapDetector, TrapMatch};
use serde_json::json;
use url::Url;

use crate::graph::{Referrer, Withheld};

const HIDDEN: &str = "hidden: the page hides the link, and the job has skip_hidden";
const NOFOLLOW: &str = "nofollow: the page asks that its links not be followed";
const ERROR_PAGE: &str = "error_page: the links of a page with an error status are not followed";
const NO_SITEMAPS: &str = "sitemaps: the job reads no sitemaps or feeds";
const NO_ASSETS: &str = "assets: it is an asset, and the job fetches none";

pub struct Rules<'a> {
    job: &'a JobStatus,
    options: &'a JobOptions,
    scope: Scope,
    /// A URL with a row that has the same duplicate key as the one in question.
    twin: Option<&'a str>,
}

impl<'a> Rules<'a> {
    /// `homes` are the seeds, and where their redirects ended.
    pub fn new<'u>(job: &'a JobStatus, homes: impl Iterator<Item = &'u Url>, twin: Option<&'a str>) -> Self {
        let options = &job.options;
        let mut scope = Scope::new(options.scope);
        homes.for_each(|home| scope.add(&seine_rules::scope::area(options.scope, home)));
        Self { job, options, scope, twin }
    }

    /// Whether the same link on another page might have been followed.
    pub fn is_about_the_page(rule: &str) -> bool {
        [HIDDEN, NOFOLLOW, ERROR_PAGE].contains(&rule)
    }

    pub fn against_link(&self, url: &Url, group: &LinkGroup, page: &Referrer) -> Option<String> {
        let LinkGroup { lineage, hidden, .. } = group;
        let is_of_sitemaps = lineage.source == Source::Sitemap || lineage.kind == Kind::Sitemap;
        let rule = match page.withheld.filter(|_| lineage.kind == Kind::Page) {
            Some(Withheld::Nofollow) => NOFOLLOW,
            Some(Withheld::ErrorPage) => ERROR_PAGE,
            None if *hidden => HIDDEN,
            None if is_of_sitemaps && !self.options.sitemaps => NO_SITEMAPS,
            None if lineage.kind == Kind::Asset && !self.options.assets => NO_ASSETS,
            // A row does not keep its number of hops, but its reason tells of the last.
            None if page.row.reason.as_ref().is_some_and(|reason| reason.is(ReasonCode::RedirectHops)) => {
                return self.against(url, &Lineage { hops: MAX_REDIRECT_HOPS + 1, ..lineage.clone() });
            }
            None => return self.against(url, lineage).or_else(|| self.by_conditions(url, group)),
        };
        Some(rule.to_owned())
    }

    /// What the frontier refused it for. A ration is not archived, but the job counts which ones ran out.
    fn by_conditions(&self, url: &Url, group: &LinkGroup) -> Option<String> {
        if let Some(twin) = self.twin {
            return Some(format!("ignore_params: it differs only in ignored parameters from {twin}"));
        }
        let key = ignored_parameters::key(url.as_str(), &self.options.ignore_params);
        let TrapMatch { reason, words, allowed, .. } =
            TrapDetector::new(group, self.options, self.job.created_at).detect(&key)?;
        let limit = self.options.trap_limit;
        let rule = format!("{reason}: it {words}, and a trap_limit of {limit} allows {allowed} like it");
        self.job.counts.dropped.contains_key(&reason.to_string()).then_some(rule)
    }

    /// What would drop a link to it on a seed.
    pub fn against_unlinked(&self, url: &Url) -> Option<String> {
        self.against(url, &Lineage { priority: 1.0, ..Lineage::seed(false).link_from("") })
    }

    pub fn against(&self, url: &Url, lineage: &Lineage) -> Option<String> {
        let options = self.options;
        let code = check(url.as_str(), lineage, options, &self.scope).err()?;
        let words = match code {
            DropReason::UrlLength => format!("it has more than {MAX_URL_LENGTH} characters"),
            DropReason::Scope => format!("it is outside the scope `{}` of the seeds", json!(options.scope).as_str()?),
            DropReason::Exclude => format!("it matches {}", list(options.exclude.iter().filter(|it| it.matches(url)))),
            DropReason::Include => format!("it matches none of {}", list(options.include.iter())),
            DropReason::RedirectHops => format!("more than {MAX_REDIRECT_HOPS} redirects in a row lead to it"),
            DropReason::RobotsTxt => "a robots.txt is fetched only when a URL on its origin needs it".to_owned(),
            DropReason::SitemapNesting => format!("it is sitemap {} in a chain of indexes", lineage.depth),
            DropReason::FollowLinks => "the job follows no links".to_owned(),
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
            _ => "the rules for links drop it".to_owned(),
        };
        Some(format!("{code}: {words}"))
    }
}

fn list<'a>(patterns: impl Iterator<Item = &'a Pattern>) -> String {
    patterns.map(|pattern| format!("`{}`", String::from(pattern.clone()))).collect::<Vec<_>>().join(", ")
}

/// Why a job that has ended left out a URL that passes its rules.
pub fn unvisited(job: &JobStatus, domain_pages: u64) -> String {
    let options = &job.options;
    if let Some(most) = options.max_pages_per_domain.filter(|most| domain_pages >= *most) {
        format!("max_pages_per_domain: its domain had reached the limit of {most}")
    } else if job.state != JobState::Completed {
        format!("{0}: the job ended as {0} before its turn", job.state)
    } else if let Some(most) = options.max_duration.filter(|_| job.has_reached(JobLimit::MaxDuration)) {
        format!("max_duration: the job reached its limit of {most} first")
    } else if let Some(most) = options.max_pages.filter(|_| job.has_reached(JobLimit::MaxPages)) {
        format!("max_pages: the job reached its limit of {most} first")
    } else if job.counts.unvisited > 0 {
        "frontier_drop: no limit was reached, so its domain's queue was dropped, or an option changed later".to_owned()
    } else if job.counts.dead > 0 {
        "dead_letter: the job has dead letters, which `seine replay dead` sends again".to_owned()
    } else {
        "options_changed: it passes the job's last options, and so was found under earlier ones".to_owned()
    }
}
