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

/// Where a visitor who asks for some URL ends.
struct Breakage {
    url: String,
    status: Option<u16>,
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

    fn add_line(
        &self,
        table: &mut Table,
        linked: &str,
        via: Via,
        from: Option<&str>,
        text: Option<&str>,
    ) -> Result<()> {
        let key = format!("{} {} {linked}", self.url, from.unwrap_or_default());
        table.add(key, json!([self.url, self.status, via, from, text, linked, self.reason]))
    }
}

pub async fn fill(crawl: &Crawl<'_>, table: &mut Table) -> Result<()> {
    let broken = find_broken(crawl).await?;
    if broken.is_empty() {
        return Ok(());
    }

    for (seed, breakage) in broken.iter().filter(|(_, breakage)| breakage.is_seed) {
        breakage.add_line(table, seed, Via::Seed, None, None)?;
    }
    // Of links that differ only in ignored parameters, one was requested for all.
    let by_key: HashMap<_, _> = broken.iter().map(|(url, breakage)| (crawl.duplicate_key(url), breakage)).collect();
    // A guessed sitemap gets no line, since nothing links to it.
    let mut add_page = |page: Referrer| {
        for (url, group) in page.links() {
            if let Some(breakage) = broken.get(url).or_else(|| by_key.get(&crawl.duplicate_key(url)).copied()) {
                breakage.add_line(table, url, Via::of(&group.lineage), Some(&page.row.url), page.anchor_text(url))?;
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
