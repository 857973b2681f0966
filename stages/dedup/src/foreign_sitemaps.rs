//! The limit on the sitemaps that a domain's robots.txt files may send a job to fetch from others.
//!
//! Sitemaps pass the scope and do not count against `max_pages`, so one site could have another asked without end.

use std::collections::HashSet;

use seine_frontier::{Admission, UrlId};
use seine_model::job::{DropReason, Example, Finding};
use seine_model::message::{LinkGroup, PageFinding};
use seine_model::url::{self, Kind, Lineage};
use seine_rules::traps::TrapMatch;

const MAX_SITEMAPS: u32 = 50;

/// The frontier counts these as it counts a trap's URLs. A redirect from a sitemap that robots.txt names is one too.
pub fn limit_for(link: &str, lineage: &Lineage) -> Option<TrapMatch> {
    if lineage.kind != Kind::Sitemap || lineage.depth != 1 {
        return None;
    }
    let source = url::parse(lineage.source_url.as_deref()?)?;
    let naming_domain = url::domain(&source);
    if naming_domain == url::domain(&url::parse(link)?) {
        return None;
    }
    Some(TrapMatch {
        reason: DropReason::SitemapLimit,
        words: "is one of too many sitemaps that another domain names",
        family: naming_domain.to_owned(),
        allowed: MAX_SITEMAPS,
    })
}

/// A group without links for each file that has had a sitemap refused. It carries the finding for the job's warning.
pub fn findings(admissions: &[Admission], refused: &HashSet<UrlId>) -> Vec<LinkGroup> {
    let mut groups: Vec<LinkGroup> = Vec::new();
    for admission in admissions {
        let lineage = admission.lineage;
        if lineage.kind != Kind::Sitemap || !refused.contains(&admission.id) {
            continue;
        }
        let Some(source_url) = &lineage.source_url else { continue };
        if groups.last().is_some_and(|group| group.lineage.source_url == lineage.source_url) {
            continue;
        }
        let detail = format!("sitemap_limit: only {MAX_SITEMAPS} sitemaps on other domains are read");
        let example = Example { url: source_url.clone(), source_url: None, detail: Some(detail) };
        let group = LinkGroup::new(format!("foreign sitemaps {source_url}"), lineage.clone(), Vec::new());
        groups
            .push(LinkGroup { finding: Some(Box::new(PageFinding { finding: Finding::Truncated, example })), ..group });
    }
    groups
}
