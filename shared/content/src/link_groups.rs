//! A page's links in groups, by the priority that their place on the page gives them.

use std::collections::{HashMap, HashSet};

use seine_model::message::{LinkGroup, Page};
use seine_model::url::Lineage;
use seine_rules::redirects;

use crate::resolve::Resolver;
use crate::scan::{Region, Scan};
use crate::trap_signs::TrapSigns;

/// The share of a seed's own priority that the links in these regions get. A site's menus name its main pages.
const MENU_SHARES: [(Region, f64); 2] = [(Region::Header, 1.0), (Region::Footer, 0.99)];

/// Advertisements load frames within frames without end.
const MAX_FRAME_NESTING: u8 = 3;

/// The regions whose links the scan must tell apart.
pub fn regions(page: &Page, skip_hidden: bool) -> Vec<Region> {
    let mut regions = Vec::new();
    if page.lineage.is_seed() {
        regions.extend(MENU_SHARES.iter().map(|(region, _)| *region));
    }
    if skip_hidden {
        regions.push(Region::Hidden);
    }
    regions
}

/// `links` are all that the scan found, resolved.
pub fn in_body(
    page: &Page,
    scan: &Scan,
    resolver: &Resolver,
    mut links: Vec<String>,
    signs: &TrapSigns,
) -> Vec<LinkGroup> {
    let lineage = page.lineage.link_from(&page.url);
    let mut groups = Vec::new();

    let hidden = take_out(&mut links, &only_hidden(scan, resolver));
    for group in LinkGroup::split(&format!("hidden {}", page.url), &lineage, hidden) {
        groups.push(LinkGroup { hidden: true, ..group });
    }
    for (region, share) in MENU_SHARES {
        let in_region = resolved_in(region, scan, resolver);
        let urls = take_out(&mut links, &in_region);
        let lineage = Lineage { priority: page.lineage.priority * share, ..lineage.clone() };
        groups.extend(LinkGroup::split(&format!("{share} {}", page.url), &lineage, urls));
    }
    let filters = take_out(&mut links, &signs.filters);
    let paging = take_out(&mut links, &signs.paging);
    groups.extend(LinkGroup::split(&page.url, &lineage, links));
    if !filters.is_empty() {
        for group in LinkGroup::split(&format!("filters {}", page.url), &lineage, filters) {
            groups.push(LinkGroup { are_filters: true, ..group });
        }
    }
    if !paging.is_empty() {
        let lineage = Lineage { depth: page.lineage.depth, ..lineage };
        for group in LinkGroup::split(&format!("paging {}", page.url), &lineage, paging) {
            groups.push(LinkGroup { are_paging: true, ..group });
        }
    }
    for group in &mut groups {
        group.fingerprint.clone_from(&signs.fingerprint);
    }
    extending_scope(page, groups)
}

/// A seed that refreshes to another URL has moved there, as if by a redirect. `None` if it only comes back.
pub fn moved_seed(page: &Page, target: String) -> Option<LinkGroup> {
    let next = redirects::follow(page, &target);
    if next.is_a_loop || next.lineage.is_redirect_revisit() {
        return None;
    }
    Some(LinkGroup::new(format!("refresh {}", page.url), next.lineage, vec![target]))
}

/// A second request for the page, or for an earlier URL of its chain. `None` unless there are new cookies to send.
pub fn revisit(page: &Page, url: &str) -> Option<LinkGroup> {
    let next = redirects::follow(page, url);
    let id = format!("revisit {}", page.url);
    next.lineage.is_redirect_revisit().then(|| LinkGroup::new(id, next.lineage, vec![url.to_owned()]))
}

/// Removes the `wanted` URLs from `links`, and gives them in the page's order.
fn take_out(links: &mut Vec<String>, wanted: &HashSet<String>) -> Vec<String> {
    if wanted.is_empty() {
        return Vec::new();
    }
    links.extract_if(.., |url| wanted.contains(url)).collect()
}

pub fn in_headers(page: &Page, urls: Vec<String>) -> Vec<LinkGroup> {
    extending_scope(page, LinkGroup::split(&format!("headers {}", page.url), &page.lineage.link_from(&page.url), urls))
}

/// The page where a seed's redirects end belongs to the job's scope, like the seed.
fn extending_scope(page: &Page, groups: Vec<LinkGroup>) -> Vec<LinkGroup> {
    let extends_scope = page.lineage.is_seed() && page.lineage.hops > 0;
    groups.into_iter().map(|group| LinkGroup { extends_scope, ..group }).collect()
}

/// The limit on bytes leaves out only links that it also leaves out of the page's own.
fn resolved_in(region: Region, scan: &Scan, resolver: &Resolver) -> HashSet<String> {
    resolver.resolve_all(scan.links_in(region)).0.into_iter().collect()
}

/// A URL that the page also links to in plain sight is not hidden.
fn only_hidden(scan: &Scan, resolver: &Resolver) -> HashSet<String> {
    let mut hidden = resolved_in(Region::Hidden, scan, resolver);
    if hidden.is_empty() {
        return hidden;
    }
    // For each link as it is written, how many of its kind are hidden. Any more than those are visible.
    let mut counts: HashMap<&str, usize> = HashMap::new();
    for href in scan.links_in(Region::Hidden) {
        *counts.entry(href).or_default() += 1;
    }
    for href in scan.links.iter() {
        if let Some(count) = counts.get_mut(href).filter(|count| **count > 0) {
            *count -= 1;
        } else if let Some(url) = resolver.resolve(href) {
            hidden.remove(&url);
        }
    }
    hidden
}

/// Also says whether the limit left some out.
pub fn assets(page: &Page, hrefs: &[String], resolver: &Resolver) -> (Vec<LinkGroup>, bool) {
    let (urls, is_cut) = resolve_loaded(hrefs, resolver);
    (LinkGroup::split(&format!("assets {}", page.url), &page.lineage.asset_of(&page.url), urls), is_cut)
}

/// These must come after the page's links. A frame that the job may follow has then been admitted as a page, and only
/// the others become assets.
pub fn frames(page: &Page, hrefs: &[String], resolver: &Resolver) -> Vec<LinkGroup> {
    if hrefs.is_empty() || page.lineage.frames >= MAX_FRAME_NESTING {
        return Vec::new();
    }
    let (urls, _) = resolve_loaded(hrefs, resolver);
    LinkGroup::split(&format!("frames {}", page.url), &page.lineage.frame_of(&page.url), urls)
}

fn resolve_loaded(hrefs: &[String], resolver: &Resolver) -> (Vec<String>, bool) {
    // An empty URL, or a fragment alone, would stand for the base.
    let hrefs = hrefs.iter().filter(|href| !href.trim().is_empty() && !href.starts_with('#'));
    resolver.resolve_all(hrefs.map(String::as_str))
}
