//! Whether a link belongs in a job.

use seine_model::job::{DropReason, JobOptions};
use seine_model::url::{self, Kind, Lineage, MAX_REDIRECT_HOPS, MAX_URL_LENGTH, Source, Url};

use crate::scope::Scope;
use crate::{actions, extensions, gates};

/// How many files a chain of sitemap indexes may have. The protocol allows two, and some sites have three.
const MAX_SITEMAP_NESTING: u32 = 4;
/// How far beyond `max_depth` an asset may be. Style sheets import style sheets, and those have images.
const MAX_ASSET_NESTING: u32 = 5;
/// The same where scripts' imports are fetched, whose chains are longer.
const MAX_IMPORT_NESTING: u32 = 20;
/// A priority is a product of fractions, so it can miss `min_priority` by a rounding error.
const PRIORITY_TOLERANCE: f64 = 1e-9;

/// Gives the link as a URL, or the reason to drop it. If several rules would drop it, the first gives the reason.
///
/// The user asked for a seed by name. So a seed and its redirects are exempt from the rules that limit what the crawl
/// discovers, such as the scope and `include`.
pub fn check(link: &str, lineage: &Lineage, options: &JobOptions, scope: &Scope) -> Result<Url, DropReason> {
    if link.len() > MAX_URL_LENGTH {
        return Err(DropReason::UrlLength);
    }
    let is_discovered = lineage.depth > 0;
    if is_discovered && lineage.kind == Kind::Page && lineage.chain.is_none() && scope.excludes_without_parsing(link) {
        return Err(DropReason::Scope);
    }
    let url = url::parse(link).ok_or(DropReason::Invalid)?;
    if is_discovered && !may_leave_scope(&url, lineage) && !scope.contains(&url) {
        return Err(DropReason::Scope);
    }
    if options.exclude.iter().any(|pattern| pattern.matches(&url)) {
        return Err(DropReason::Exclude);
    }
    if lineage.hops > MAX_REDIRECT_HOPS {
        return Err(DropReason::RedirectHops);
    }
    // An origin's robots.txt is fetched anyway, and gets a row of kind `robots`.
    if is_discovered && url::path_and_query(&url) == "/robots.txt" {
        return Err(DropReason::RobotsTxt);
    }
    match lineage.kind {
        Kind::Sitemap if lineage.depth > MAX_SITEMAP_NESTING => return Err(DropReason::SitemapNesting),
        Kind::Asset if lineage.depth > options.max_depth.saturating_add(asset_nesting(options)) => {
            return Err(DropReason::MaxDepth);
        }
        Kind::Link if options.trap_limit > 0 && actions::is_action(&url, lineage, options) => {
            return Err(DropReason::Action);
        }
        Kind::Page | Kind::Robots if is_discovered => check_discovered_page(&url, lineage, options)?,
        _ => {}
    }
    Ok(url)
}

fn asset_nesting(options: &JobOptions) -> u32 {
    if options.archival { MAX_IMPORT_NESTING } else { MAX_ASSET_NESTING }
}

fn check_discovered_page(url: &Url, lineage: &Lineage, options: &JobOptions) -> Result<(), DropReason> {
    if lineage.source == Source::Link && !options.follow_links {
        return Err(DropReason::FollowLinks);
    }
    let is_included = options.include.is_empty() || options.include.iter().any(|pattern| pattern.matches(url));
    if !is_included && !gates::is_detour(url, lineage) {
        return Err(DropReason::Include);
    }
    if options.trap_limit > 0 && actions::is_action(url, lineage, options) {
        return Err(DropReason::Action);
    }
    if !options.archival
        && let Some(extension) = extensions::skipped(url.path())
        && !options.keep_extensions.iter().any(|kept| kept.trim_start_matches('.').eq_ignore_ascii_case(extension))
    {
        return Err(DropReason::Extension);
    }
    if lineage.depth > options.max_depth {
        return Err(DropReason::MaxDepth);
    }
    if options.min_priority.is_some_and(|minimum| lineage.priority + PRIORITY_TOLERANCE < minimum) {
        return Err(DropReason::MinPriority);
    }
    Ok(())
}

fn may_leave_scope(url: &Url, lineage: &Lineage) -> bool {
    match lineage.kind {
        // A page needs its assets wherever they are, and a link can be broken anywhere.
        Kind::Asset | Kind::Link => true,
        // A robots.txt may name a sitemap on any host, and such a sitemap has depth 1.
        Kind::Sitemap if lineage.depth == 1 => true,
        // An index may name the sitemaps of its own domain.
        Kind::Sitemap => {
            let index = lineage.source_url.as_deref().and_then(url::parse);
            index.is_some_and(|index| url::domain(&index) == url::domain(url))
        }
        // A page cannot be had without passing its gate.
        Kind::Page => gates::is_detour(url, lineage),
        Kind::Robots => false,
    }
}

#[cfg(test)]
mod tests {
    use seine_model::job::ScopeKind;

    use super::*;

    #[test]
    fn each_rule_gives_its_reason() {
        let options = JobOptions {
            include: vec!["/in/*".parse().unwrap(), "*.txt".parse().unwrap()],
            exclude: vec!["*/out".parse().unwrap()],
            keep_extensions: vec![".PDF".into()],
            max_depth: 3,
            min_priority: Some(0.81),
            ..JobOptions::default()
        };
        let mut scope = Scope::new(ScopeKind::Domain);
        scope.add("a.com");
        let seed = Lineage::seed(false);
        let moved = seed.redirect_from("");
        let link = seed.link_from("");
        let longest = format!("http://a.com/in/{}", "x".repeat(1984));

        for (url, lineage, expected) in [
            ("http://a.com/in/a", &link, None),
            ("http://a.com/in/a.pdf", &link, None),
            ("http://a.com/in/a.zip/list?file=b.zip", &link, None),
            ("http://a.com/in/a", &link.link_from(""), None),
            (&longest, &link, None),
            ("http://a.com/a.zip", &seed, None),
            ("http://b.com/", &moved, None),
            ("http://b.com/s.xml.gz", &Lineage::sitemap(Source::Link, "http://a.com/robots.txt", 1), None),
            ("http://b.com/2.xml", &Lineage::sitemap(Source::Sitemap, "http://b.com/1.xml", 4), None),
            ("http://c.com/2.xml", &Lineage::sitemap(Source::Sitemap, "http://b.com/1.xml", 2), Some("scope")),
            (
                "http://a.com/2.xml",
                &Lineage::sitemap(Source::Sitemap, "http://a.com/1.xml", 5),
                Some("sitemap_nesting"),
            ),
            (&format!("{longest}x"), &link, Some("url_length")),
            ("http://b.com/in/a", &link, Some("scope")),
            ("http://b.com/in/a", &link.redirect_from(""), Some("scope")),
            ("http://a.com/in/out", &link, Some("exclude")),
            ("http://a.com/out", &moved, Some("exclude")),
            ("http://a.com/a", &link, Some("include")),
            ("http://a.com/in/a.JPG", &link, Some("extension")),
            ("http://a.com/in/a?replytocom=7", &link, Some("action")),
            ("http://a.com/in/login?next=/in/a", &link.link_from("http://a.com/in/a"), Some("action")),
            ("http://a.com/in/login", &link.link_from("http://a.com/in/a"), None),
            ("http://a.com/robots.txt", &link, Some("robots_txt")),
            ("http://a.com/in/a", &Lineage { hops: 11, ..moved.clone() }, Some("redirect_hops")),
            ("http://a.com/in/a", &Lineage { depth: 4, ..link.clone() }, Some("max_depth")),
            ("http://a.com/in/a", &Lineage { priority: 0.8, ..link.clone() }, Some("min_priority")),
        ] {
            assert_eq!(
                check(url, lineage, &options, &scope).err().map(|reason| reason.to_string()).as_deref(),
                expected,
                "{url}"
            );
        }
    }
}
