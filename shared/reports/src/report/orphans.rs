//! URLs that a sitemap lists and no other page links to.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashMap};

use anyhow::Result;
use seine_archive::Sorter;
use seine_model::row::Row;
use seine_model::url::Kind;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::graph::Via;
use crate::groups::each_group;
use crate::{Crawl, Table};

pub const COLUMNS: &[&str] = &["url", "status", "sitemap", "title"];
/// Of two pages that link to a URL, at least one is another page.
const ENOUGH_LINKS: u8 = 2;
const RECENT_URLS: usize = 50_000;

/// Kept under a URL.
#[derive(Serialize, Deserialize)]
enum Fact {
    ListedIn(String),
    LinkedFrom(String),
    RedirectsTo(Vec<String>),
    Answered { status: Option<u16>, title: Option<String> },
}

pub async fn fill(crawl: &Crawl<'_>, table: &mut Table) -> Result<()> {
    let (mut links, mut facts) = (Sorter::default(), Sorter::default());
    let reading = crawl.chains(
        |row| facts.push(row.url.clone(), &Fact::Answered { status: row.status, title: row.title.clone() }),
        |chain, _| {
            if chain.starts_at_seed() {
                links.push(chain.last().to_owned(), &Fact::LinkedFrom(chain.start.clone()))?;
            }
            links.push(chain.start, &Fact::RedirectsTo(chain.hops))
        },
    );
    reading.await?;

    // Most links are a site's menus, which need not be sorted once for each page.
    let mut recent: HashMap<String, u8> = HashMap::new();
    let reading = crawl.referrers(crawl.terms(), Row::is_content, |page| {
        let mut targets = BTreeSet::new();
        for (url, group) in page.links().filter(|(_, group)| group.lineage.kind == Kind::Page) {
            match Via::of(&group.lineage) {
                Via::Sitemap => facts.push(url.to_owned(), &Fact::ListedIn(page.row.url.clone()))?,
                _ => targets.extend([Cow::Borrowed(url), crawl.key(url)]),
            }
        }
        if recent.len() > RECENT_URLS {
            recent.clear();
        }
        for url in targets {
            let times = recent.entry(url.to_string()).or_default();
            if *times < ENOUGH_LINKS {
                *times += 1;
                links.push(url.into_owned(), &Fact::LinkedFrom(page.row.url.clone()))?;
            }
        }
        Ok(())
    });
    reading.await?;

    each_group(links, |url, links| pass_on(url, &links, &mut facts))?;
    each_group(facts, |url, facts| add_if_orphan(url, facts, table))
}

/// A link to `url` is also one to wherever it redirects.
fn pass_on(url: String, links: &[Fact], facts: &mut Sorter<Fact>) -> Result<()> {
    let hops = links.iter().flat_map(|fact| if let Fact::RedirectsTo(hops) = fact { &hops[..] } else { &[] });
    for target in hops.chain([&url]) {
        if let Some(link) = links.iter().find(|fact| matches!(fact, Fact::LinkedFrom(page) if page != target)) {
            facts.push(target.clone(), link)?;
        }
    }
    Ok(())
}

fn add_if_orphan(url: String, facts: Vec<Fact>, table: &mut Table) -> Result<()> {
    let (mut sitemap, mut answer) = (None, (None, None));
    for fact in facts {
        match fact {
            Fact::LinkedFrom(_) => return Ok(()),
            Fact::ListedIn(file) => sitemap = sitemap.or(Some(file)),
            Fact::Answered { status, title } => answer = (status, title),
            Fact::RedirectsTo(_) => {}
        }
    }
    sitemap.map_or(Ok(()), |sitemap| table.add(url.clone(), json!([url, answer.0, sitemap, answer.1])))
}
