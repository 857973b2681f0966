//! One line for each page that links to something broken.

use std::collections::HashMap;

use anyhow::Result;
use seine_model::row::{Reason, ReasonCode, Row, join_rules};
use seine_model::url::{Kind, Source};
use serde_json::json;

use crate::graph::{Referrer, Via};
use crate::redirect_paths::{PathEnd, RedirectPath};
use crate::{Crawl, Table};

pub const COLUMNS: &[&str] = &["url", "status", "source", "source_url", "anchor_text", "linked_url", "reason"];

pub struct BrokenLink<'a> {
    pub breakage: &'a Breakage,
    /// `None` for a seed.
    pub source_url: Option<&'a str>,
    pub linked_url: &'a str,
    via: Via,
    anchor_text: Option<&'a str>,
}

/// Where a visitor who asks for some URL ends.
pub struct Breakage {
    url: String,
    pub status: Option<u16>,
    reason: Option<Reason>,
    is_seed: bool,
}

impl Breakage {
    fn of_row(row: &Row) -> Option<Self> {
        // Each origin may lack a robots.txt, and nothing is wrong with that.
        if row.kind == Kind::Robots || !join_rules::is_broken(row.outcome, row.status, row.reason.as_ref()) {
            return None;
        }
        let is_seed = row.kind == Kind::Page && row.source == Source::Seed;
        Some(Self { url: row.url.clone(), status: row.status, reason: row.reason.clone(), is_seed })
    }

    fn of_redirects(path: &RedirectPath, end: PathEnd) -> Option<Self> {
        let is_seed = path.starts_at_seed();
        let never_ends = match end {
            PathEnd::Reached(last) if last.is_broken() => {
                return Some(Self { url: path.last().to_owned(), status: last.status, reason: last.reason, is_seed });
            }
            PathEnd::Reached(_) | PathEnd::NotFollowed => return None,
            PathEnd::Loop => Reason::new(ReasonCode::RedirectLoop, "its redirects go round in a circle"),
            PathEnd::TooLong => Reason::new(ReasonCode::RedirectHops, "more redirects than a browser follows"),
        };
        Some(Self {
            url: path.start.clone(),
            status: path.statuses.first().copied(),
            reason: Some(never_ends),
            is_seed,
        })
    }
}

pub async fn fill(crawl: &Crawl<'_>, table: &mut Table) -> Result<()> {
    let mut add_line = |link: BrokenLink| {
        let BrokenLink { breakage, via, source_url, anchor_text, linked_url } = link;
        let Breakage { url, status, reason, .. } = breakage;
        let key = format!("{url} {} {linked_url}", source_url.unwrap_or_default());
        table.add(key, json!([url, status, via, source_url, anchor_text, linked_url, reason]))
    };
    each_link(crawl, &mut add_line).await
}

/// A link may come twice.
pub async fn each_link(crawl: &Crawl<'_>, each: &mut dyn FnMut(BrokenLink) -> Result<()>) -> Result<()> {
    let broken = find_broken(crawl).await?;
    if broken.is_empty() {
        return Ok(());
    }

    for (seed, breakage) in broken.iter().filter(|(_, breakage)| breakage.is_seed) {
        each(BrokenLink { breakage, via: Via::Seed, source_url: None, anchor_text: None, linked_url: seed })?;
    }
    // Of links that differ only in ignored parameters, one was requested for all.
    let by_key: HashMap<_, _> = broken.iter().map(|(url, breakage)| (crawl.duplicate_key(url), breakage)).collect();
    // A guessed sitemap gets no line, since nothing links to it.
    let mut add_page = |page: Referrer| {
        for (url, group) in page.links() {
            if let Some(breakage) = broken.get(url).or_else(|| by_key.get(&crawl.duplicate_key(url)).copied()) {
                each(BrokenLink {
                    breakage,
                    via: Via::of(&group.lineage),
                    source_url: Some(&page.row.url),
                    anchor_text: page.anchor_text(url),
                    linked_url: url,
                })?;
            }
        }
        Ok(())
    };
    crawl.referrers(crawl.parse_options(), &Row::is_content, &mut add_page).await
}

/// The URLs that are broken themselves, and those whose redirects lead to no page.
async fn find_broken(crawl: &Crawl<'_>) -> Result<HashMap<String, Breakage>> {
    let mut broken = HashMap::new();
    let mut add_row = |row: &Row| {
        if let Some(breakage) = Breakage::of_row(row) {
            broken.insert(row.url.clone(), breakage);
        }
        Ok(())
    };
    let mut redirected = Vec::new();
    let mut add_path = |path: RedirectPath, end: PathEnd| {
        if let Some(breakage) = Breakage::of_redirects(&path, end) {
            redirected.push((path.start, breakage));
        }
        Ok(())
    };
    crawl.redirect_paths(&mut add_row, &mut add_path).await?;
    broken.extend(redirected);
    Ok(broken)
}
