//! The sitemaps of seeds that are not fetched again. No page links to them, so they come from the stored robots.txt.

use std::collections::HashMap;

use anyhow::Result;
use seine_archive::Archive;
use seine_content::body;
use seine_model::AGENT;
use seine_model::job::JobId;
use seine_model::message::{LinkGroup, MAX_ROBOTS_BYTES};
use seine_model::row::{Row, Verdict, WarcLocation};
use seine_model::url;
use seine_rules::robots::{RobotsPolicy, RobotsRules};
use seine_rules::sitemap_search;

/// RFC 9309, 2.3.1.2.
const MAX_ROBOTS_HOPS: usize = 5;

#[derive(Default)]
pub struct SitemapSearches {
    seed_by_origin: HashMap<String, Verdict>,
    robots_by_url: HashMap<String, StoredRobots>,
}

enum StoredRobots {
    At(WarcLocation),
    RedirectsTo(String),
}

impl SitemapSearches {
    pub fn add_seed(&mut self, verdict: &Verdict) {
        if sitemap_search::starts_a_search(verdict) {
            self.seed_by_origin.insert(url::split_origin(&verdict.url).0.to_owned(), verdict.clone());
        }
    }

    pub fn seeds(&self) -> impl Iterator<Item = &Verdict> {
        self.seed_by_origin.values()
    }

    pub fn add_robots_txt(&mut self, row: &Row) {
        let stored = match (&row.redirect_to, row.payload()) {
            (Some(target), _) => StoredRobots::RedirectsTo(target.clone()),
            (None, Some(location)) if row.is_content() => StoredRobots::At(location),
            _ => return,
        };
        self.robots_by_url.insert(row.url.clone(), stored);
    }

    pub async fn links(&self, archive: &Archive, job: &JobId) -> Result<Vec<LinkGroup>> {
        let mut groups = Vec::new();
        for (origin, seed) in &self.seed_by_origin {
            let mut rules = RobotsRules::default();
            if let Some(location) = self.robots_txt_of(origin) {
                let page = archive.read_page(job, location).await?;
                rules = RobotsRules::parse(&body::content_of(&page, MAX_ROBOTS_BYTES).unwrap_or_default(), AGENT);
            }
            groups.extend(sitemap_search::find(seed, &RobotsPolicy::Rules(rules)));
        }
        Ok(groups)
    }

    fn robots_txt_of(&self, origin: &str) -> Option<&WarcLocation> {
        let mut stored = self.robots_by_url.get(&format!("{origin}/robots.txt"))?;
        for _ in 0..=MAX_ROBOTS_HOPS {
            match stored {
                StoredRobots::At(location) => return Some(location),
                StoredRobots::RedirectsTo(target) => stored = self.robots_by_url.get(target)?,
            }
        }
        None
    }
}
