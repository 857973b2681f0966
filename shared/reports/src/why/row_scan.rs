//! What one pass over a job's rows tells about a URL.

use std::collections::BTreeSet;

use anyhow::Result;
use seine_archive::Sorter;
use seine_model::row::{Outcome, Row};
use seine_model::url::{self, Kind, Source, Url};
use serde::{Deserialize, Serialize};

use super::{PathStep, Question};
use crate::Crawl;

const MAX_NEAR_MISSES: usize = 5;

#[derive(Default)]
pub struct RowScan {
    /// The rows of the question's URLs.
    rows: Vec<Row>,
    /// Where seeds' redirects ended, which extends the scope.
    pub seed_destinations: Vec<Url>,
    /// Pages that were requested on the URL's domain.
    pub domain_pages: u64,
    /// A page whose URL differs from the question's only in ignored parameters.
    pub equivalent_url: Option<String>,
    /// URLs that may have been meant, each after its rank: 0 for `equivalent_url`, and else its length.
    near: BTreeSet<(usize, String)>,
    /// Every row, newest first, so that one pass mostly finds a whole path.
    found_urls: Sorter<FoundUrl>,
}

#[derive(Serialize, Deserialize)]
struct FoundUrl {
    step: PathStep,
    found_on: Option<String>,
}

impl RowScan {
    pub async fn run(crawl: &Crawl<'_>, question: &Question) -> Result<Self> {
        let mut scan = Self::default();
        let asked = &question.url;
        let asked_domain = url::domain(asked);
        let asked_key = crawl.duplicate_key(asked.as_str());
        let asked_likeness = likeness(asked);
        let mut add_row = |row: Row| {
            let Some(url) = url::parse(&row.url) else { return Ok(()) };
            scan.add_found_url(&row)?;
            let is_page = row.kind == Kind::Page;
            // A job that was read from WARC files has no seeds but its pages.
            let may_extend_scope = row.source == Source::Redirect || crawl.job.seeds == 0;
            if is_page && row.depth == 0 && row.redirect_to.is_none() && may_extend_scope {
                scan.seed_destinations.push(url.clone());
            }
            if url::domain(&url) != asked_domain {
                return Ok(());
            }
            if is_page && row.outcome != Outcome::Refused && row.attempts > 0 {
                scan.domain_pages += 1;
            }
            if url == *asked || Some(&url) == question.over_http.as_ref() {
                scan.rows.push(row);
            } else if is_page && crawl.duplicate_key(&row.url) == asked_key {
                let first = scan.equivalent_url.get_or_insert(row.url);
                scan.near.insert((0, first.clone()));
            } else if likeness(&url) == asked_likeness {
                scan.near.insert((row.url.len(), row.url));
                if scan.near.len() > MAX_NEAR_MISSES {
                    scan.near.pop_last();
                }
            }
            Ok(())
        };
        crawl.rows(&mut add_row).await?;
        Ok(scan)
    }

    fn add_found_url(&mut self, row: &Row) -> Result<()> {
        let age = row.fetched_at.map_or(0, |at| i64::MAX.saturating_sub(at.as_millisecond()));
        let found = FoundUrl { step: PathStep::new(row.url.clone(), &row.lineage()), found_on: row.source_url.clone() };
        self.found_urls.push(format!("{age:020}"), &found)
    }

    /// A bare domain means HTTPS, unless HTTP got further.
    pub fn choose_url<'a>(&self, question: &'a Question) -> &'a Url {
        let progress = |url: &Url| {
            self.rows.iter().filter(|row| row.url == url.as_str()).map(|row| row.outcome == Outcome::Fetched).max()
        };
        question.over_http.as_ref().filter(|http| progress(http) > progress(&question.url)).unwrap_or(&question.url)
    }

    /// A URL can be both a page and a robots.txt, and then the page is meant.
    pub fn take_row(&mut self, url: &Url) -> Option<Row> {
        self.rows.drain(..).filter(|row| row.url == url.as_str()).min_by_key(|row| row.kind as u8)
    }

    pub fn near_misses(&self) -> Vec<String> {
        self.near.iter().map(|(_, url)| url.clone()).collect()
    }

    /// The path from the seed, or from as far back as the archive has rows, to `last`, which was found on `found_on`.
    pub fn path_to(self, last: PathStep, found_on: Option<String>) -> Result<Vec<PathStep>> {
        let mut path = vec![last];
        let mut wanted = found_on;
        let mut candidates = self.found_urls;
        // It may take more passes: two fetchers' clocks may differ, and a robots.txt is older than the page that
        // needed it.
        while wanted.is_some() {
            let length_before = path.len();
            let mut passed_over = Sorter::default();
            for sorted in candidates.sorted()? {
                let (key, found) = sorted?;
                let Some(wanted_url) = &wanted else { break };
                if found.step.url == *wanted_url {
                    path.push(found.step);
                    wanted = found.found_on;
                } else {
                    passed_over.push(key, &found)?;
                }
            }
            if path.len() == length_before {
                break;
            }
            candidates = passed_over;
        }
        path.reverse();
        Ok(path)
    }
}

/// A text that is the same for URLs that people take for each other.
fn likeness(url: &Url) -> String {
    let path = url.path().trim_end_matches("index.html").trim_end_matches('/');
    format!("{}{}", url::site(url), path.to_lowercase())
}
