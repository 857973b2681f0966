//! Where an origin's sitemaps are looked for.

use seine_model::message::LinkGroup;
use seine_model::row::{Cause, Verdict};
use seine_model::url::{self, Lineage, Source};
use seine_rules::robots::RobotsPolicy;

const USUAL_PATHS: [&str; 2] = ["/sitemap.xml", "/sitemap_index.xml"];

/// Whether the verdict is on a seed whose origin is worth the search: one that neither redirects nor is shut.
pub fn starts_a_search(verdict: &Verdict) -> bool {
    let is = |cause: Cause| verdict.reason.as_ref().is_some_and(|reason| reason.is(cause));
    let is_home = verdict.response.as_ref().is_some_and(|facts| !facts.is_redirect()) && !is(Cause::BotWall);
    verdict.lineage.is_seed() && (is_home || is(Cause::Robots))
}

/// Those that robots.txt names, or else those of the usual paths that it allows.
pub fn find(seed: &Verdict, policy: &RobotsPolicy) -> Vec<LinkGroup> {
    let (origin, RobotsPolicy::Rules(rules)) = (url::split_origin(&seed.url).0, policy) else { return Vec::new() };
    let (lineage, urls) = if rules.sitemaps.is_empty() {
        let allowed = USUAL_PATHS.into_iter().filter(|path| policy.check(path).is_ok());
        (Lineage::sitemap(Source::Seed, &seed.url, 1), allowed.map(|path| format!("{origin}{path}")).collect())
    } else {
        let robots = format!("{origin}/robots.txt");
        (Lineage::sitemap(Source::Link, &robots, 1), rules.sitemap_urls(&robots))
    };
    let mut groups = LinkGroup::split(&format!("sitemaps {origin}"), &lineage, urls);
    // The parser extends the scope along with a page's links, and this page may have none.
    if seed.lineage.hops > 0 {
        let no_links = LinkGroup::new(String::new(), seed.lineage.link_from(&seed.url), Vec::new());
        groups.push(LinkGroup { extends_scope: true, ..no_links });
    }
    groups
}
