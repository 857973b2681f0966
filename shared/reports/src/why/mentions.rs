//! The pages that link to a URL, and what became of each link.

use std::collections::BTreeMap;

use anyhow::Result;
use seine_content::ParseOptions;
use seine_model::url::{Lineage, MAX_URL_LENGTH, Seed};
use url::Url;

use super::Mention;
use super::rules::{DropRule, LinkRules};
use crate::Crawl;
use crate::graph::{Referrer, Via};

const MAX_LINKS: usize = 100;

pub struct Mentions {
    /// The first pages, by URL.
    pub links: Vec<Mention>,
    pub count: u64,
    /// The link that came closest to being followed.
    pub closest: Option<CheckedLink>,
}

/// One way in which the job met the URL.
pub struct CheckedLink {
    pub lineage: Lineage,
    pub dropped_by: Option<DropRule>,
}

impl CheckedLink {
    /// Less is closer: a link that passes, then one that its page at least gave to the rules, then the shortest path.
    fn distance(&self) -> impl Ord {
        let is_dropped_with_its_page = self.dropped_by.as_ref().is_some_and(DropRule::is_about_the_page);
        (self.dropped_by.is_some(), is_dropped_with_its_page, self.lineage.depth, self.lineage.source_url.as_deref())
    }

    fn replace_if_closer(self, closest: &mut Option<Self>) {
        if closest.as_ref().is_none_or(|closest| self.distance() < closest.distance()) {
            *closest = Some(self);
        }
    }
}

pub async fn find(crawl: &Crawl<'_>, url: &Url, seeds: &[Seed], rules: &LinkRules<'_>) -> Result<Mentions> {
    let mut closest = None;
    if let Some(seed) = seeds.iter().find(|seed| seed.url == *url) {
        let lineage = Lineage::seed(seed.bare);
        closest = Some(CheckedLink { dropped_by: rules.against(url, &lineage), lineage });
    }
    // The parser keeps no more of a URL that is too long.
    let as_parsed = &url.as_str()[..url.as_str().floor_char_boundary(MAX_URL_LENGTH + 1)];

    let mut first_pages = BTreeMap::new();
    let mut count = 0;
    let mut add_page = |page: Referrer| {
        let mut closest_on_page = None;
        for (_, group) in page.links().filter(|(link, _)| *link == as_parsed) {
            let link =
                CheckedLink { lineage: group.lineage.clone(), dropped_by: rules.against_link(url, group, &page) };
            link.replace_if_closer(&mut closest_on_page);
        }
        let Some(link) = closest_on_page else { return Ok(()) };
        let mention = Mention {
            source_url: page.row.url.clone(),
            source: Via::of(&link.lineage),
            anchor_text: page.anchor_text(as_parsed).map(str::to_owned),
            rule: link.dropped_by.as_ref().map(DropRule::to_string),
        };
        first_pages.insert(page.row.url.clone(), mention);
        if first_pages.len() > MAX_LINKS {
            first_pages.pop_last();
        }
        count += 1;
        link.replace_if_closer(&mut closest);
        Ok(())
    };
    // This also finds the links that the job's options kept the parser from seeing.
    let parse_options = ParseOptions { sitemaps: true, assets: true, ..crawl.parse_options() };
    crawl.referrers(parse_options, &|_| true, &mut add_page).await?;
    Ok(Mentions { links: first_pages.into_values().collect(), count, closest })
}
