//! Imports give way to running crawls. Redis does one thing at a time, and an import could have all of it.
//!
//! An import is a long list of seeds, a large sitemap or the later links of a huge page, and comes on the stream
//! `seeds`. A crawl's links come on `links`.

use std::cell::RefCell;
use std::collections::HashMap;
use std::time::{Duration, Instant};

use anyhow::Result;
use seine_model::job::JobId;
use seine_model::message::Links;
use seine_model::url::Source;
use seine_runtime::Handler;

use crate::admitter::Admitter;

/// A job counts as crawling for this long after its last links.
const CRAWLING_FOR: Duration = Duration::from_secs(2);
/// A write that waited out an outage earns no longer rest than this.
const LONGEST_REST: Duration = Duration::from_secs(1);

/// The jobs that have lately sent this replica links.
#[derive(Default)]
pub struct CrawlingJobs {
    last_links_at: RefCell<HashMap<JobId, Instant>>,
}

impl CrawlingJobs {
    fn note(&self, batch: &[Links]) {
        let mut last_links_at = self.last_links_at.borrow_mut();
        last_links_at.retain(|_, at| at.elapsed() < CRAWLING_FOR);
        for links in batch {
            last_links_at.insert(links.job.clone(), Instant::now());
        }
    }

    /// What the user has asked for does not give way to its own job's crawl. A page's links do, since the job may have
    /// other sites.
    fn go_before(&self, batch: &[Links]) -> bool {
        let mut groups = batch.iter().flat_map(|links| &links.groups);
        let is_from_a_page = groups.any(|group| group.lineage.source == Source::Link);
        for (job, at) in self.last_links_at.borrow().iter() {
            if at.elapsed() < CRAWLING_FOR && (is_from_a_page || batch.iter().all(|links| links.job != *job)) {
                return true;
            }
        }
        false
    }
}

/// Admits the links of crawls at full speed.
pub struct CrawlHandler<'a> {
    pub admitter: Admitter<'a>,
    pub crawling: &'a CrawlingJobs,
}

impl Handler<Links> for CrawlHandler<'_> {
    async fn handle(&mut self, batch: Vec<Links>) -> Result<()> {
        self.crawling.note(&batch);
        self.admitter.admit_batch(batch).await
    }
}

/// Admits imports, and rests after each batch while others crawl.
pub struct ImportHandler<'a> {
    pub admitter: Admitter<'a>,
    pub crawling: &'a CrawlingJobs,
    /// The share of the time that imports may then take. With 0.2, each rest is four times as long as the work.
    pub time_share: f64,
}

impl Handler<Links> for ImportHandler<'_> {
    async fn handle(&mut self, batch: Vec<Links>) -> Result<()> {
        let must_give_way = self.crawling.go_before(&batch);
        let started = Instant::now();
        self.admitter.admit_batch(batch).await?;
        // The rest comes before the acknowledgement, so that the bound on open messages bounds all replicas together.
        if must_give_way {
            let rest = started.elapsed().mul_f64(1.0 / self.time_share - 1.0);
            tokio::time::sleep(rest.min(LONGEST_REST)).await;
        }
        Ok(())
    }
}
