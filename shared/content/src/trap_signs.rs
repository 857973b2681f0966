//! What dedup needs to know of a page to judge its links as parts of a trap. Most pages show no sign, and cost little.

use std::cell::LazyCell;
use std::collections::HashSet;

use encoding_rs::Encoding;
use seine_model::message::{Fingerprint, Page};
use seine_rules::paging::{self, FREE_FROM_DEPTH};
use seine_rules::traps::{filters, fingerprint, is_date_step};

use crate::page_text::PageText;
use crate::resolve::Resolver;
use crate::scan::{Scan, has_rel};

#[derive(Default)]
pub struct TrapSigns {
    pub fingerprint: Option<Box<Fingerprint>>,
    /// The links that turn a filter on or off.
    pub filters: HashSet<String>,
    /// The links that turn the pages of a list, where that adds no depth.
    pub paging: HashSet<String>,
}

/// A page of HTML that has been scanned.
pub struct ScannedPage<'a> {
    pub page: &'a Page,
    pub html: &'a [u8],
    pub encoding: &'static Encoding,
    pub scan: &'a Scan,
    pub resolver: &'a Resolver,
}

impl TrapSigns {
    /// `links` are all that the scan found, resolved.
    pub fn of(scanned: &ScannedPage, links: &[String], has_default_depth: bool) -> Self {
        let ScannedPage { page, html, encoding, scan, resolver } = *scanned;
        let text = LazyCell::new(|| PageText::of(html, encoding));
        let mut signs = Self::default();

        let candidates = filters::candidates(&page.url, links);
        if candidates.is_certain {
            signs.filters = candidates.links.iter().map(|link| link.to_string()).collect();
        } else if candidates.are_enough() && memchr::memmem::find(html, b"nofollow").is_some() {
            signs.filters = marked_nofollow(candidates, &text, resolver);
        }

        let mut items = Vec::new();
        if has_default_depth && page.lineage.depth >= FREE_FROM_DEPTH {
            signs.paging = paging_links(&page.url, links, &text, resolver);
            items.extend(links.iter().filter(|link| !signs.paging.contains(*link) && **link != page.url).cloned());
        }

        let may_be_a_trap = !signs.paging.is_empty()
            || scan.links.iter().any(fingerprint::is_relative_descent)
            || fingerprint::is_wanted(&page.url, links);
        if may_be_a_trap {
            signs.fingerprint = Some(Box::new(fingerprint::take(&page.url, &text.text, &text.images, links, &items)));
        }
        signs
    }
}

fn marked_nofollow(mut candidates: filters::Candidates, text: &PageText, resolver: &Resolver) -> HashSet<String> {
    let marked = text.anchors.iter().filter(|anchor| has_rel(&anchor.rels, "nofollow"));
    let marked: HashSet<String> = marked.filter_map(|anchor| resolver.resolve(&anchor.href)).collect();
    candidates.links.retain(|link| marked.contains(*link));
    if candidates.are_enough() { candidates.links.into_iter().map(str::to_owned).collect() } else { HashSet::new() }
}

fn paging_links(page: &str, links: &[String], text: &PageText, resolver: &Resolver) -> HashSet<String> {
    let mut found = HashSet::new();
    // The next page's URL is about as long as this one's. Without that, a long one would be read for each short link.
    for link in links.iter().filter(|link| page.len() <= 2 * link.len() + 100) {
        if paging::is_another_page(page, link) || is_date_step(page, link) {
            found.insert(link.clone());
        }
    }
    for anchor in &text.anchors {
        if paging::is_paging_relation(&anchor.rels) || paging::is_paging_text(&anchor.text) {
            found.extend(resolver.resolve(&anchor.href));
        }
    }
    found
}
