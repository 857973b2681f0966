//! One line for each page that links to something broken.

mod fragments;
mod targets;
mod unrequested;

use std::collections::{HashMap, HashSet};

use anyhow::Result;
use seine_content::outline::{Detail, Reference, ReferenceKind};
use seine_model::url::{self, Kind, Pattern};
use serde_json::json;

use self::fragments::Fragments;
use self::targets::Targets;
pub use self::targets::{Breakage, Judgement};
use crate::graph::Via;
use crate::references::OutlinedResponse;
use crate::{Crawl, Table};

pub const COLUMNS: &[&str] = &[
    "url",
    "status",
    "source",
    "source_url",
    "anchor_text",
    "linked_url",
    "reason",
    "kind",
    "page_views",
    "source_page_views",
];

pub struct BrokenLink<'a> {
    pub breakage: &'a Breakage,
    /// `None` for a seed.
    pub source_url: Option<&'a str>,
    pub linked_url: &'a str,
    pub via: Via,
    /// What the page names the URL as, such as `image`.
    pub kind: &'static str,
    pub anchor_text: Option<&'a str>,
}

impl BrokenLink<'_> {
    /// It sorts the links to one URL together.
    pub fn key(&self) -> String {
        format!("{} {} {}", self.breakage.url, self.source_url.unwrap_or_default(), self.linked_url)
    }
}

pub async fn fill(crawl: &Crawl<'_>, table: &mut Table) -> Result<()> {
    let page_views = crawl.page_views().await?;
    let views_of = |url: &str| page_views.as_ref()?.of(url);
    let mut add_line = |link: BrokenLink| {
        let BrokenLink { breakage, via, source_url, anchor_text, linked_url, kind } = link;
        let Breakage { url, status, reason, .. } = breakage;
        let views = views_of(url);
        let source_views = source_url.and_then(views_of);
        let cells = json!([url, status, via, source_url, anchor_text, linked_url, reason, kind, views, source_views]);
        table.add(link.key(), cells)
    };
    each_link(crawl, &[Judgement::Broken], &mut add_line).await
}

/// Hands over the links whose targets have one of these judgements, but for those that the job allows.
pub async fn each_link(
    crawl: &Crawl<'_>,
    wanted: &[Judgement],
    each: &mut dyn FnMut(BrokenLink) -> Result<()>,
) -> Result<()> {
    let options = &crawl.job.options;
    let Targets { by_url, redirect_ends, requested } = targets::find(crawl, wanted).await?;
    if by_url.is_empty() && !options.check_links {
        return Ok(());
    }
    let allowed: Vec<Pattern> =
        options.allow_broken.iter().filter_map(|it| Pattern::of_url_or_pattern(it).ok()).collect();
    let is_allowed = |url: &str| allowed.iter().any(|pattern| url::parse(url).is_some_and(|url| pattern.matches(&url)));
    let mut each = |link: BrokenLink| {
        if is_allowed(link.linked_url) || is_allowed(&link.breakage.url) { Ok(()) } else { each(link) }
    };

    // Of links that differ only in ignored parameters, one was requested for all.
    let by_key: HashMap<_, _> = by_url.iter().map(|entry| (crawl.duplicate_key(entry.0), entry)).collect();
    let target_of = |url: &str| by_url.get_key_value(url).or_else(|| by_key.get(&*crawl.duplicate_key(url)).copied());
    let mut linked = HashSet::new();
    let mut fragments = Fragments::default();
    let mut add_page = |page: OutlinedResponse| {
        let is_unrequested = |reference| requested.as_ref().is_some_and(|requested| requested.lacks(crawl, reference));
        let references = page.outline.references.iter().filter(|it| target_of(&it.url).is_some() || is_unrequested(it));
        for reference in one_for_each_url(references) {
            let target = target_of(&reference.url);
            linked.extend(target.map(|(requested_url, _)| requested_url));
            let unrequested =
                target.is_none().then(|| unrequested::judge(crawl, &reference.url, &page.row.url)).flatten();
            let Some(breakage) = target.map(|(_, breakage)| breakage).or(unrequested.as_ref()) else { continue };
            each(BrokenLink {
                breakage,
                source_url: Some(&page.row.url),
                linked_url: &reference.url,
                via: via(reference.kind, page.row.kind),
                kind: reference.kind.name(),
                anchor_text: reference.text.as_deref().filter(|_| reference.kind.leads_on()),
            })?;
        }
        if options.check_links { fragments.add_page(crawl, &page, &redirect_ends) } else { Ok(()) }
    };
    let detail = if options.check_links { Detail::Anchors } else { Detail::Texts };
    crawl.outlines(detail, &|_| true, &mut add_page).await?;

    // The crawl reads a few links that an outline lacks, such as those in SVG. A row still knows one page that has it.
    for (url, breakage) in &by_url {
        let via = breakage.found_via;
        let kind = match via {
            Via::Seed => "seed",
            Via::Link if !linked.contains(url) => ReferenceKind::Link.name(),
            Via::Asset if !linked.contains(url) => ReferenceKind::Asset.name(),
            _ => continue,
        };
        let source_url = breakage.found_on.as_deref();
        each(BrokenLink { breakage, source_url, linked_url: url, via, kind, anchor_text: None })?;
    }
    fragments.each_missing(&mut each)
}

/// Of a page's references to one URL, the first link that has a text, or else the first of all.
fn one_for_each_url<'a>(references: impl Iterator<Item = &'a Reference>) -> impl Iterator<Item = &'a Reference> {
    let has_text = |reference: &Reference| reference.kind.leads_on() && reference.text.is_some();
    let mut chosen: HashMap<&str, &Reference> = HashMap::new();
    for reference in references {
        let first = chosen.entry(&reference.url).or_insert(reference);
        if !has_text(first) && has_text(reference) {
            *first = reference;
        }
    }
    chosen.into_values()
}

fn via(reference: ReferenceKind, response: Kind) -> Via {
    match reference {
        ReferenceKind::Sitemap if response == Kind::Robots => Via::Robots,
        ReferenceKind::Sitemap | ReferenceKind::Feed => Via::Sitemap,
        kind if kind.is_loaded() && !kind.leads_on() => Via::Asset,
        _ => Via::Link,
    }
}
