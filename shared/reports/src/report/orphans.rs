//! URLs that a sitemap lists and no other page links to.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashMap};

use anyhow::Result;
use seine_archive::Sorter;
use seine_content::{DeclaredType, declared_type};
use seine_model::row::Row;
use seine_model::url::Kind;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::graph::{Referrer, Via};
use crate::groups::each_group;
use crate::redirect_paths::{PathEnd, RedirectPath};
use crate::{Crawl, Table};

pub const COLUMNS: &[&str] = &["url", "status", "sitemap", "title"];
/// Of two pages that link to a URL, at least one is another page.
const ENOUGH_LINKS: u8 = 2;
const RECENT_URLS: usize = 50_000;

/// What is sorted under a URL.
#[derive(Serialize, Deserialize)]
enum UrlFact {
    ListedIn(String),
    LinkedFrom(String),
    RedirectsTo(Vec<String>),
    Answered { status: Option<u16>, title: Option<String> },
}

pub async fn fill(crawl: &Crawl<'_>, table: &mut Table) -> Result<()> {
    let mut links = Sorter::default();
    let mut facts = Sorter::default();
    let mut add_row =
        |row: &Row| facts.push(row.url.clone(), &UrlFact::Answered { status: row.status, title: row.title.clone() });
    let mut add_path = |path: RedirectPath, _: PathEnd| {
        if path.starts_at_seed() {
            links.push(path.last().to_owned(), &UrlFact::LinkedFrom(path.start.clone()))?;
        }
        links.push(path.start, &UrlFact::RedirectsTo(path.hops))
    };
    crawl.redirect_paths(&mut add_row, &mut add_path).await?;

    // Most links are a site's menus, which need not be sorted once for each page.
    let mut recent: HashMap<String, u8> = HashMap::new();
    let mut add_page = |page: Referrer| {
        // A page's copies for programs, such as its API's answer or its feed, name it in turn. No visitor comes that way.
        let is_html = matches!(
            declared_type(page.row.content_type.as_deref()),
            DeclaredType::Html | DeclaredType::Xhtml | DeclaredType::Unknown
        );
        let mut targets = BTreeSet::new();
        for (url, group) in page.links().filter(|(_, group)| group.lineage.kind == Kind::Page) {
            match Via::of(&group.lineage) {
                Via::Sitemap => facts.push(url.to_owned(), &UrlFact::ListedIn(page.row.url.clone()))?,
                _ if is_html => targets.extend([Cow::Borrowed(url), crawl.duplicate_key(url)]),
                _ => {}
            }
        }
        if recent.len() > RECENT_URLS {
            recent.clear();
        }
        for url in targets {
            let times = recent.entry(url.to_string()).or_default();
            if *times < ENOUGH_LINKS {
                *times += 1;
                links.push(url.into_owned(), &UrlFact::LinkedFrom(page.row.url.clone()))?;
            }
        }
        Ok(())
    };
    crawl.referrers(crawl.parse_options(), &Row::is_content, &mut add_page).await?;

    each_group(links, |url, links| credit_links(url, &links, &mut facts))?;
    each_group(facts, |url, facts| add_if_orphan(url, facts, table))
}

/// A link to `url` is also one to wherever it redirects.
fn credit_links(url: String, links: &[UrlFact], facts: &mut Sorter<UrlFact>) -> Result<()> {
    let mut targets = vec![&url];
    for fact in links {
        if let UrlFact::RedirectsTo(hops) = fact {
            targets.extend(hops);
        }
    }
    for target in targets {
        if let Some(link) = links.iter().find(|fact| matches!(fact, UrlFact::LinkedFrom(page) if page != target)) {
            facts.push(target.clone(), link)?;
        }
    }
    Ok(())
}

fn add_if_orphan(url: String, facts: Vec<UrlFact>, table: &mut Table) -> Result<()> {
    let mut sitemap = None;
    let mut row_status = None;
    let mut row_title = None;
    for fact in facts {
        match fact {
            UrlFact::LinkedFrom(_) => return Ok(()),
            UrlFact::ListedIn(file) => sitemap = sitemap.or(Some(file)),
            UrlFact::Answered { status, title } => {
                row_status = status;
                row_title = title;
            }
            UrlFact::RedirectsTo(_) => {}
        }
    }
    let Some(sitemap) = sitemap else { return Ok(()) };
    table.add(url.clone(), json!([url, row_status, sitemap, row_title]))
}
