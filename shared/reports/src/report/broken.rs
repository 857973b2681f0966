//! One line for each page that links to something broken.

use std::collections::HashMap;

use anyhow::Result;
use seine_model::row::{Reason, ReasonCode, Row};
use seine_model::url::{Kind, Source};
use serde_json::json;

use crate::chains::{Answer, Chain, End};
use crate::graph::Via;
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
        let is_seed = (row.kind, row.source) == (Kind::Page, Source::Seed);
        let breakage = || Self { url: row.url.clone(), status: row.status, reason: row.reason.clone(), is_seed };
        Answer::of(row).is_broken().then(breakage)
    }

    fn of_chain(chain: &Chain, end: End) -> Option<Self> {
        let endless = |reason: Reason| (chain.start.as_str(), chain.statuses.first().copied(), Some(reason));
        let (url, status, reason) = match end {
            End::Answer(answer) if answer.is_broken() => (chain.last(), answer.status, answer.reason),
            End::Loop => endless(Reason::new(ReasonCode::RedirectLoop, "its redirects go round in a circle")),
            End::TooLong => endless(Reason::new(ReasonCode::RedirectHops, "more redirects than a browser follows")),
            End::Answer(_) | End::NotFollowed => return None,
        };
        Some(Self { url: url.to_owned(), status, reason, is_seed: chain.starts_at_seed() })
    }

    fn add(&self, table: &mut Table, linked: &str, via: Via, from: Option<&str>, text: Option<&str>) -> Result<()> {
        let key = format!("{} {} {linked}", self.url, from.unwrap_or_default());
        table.add(key, json!([self.url, self.status, via, from, text, linked, self.reason]))
    }
}

pub async fn fill(crawl: &Crawl<'_>, table: &mut Table) -> Result<()> {
    let (mut broken, mut redirected) = (HashMap::new(), Vec::new());
    let reading = crawl.chains(
        |row| {
            // Each origin may lack a robots.txt, and nothing is wrong with that.
            broken.extend(Breakage::of_row(row).filter(|_| row.kind != Kind::Robots).map(|it| (row.url.clone(), it)));
            Ok(())
        },
        |chain, end| {
            redirected.extend(Breakage::of_chain(&chain, end).map(|breakage| (chain.start, breakage)));
            Ok(())
        },
    );
    reading.await?;
    broken.extend(redirected);
    if broken.is_empty() {
        return Ok(());
    }

    for (seed, breakage) in broken.iter().filter(|(_, breakage)| breakage.is_seed) {
        breakage.add(table, seed, Via::Seed, None, None)?;
    }
    // Of links that differ only in ignored parameters, one was requested for all.
    let by_key: HashMap<_, _> = broken.iter().map(|(url, breakage)| (crawl.key(url), breakage)).collect();
    // A guessed sitemap gets no line, since nothing links to it.
    let reading = crawl.referrers(crawl.terms(), Row::is_content, |page| {
        for (url, group) in page.links() {
            if let Some(breakage) = broken.get(url).or_else(|| by_key.get(&crawl.key(url)).copied()) {
                breakage.add(table, url, Via::of(&group.lineage), Some(&page.row.url), page.anchor_text(url))?;
            }
        }
        Ok(())
    });
    reading.await
}
