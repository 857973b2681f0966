//! The checks of what a link, a canonical URL or a sitemap's entry leads to.

use seine_content::outline::{Outline, Reference, ReferenceKind};

use super::issue::{Finding, Issue};
use super::site::{Site, UrlId};

/// Why search engines will not index a URL.
pub enum Flaw {
    Redirect,
    Broken,
    Noindex,
    NotCanonical,
}

/// With words that can follow the URL.
pub fn flaw_of(site: &Site, id: UrlId) -> Option<(Flaw, String)> {
    let known = &site[id];
    if let Some(target) = &known.redirect_to {
        let last = &site[site.after_redirects(id)];
        // The last URL that has a row may itself redirect, out of the job's scope or in a loop.
        let end = if last.redirect_to.is_none() { &last.url } else { target };
        Some((Flaw::Redirect, format!("redirects to {end}")))
    } else if known.is_broken {
        Some((Flaw::Broken, known.status.map_or("gives no response".to_owned(), |status| format!("answers {status}"))))
    } else if known.noindex {
        Some((Flaw::Noindex, "has noindex".to_owned()))
    } else {
        site.other_canonical(id).map(|canonical| (Flaw::NotCanonical, format!("names {canonical} as canonical")))
    }
}

fn urls_of(kind: ReferenceKind, outline: &Outline) -> impl Iterator<Item = &str> {
    outline.references.iter().filter(move |reference| reference.kind == kind).map(|reference| &*reference.url)
}

pub fn in_links(site: &Site, id: UrlId, links: &[(&Reference, UrlId)]) -> Vec<Finding> {
    let mut findings = Vec::new();
    for &(Reference { url, kind, .. }, target) in links {
        if *kind == ReferenceKind::Link
            && site[target].redirect_to.is_some()
            && let Some((_, words)) = flaw_of(site, target)
        {
            findings.push(Issue::LinkToRedirect.at(id, format!("{url} {words}")));
        }
    }
    findings
}

pub fn in_canonical(site: &Site, id: UrlId, outline: &Outline) -> Vec<Finding> {
    let mut findings = Vec::new();
    let mut named = urls_of(ReferenceKind::Canonical, outline);
    if let Some(first) = named.next()
        && let Some(other) = named.find(|url| *url != first)
    {
        findings.push(Issue::MultipleCanonicals.at(id, format!("{first} and {other}")));
    }
    let Some(canonical) = site.other_canonical(id) else { return findings };
    if site[id].noindex {
        findings.push(Issue::NoindexWithCanonical.at(id, format!("it has noindex, and names {canonical}")));
    }
    if let Some((flaw, words)) = site.find(canonical).and_then(|target| flaw_of(site, target)) {
        let issue = match flaw {
            Flaw::Redirect => Issue::CanonicalRedirect,
            Flaw::Broken => Issue::CanonicalBroken,
            Flaw::Noindex => Issue::CanonicalNoindex,
            Flaw::NotCanonical => Issue::CanonicalChain,
        };
        findings.push(issue.at(id, format!("{canonical} {words}")));
    }
    findings
}

/// These findings belong to the URLs that are listed.
pub fn in_sitemap(site: &Site, sitemap_url: &str, outline: &Outline) -> Vec<Finding> {
    let mut findings = Vec::new();
    for listed in urls_of(ReferenceKind::Sitemap, outline).filter_map(|url| site.find(url)) {
        let Some((flaw, words)) = flaw_of(site, listed) else { continue };
        let issue = match flaw {
            Flaw::Redirect => Issue::SitemapRedirect,
            Flaw::Broken => Issue::SitemapBroken,
            // Sitemaps themselves are often served with `X-Robots-Tag: noindex`, and rightly so.
            Flaw::Noindex if site[listed].is_sitemap => continue,
            Flaw::Noindex => Issue::SitemapNoindex,
            Flaw::NotCanonical => Issue::SitemapNotCanonical,
        };
        findings.push(issue.at(listed, format!("it {words}, and is in {sitemap_url}")));
    }
    findings
}
