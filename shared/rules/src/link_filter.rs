//! Whether a link belongs in a job.

use seine_model::job::{DropReason, JobOptions};
use seine_model::url::{self, Kind, Lineage, MAX_REDIRECT_HOPS, MAX_URL_LENGTH, Source, Url};

use crate::extensions;
use crate::scope::Scope;

/// Files in a chain of sitemap indexes. The protocol allows two, and some sites have three.
const MAX_SITEMAP_NESTING: u32 = 4;
/// Style sheets that import style sheets, and then their images.
const MAX_ASSET_NESTING: u32 = 5;

/// Gives the link as a URL, or the reason to drop it.
///
/// The user asked for a seed by name, so the rules that shape discovery spare seeds and their redirects.
pub fn check(link: &str, lineage: &Lineage, options: &JobOptions, scope: &Scope) -> Result<Url, DropReason> {
    let drop_if = |holds: bool, reason| if holds { Err(reason) } else { Ok(()) };
    drop_if(link.len() > MAX_URL_LENGTH, DropReason::UrlLength)?;
    let is_found = lineage.depth > 0;
    drop_if(is_found && lineage.kind == Kind::Page && scope.plainly_lacks(link), DropReason::Scope)?;
    let url = url::parse(link).ok_or(DropReason::Invalid)?;
    let is_sitemap = lineage.kind == Kind::Sitemap;

    // A page needs its assets wherever they are.
    let is_asset = lineage.kind == Kind::Asset;
    let may_be_anywhere = !is_found || is_asset || (is_sitemap && is_vouched_for(&url, lineage));
    drop_if(!may_be_anywhere && !scope.contains(&url), DropReason::Scope)?;
    drop_if(options.exclude.iter().any(|pattern| pattern.matches(&url)), DropReason::Exclude)?;
    drop_if(lineage.hops > MAX_REDIRECT_HOPS, DropReason::RedirectHops)?;
    // It is fetched anyway, and has a row of its own kind.
    drop_if(is_found && url::path_and_query(&url) == "/robots.txt", DropReason::RobotsTxt)?;
    if is_sitemap {
        drop_if(lineage.depth > MAX_SITEMAP_NESTING, DropReason::SitemapNesting)?;
    } else if is_asset {
        drop_if(lineage.depth > options.max_depth.saturating_add(MAX_ASSET_NESTING), DropReason::MaxDepth)?;
    } else if is_found {
        drop_if(lineage.source == Source::Link && !options.follow_links, DropReason::FollowLinks)?;
        drop_if(
            !options.include.is_empty() && !options.include.iter().any(|pattern| pattern.matches(&url)),
            DropReason::Include,
        )?;
        let is_kept = |skipped| {
            options.keep_extensions.iter().any(|kept| kept.trim_start_matches('.').eq_ignore_ascii_case(skipped))
        };
        drop_if(extensions::skipped(url.path()).is_some_and(|skipped| !is_kept(skipped)), DropReason::Extension)?;
        drop_if(lineage.depth > options.max_depth, DropReason::MaxDepth)?;
        drop_if(options.min_priority.is_some_and(|least| lineage.priority + 1e-9 < least), DropReason::MinPriority)?;
    }
    Ok(url)
}

/// robots.txt may name a sitemap on any host, and an index those of its own domain.
fn is_vouched_for(sitemap: &Url, lineage: &Lineage) -> bool {
    let from = lineage.source_url.as_deref().and_then(url::parse);
    lineage.depth == 1 || from.is_some_and(|from| url::domain(&from) == url::domain(sitemap))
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
        let (moved, link) = (seed.redirect_from(""), seed.link_from(""));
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
