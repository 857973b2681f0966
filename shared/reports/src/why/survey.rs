//! What one pass over a job's rows tells about a URL.

use std::collections::BTreeSet;

use anyhow::Result;
use seine_archive::Sorter;
use seine_model::row::{Outcome, Row};
use seine_model::url::{self, Kind, Source, Url};

use super::{PathStep, Question};
use crate::Crawl;

const MAX_NEAR_MISSES: usize = 5;

#[derive(Default)]
pub struct Survey {
    /// Those of the question's URLs.
    rows: Vec<Row>,
    /// Where seeds' redirects ended, which extends the scope.
    pub homes: Vec<Url>,
    /// Pages that were requested on the URL's domain.
    pub domain_pages: u64,
    /// A page whose URL differs from the question's only in ignored parameters.
    pub twin: Option<String>,
    near: BTreeSet<(usize, String)>,
    /// Each row and where it was found, newest first, so that one pass mostly finds a whole path.
    steps: Sorter<(PathStep, Option<String>)>,
}

impl Survey {
    pub async fn take(crawl: &Crawl<'_>, question: &Question) -> Result<Self> {
        let (mut survey, asked) = (Self::default(), &question.url);
        let (domain, likeness_asked) = (url::domain(asked), likeness(asked));
        let reading = crawl.rows(|row| {
            let Some(url) = url::parse(&row.url) else { return Ok(()) };
            let age = row.fetched_at.map_or(0, |at| i64::MAX.saturating_sub(at.as_millisecond()));
            let step = PathStep::new(row.url.clone(), &row.lineage());
            survey.steps.push(format!("{age:020}"), &(step, row.source_url.clone()))?;
            let is_page = row.kind == Kind::Page;
            // A job that was read from WARC files has no seeds but its pages.
            let may_be_home = row.source == Source::Redirect || crawl.job.seeds == 0;
            if is_page && row.depth == 0 && row.redirect_to.is_none() && may_be_home {
                survey.homes.push(url.clone());
            }
            if url::domain(&url) != domain {
                return Ok(());
            }
            survey.domain_pages += u64::from(is_page && row.outcome != Outcome::Refused && row.attempts > 0);
            if url == *asked || Some(&url) == question.over_http.as_ref() {
                survey.rows.push(row);
            } else if is_page && crawl.key(&row.url) == crawl.key(asked.as_str()) {
                survey.near.insert((0, survey.twin.get_or_insert(row.url).clone()));
            } else if likeness(&url) == likeness_asked {
                survey.near.insert((row.url.len(), row.url));
                if survey.near.len() > MAX_NEAR_MISSES {
                    survey.near.pop_last();
                }
            }
            Ok(())
        });
        reading.await?;
        Ok(survey)
    }

    /// A bare domain means HTTPS, unless HTTP got further.
    pub fn settle_on<'a>(&self, question: &'a Question) -> &'a Url {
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

    /// From the seed, or from as far back as the archive has rows.
    pub fn path_to(self, last: PathStep, mut wanted: Option<String>) -> Result<Vec<PathStep>> {
        let (mut path, mut steps, mut known) = (vec![last], self.steps, 0);
        // Two fetchers' clocks may differ, and a robots.txt is older than the page that needed it.
        while wanted.is_some() && path.len() > known {
            known = path.len();
            let mut rest = Sorter::default();
            for entry in steps.sorted()? {
                match entry? {
                    _ if wanted.is_none() => break,
                    (_, (step, source_url)) if Some(&step.url) == wanted.as_ref() => {
                        path.push(step);
                        wanted = source_url;
                    }
                    (key, step) => rest.push(key, &step)?,
                }
            }
            steps = rest;
        }
        path.reverse();
        Ok(path)
    }
}

/// The same for URLs that people take for each other.
fn likeness(url: &Url) -> String {
    let path = url.path().trim_end_matches("index.html").trim_end_matches('/');
    format!("{}{}", url::site(url), path.to_lowercase())
}
