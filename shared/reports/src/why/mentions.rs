//! The pages that link to a URL, and what became of each link.

use std::collections::BTreeMap;

use anyhow::Result;
use seine_content::ParseOptions;
use seine_model::url::{Lineage, MAX_URL_LENGTH, Seed};
use url::Url;

use super::Mention;
use super::rules::Rules;
use crate::Crawl;
use crate::graph::Via;

const MAX_LINKS: usize = 100;

#[derive(Default)]
pub struct Mentions {
    pub links: Vec<Mention>,
    pub count: u64,
    /// The link that came closest to being followed, and the rule that dropped it.
    pub best: Option<(Lineage, Option<String>)>,
}

/// Less is closer: a link that passes, then one that at least came before the rules, then the shortest path.
fn distance<'a>(lineage: &'a Lineage, rule: &Option<String>) -> (bool, bool, u32, Option<&'a str>) {
    (
        rule.is_some(),
        rule.as_deref().is_some_and(Rules::is_about_the_page),
        lineage.depth,
        lineage.source_url.as_deref(),
    )
}

impl Mentions {
    fn consider(&mut self, lineage: &Lineage, rule: &Option<String>) {
        if self.best.as_ref().is_none_or(|(best, its_rule)| distance(lineage, rule) < distance(best, its_rule)) {
            self.best = Some((lineage.clone(), rule.clone()));
        }
    }
}

pub async fn find(crawl: &Crawl<'_>, url: &Url, seeds: &[Seed], rules: &Rules<'_>) -> Result<Mentions> {
    let (mut found, mut first) = (Mentions::default(), BTreeMap::new());
    if let Some(seed) = seeds.iter().find(|seed| seed.url == *url) {
        let lineage = Lineage::seed(seed.bare);
        found.consider(&lineage, &rules.against(url, &lineage));
    }
    // The reader keeps no more of a URL that is too long.
    let as_read = &url.as_str()[..url.as_str().floor_char_boundary(MAX_URL_LENGTH + 1)];
    // Also the links that the job's options kept the parser from seeing.
    let terms = ParseOptions { sitemaps: true, assets: true, ..crawl.terms() };
    let reading = crawl.referrers(
        terms,
        |_| true,
        |page| {
            let groups = page.links().filter(|(link, _)| *link == as_read).map(|(_, group)| group);
            let judged = groups.map(|group| (&group.lineage, rules.against_link(url, group, &page)));
            let Some((lineage, rule)) = judged.min_by_key(|(lineage, rule)| distance(lineage, rule)) else {
                return Ok(());
            };
            found.consider(lineage, &rule);
            found.count += 1;
            let (source_url, anchor_text) = (page.row.url.clone(), page.anchor_text(as_read).map(str::to_owned));
            first.insert(source_url.clone(), Mention { source_url, source: Via::of(lineage), anchor_text, rule });
            if first.len() > MAX_LINKS {
                first.pop_last();
            }
            Ok(())
        },
    );
    reading.await?;
    Ok(Mentions { links: first.into_values().collect(), ..found })
}
