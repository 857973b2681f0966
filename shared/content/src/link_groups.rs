//! A page's links in groups, by the priority that their place on the page gives them.

use std::collections::{HashMap, HashSet};

use seine_model::message::{LinkGroup, Page};
use seine_model::url::{Kind, Lineage};

use crate::resolve::Resolver;
use crate::scan::{Region, Scan};

/// Of a seed's own priority. A site's menus name its main pages.
const SHARES: [(Region, f64); 2] = [(Region::Header, 1.0), (Region::Footer, 0.99)];

pub fn regions(page: &Page, skip_hidden: bool) -> Vec<Region> {
    let menus = SHARES.iter().map(|(region, _)| *region).filter(|_| page.lineage.is_seed());
    menus.chain(skip_hidden.then_some(Region::Hidden)).collect()
}

/// `links` are all that the scan found, resolved.
pub fn groups(page: &Page, scan: &Scan, resolver: &Resolver, mut links: Vec<String>) -> Vec<LinkGroup> {
    let (lineage, mut groups) = (page.lineage.link_from(&page.url), Vec::new());
    let placed = |wanted| scan.placed.iter().filter(move |(region, _)| *region == wanted).map(|(_, href)| href);
    let mut take = |urls: HashSet<String>| links.extract_if(.., |url| !urls.is_empty() && urls.contains(url)).collect();

    let hidden = take(only_hidden(&scan.links, placed(Region::Hidden), resolver));
    let hidden = LinkGroup::split(&format!("hidden {}", page.url), &lineage, hidden);
    groups.extend(hidden.into_iter().map(|group| LinkGroup { hidden: true, ..group }));
    for (region, share) in SHARES {
        let urls = take(placed(region).filter_map(|href| resolver.resolve(href)).collect());
        let lineage = Lineage { priority: page.lineage.priority * share, ..lineage.clone() };
        groups.extend(LinkGroup::split(&format!("{share} {}", page.url), &lineage, urls));
    }
    groups.extend(LinkGroup::split(&page.url, &lineage, links));

    extending_scope(page, groups)
}

pub fn in_headers(page: &Page, urls: Vec<String>) -> Vec<LinkGroup> {
    extending_scope(page, LinkGroup::split(&format!("headers {}", page.url), &page.lineage.link_from(&page.url), urls))
}

fn extending_scope(page: &Page, groups: Vec<LinkGroup>) -> Vec<LinkGroup> {
    let extends_scope = page.lineage.is_seed() && page.lineage.hops > 0;
    groups.into_iter().map(|group| LinkGroup { extends_scope, ..group }).collect()
}

/// A URL that the page also links to in plain sight is not hidden.
fn only_hidden<'a>(all: &[String], hidden: impl Iterator<Item = &'a String>, resolver: &Resolver) -> HashSet<String> {
    let mut times: HashMap<String, i64> = HashMap::new();
    hidden.filter_map(|href| resolver.resolve(href)).for_each(|url| *times.entry(url).or_default() += 1);
    if !times.is_empty() {
        for url in all.iter().filter_map(|href| resolver.resolve(href)) {
            times.entry(url).and_modify(|times| *times -= 1);
        }
    }
    times.into_iter().filter(|(_, times)| *times >= 0).map(|(url, _)| url).collect()
}

/// Also says whether the limit left some out.
pub fn assets(page: &Page, hrefs: &[String], resolver: &Resolver) -> (Vec<LinkGroup>, bool) {
    // An empty URL, or a fragment alone, would stand for the base.
    let hrefs: Vec<String> = hrefs.iter().filter(|it| !it.trim().is_empty() && !it.starts_with('#')).cloned().collect();
    let lineage = Lineage { kind: Kind::Asset, priority: page.lineage.priority, ..page.lineage.link_from(&page.url) };
    let (urls, is_cut) = resolver.resolve_all(&hrefs);
    (LinkGroup::split(&format!("assets {}", page.url), &lineage, urls), is_cut)
}
