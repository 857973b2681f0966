//! What keeps a site's pages from doing well in search engines.

mod hreflang;
mod issue;
mod page;
mod site;
mod targets;

use anyhow::Result;
use seine_archive::Sorter;
use seine_content::outline::Detail;
use seine_model::row::Row;
use seine_model::url::{self, Kind};
use serde_json::json;

use self::hreflang::Translations;
use self::issue::{Finding, Issue};
use self::site::{Site, UrlId};
use crate::groups::each_group;
use crate::references::OutlinedResponse;
use crate::{Crawl, Table, words};

pub const COLUMNS: &[&str] = &["url", "issue", "detail", "inlinks", "click_depth"];
const MOST_CLICKS: u32 = 3;

/// The checks of one job, while its pages are read.
struct Audit<'a> {
    site: Site<'a>,
    /// They become lines once the whole link graph is known.
    findings: Sorter<Finding>,
    /// The indexable pages, under their origin and their title.
    titles: Sorter<UrlId>,
    descriptions: Sorter<UrlId>,
    translations: Translations,
}

pub async fn fill(crawl: &Crawl<'_>, table: &mut Table) -> Result<()> {
    let mut site = Site::new(&crawl.job.options.ignore_params);
    let mut add_row = |row: Row| {
        if row.kind != Kind::Robots {
            site.add(row);
        }
        Ok(())
    };
    crawl.rows(&mut add_row).await?;

    let mut audit = Audit {
        site,
        findings: Sorter::default(),
        titles: Sorter::default(),
        descriptions: Sorter::default(),
        translations: Translations::default(),
    };
    let is_wanted = |row: &Row| matches!(row.kind, Kind::Page | Kind::Sitemap);
    crawl.outlines(Detail::Urls, &is_wanted, &mut |page| audit.add(&page)).await?;
    audit.finish(table)
}

impl Audit<'_> {
    fn add(&mut self, response: &OutlinedResponse) -> Result<()> {
        let OutlinedResponse { row, outline, is_html } = response;
        let Some(id) = self.site.find(&row.url) else { return Ok(()) };
        if !is_html {
            return record(&mut self.findings, targets::in_sitemap(&self.site, &row.url, outline));
        }
        // A guessed sitemap that was answered with a page is no page of the site.
        if row.lineage().is_guess() {
            return Ok(());
        }
        let links = self.site.links_in(outline);
        self.site.add_links(id, &links);
        record(&mut self.findings, page::in_any_page(id, &row.url, outline))?;
        record(&mut self.findings, targets::in_links(&self.site, id, &links))?;
        record(&mut self.findings, targets::in_canonical(&self.site, id, outline))?;
        if !self.site.is_indexable(id) {
            return Ok(());
        }

        record(&mut self.findings, page::in_indexable_page(id, row.title.as_deref(), outline))?;
        record(&mut self.findings, self.translations.add(&self.site, id, outline))?;
        let origin = url::split_origin(&row.url).0;
        for (text, pages) in [(&row.title, &mut self.titles), (&outline.description, &mut self.descriptions)] {
            if let Some(text) = text {
                pages.push(format!("{origin} {text}"), &id)?;
            }
        }
        Ok(())
    }

    fn finish(self, table: &mut Table) -> Result<()> {
        let Self { mut site, mut findings, titles, descriptions, translations } = self;
        for (issue, texts) in [(Issue::DuplicateTitle, titles), (Issue::DuplicateDescription, descriptions)] {
            each_group(texts, |key, pages| record(&mut findings, duplicates(issue, &key, &pages)))?;
        }
        record(&mut findings, translations.without_return(&site))?;
        site.measure_links();
        record(&mut findings, site.ids().filter_map(|id| hard_to_reach(&site, id)))?;

        for sorted in findings.sorted()? {
            let (_, Finding { page, issue, detail }) = sorted?;
            let known = &site[page];
            // The issues keep the order in which they are declared.
            let key = format!("{:02} {} {detail}", issue as u8, known.url);
            table.add(key, json!([known.url, issue, detail, known.inlinks, known.click_depth]))?;
        }
        Ok(())
    }
}

fn record(findings: &mut Sorter<Finding>, found: impl IntoIterator<Item = Finding>) -> Result<()> {
    found.into_iter().try_for_each(|finding| findings.push(String::new(), &finding))
}

/// `key` is an origin, a space and the text that the pages share.
fn duplicates(issue: Issue, key: &str, pages: &[UrlId]) -> Vec<Finding> {
    if pages.len() < 2 {
        return Vec::new();
    }
    let text = key.split_once(' ').map_or(key, |(_, text)| text);
    let detail = format!("{} have {}", words::count(pages.len() as u64, "page"), page::quoted(text));
    pages.iter().map(|&page| issue.at(page, &detail)).collect()
}

fn hard_to_reach(site: &Site, id: UrlId) -> Option<Finding> {
    let known = &site[id];
    if !known.is_html || !site.is_indexable(id) {
        return None;
    }
    match known.click_depth {
        Some(clicks) if clicks > MOST_CLICKS => Some(Issue::DeepPage.at(id, format!("{clicks} clicks from a seed"))),
        None if known.inlinks == 0 => Some(Issue::NoInlinks.at(id, "no other page links to it")),
        None => Some(Issue::Unreachable.at(id, "no path of links leads to it from a seed")),
        Some(_) => None,
    }
}
