//! Imports give way to running crawls. Redis does one thing at a time, and an import could have all of it.

use std::cell::RefCell;
use std::collections::HashMap;
use std::time::{Duration, Instant};

use anyhow::Result;
use seine_model::job::JobId;
use seine_model::message::Links;
use seine_runtime::Handler;

use crate::admitter::Admitter;

/// A job counts as crawling for this long after its last links.
const CRAWLING_FOR: Duration = Duration::from_secs(2);
/// A write that waited out an outage earns no longer rest than this.
const LONGEST_REST: Duration = Duration::from_secs(1);

/// When each job last sent this replica links.
pub type Traffic = RefCell<HashMap<JobId, Instant>>;

pub struct Crawls<'a> {
    pub admitter: Admitter<'a>,
    pub traffic: &'a Traffic,
}

pub struct Imports<'a> {
    pub admitter: Admitter<'a>,
    pub traffic: &'a Traffic,
    /// Of the time, while other jobs crawl.
    pub share: f64,
}

impl Handler<Links> for Crawls<'_> {
    async fn handle(&mut self, batch: Vec<Links>) -> Result<()> {
        self.traffic.borrow_mut().retain(|_, at| at.elapsed() < CRAWLING_FOR);
        self.traffic.borrow_mut().extend(batch.iter().map(|links| (links.job.clone(), Instant::now())));
        self.admitter.handle(batch).await
    }
}

impl Handler<Links> for Imports<'_> {
    async fn handle(&mut self, batch: Vec<Links>) -> Result<()> {
        let is_other =
            |(job, at): (&JobId, &Instant)| at.elapsed() < CRAWLING_FOR && batch.iter().all(|it| it.job != *job);
        let (must_give_way, started) = (self.traffic.borrow().iter().any(is_other), Instant::now());
        self.admitter.handle(batch).await?;
        // Before the acknowledgement, so that the bound on open messages bounds all replicas together.
        if must_give_way {
            tokio::time::sleep(started.elapsed().mul_f64(1.0 / self.share - 1.0).min(LONGEST_REST)).await;
        }
        Ok(())
    }
}
