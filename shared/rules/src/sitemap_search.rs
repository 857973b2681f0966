//! Where an origin's sitemaps are looked for.

use seine_model::job::{Example, Finding};
use seine_model::message::{LinkGroup, PageFinding};
use seine_model::row::{Cause, Verdict};
use seine_model::url::{self, Lineage, Source};

use crate::robots::RobotsPolicy;

const USUAL_PATHS: [&str; 2] = ["/sitemap.xml", "/sitemap_index.xml"];

/// Whether the verdict is on a seed whose origin is worth searching for sitemaps.
pub fn starts_a_search(verdict: &Verdict) -> bool {
    if !verdict.lineage.is_seed() {
        return false;
    }
    // robots.txt may forbid the seed and still allow the pages in a sitemap.
    if has_cause(verdict, Cause::Robots) {
        return true;
    }
    // A seed that redirects leaves the search to the origin where it ends. One behind a wall is asked nothing more.
    let is_answered_here = verdict.response.as_ref().is_some_and(|facts| !facts.is_redirect());
    is_answered_here && !has_cause(verdict, Cause::BotWall)
}

fn has_cause(verdict: &Verdict, cause: Cause) -> bool {
    verdict.reason.as_ref().is_some_and(|reason| reason.is(cause))
}

/// The sitemaps that robots.txt names, or else those of the usual paths that it allows.
pub fn find(seed: &Verdict, policy: &RobotsPolicy) -> Vec<LinkGroup> {
    let RobotsPolicy::Rules(rules) = policy else { return Vec::new() };
    let (origin, _) = url::split_origin(&seed.url);
    let group_id = format!("sitemaps {origin}");
    let robots_url = format!("{origin}/robots.txt");
    let mut groups = if rules.sitemaps.is_empty() {
        let allowed = USUAL_PATHS.into_iter().filter(|path| policy.check(path).is_ok());
        let guesses = allowed.map(|path| format!("{origin}{path}")).collect();
        LinkGroup::split(&group_id, &Lineage::sitemap(Source::Seed, &seed.url, 1), guesses)
    } else {
        LinkGroup::split(&group_id, &Lineage::sitemap(Source::Link, &robots_url, 1), rules.sitemap_urls(&robots_url))
    };
    if let Some(reason) = rules.sitemaps_cut() {
        let example = Example { url: robots_url, source_url: None, detail: Some(reason.to_string()) };
        let finding = Some(Box::new(PageFinding { finding: Finding::Truncated, example }));
        let no_links = LinkGroup::new(format!("cut {group_id}"), seed.lineage.link_from(&seed.url), Vec::new());
        groups.push(LinkGroup { finding, ..no_links });
    }
    // The scope must grow to where the seed's redirects ended, or the sitemaps' URLs are dropped. The parser asks for
    // that along with the page's links, but this page may have none. So a group without links asks for it here.
    if seed.lineage.hops > 0 {
        let no_links = LinkGroup::new(String::new(), seed.lineage.link_from(&seed.url), Vec::new());
        groups.push(LinkGroup { extends_scope: true, ..no_links });
    }
    groups
}
