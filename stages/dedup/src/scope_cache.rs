//! This replica's copy of each job's scope. The frontier holds the scope as a list that only grows.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use anyhow::Result;
use seine_frontier::Frontier;
use seine_model::job::{Job, JobId};
use seine_model::message::LinkGroup;
use seine_model::url;
use seine_rules::scope::{self, Scope};

const FORGET_AFTER: Duration = Duration::from_secs(600);

/// A job and its generation, since the list may have been lost before a rebuild.
type ScopeKey = (JobId, u32);

#[derive(Default)]
pub struct ScopeCache {
    scopes: HashMap<ScopeKey, JobScope>,
}

pub struct JobScope {
    key: ScopeKey,
    scope: Scope,
    /// How much of the frontier's list is in `scope`.
    chunks_read: usize,
    used_at: Instant,
}

impl ScopeCache {
    pub fn forget_unused(&mut self) {
        self.scopes.retain(|_, cached| cached.used_at.elapsed() < FORGET_AFTER);
    }

    /// A scope that is not put back has to be read anew.
    pub fn take(&mut self, job: &Job) -> JobScope {
        let key = (job.id.clone(), job.rebuilds.generation);
        self.scopes.remove(&key).unwrap_or_else(|| JobScope {
            key,
            scope: Scope::new(job.options.scope),
            chunks_read: 0,
            used_at: Instant::now(),
        })
    }

    pub fn put_back(&mut self, scopes: Vec<JobScope>) {
        self.scopes.extend(scopes.into_iter().map(|scope| (scope.key.clone(), scope)));
    }
}

impl JobScope {
    /// The scope that `groups` are to be checked against, after any of them have extended it.
    pub async fn updated_for(&mut self, frontier: &Frontier, job: &Job, groups: &[LinkGroup]) -> Result<&Scope> {
        // Seeds and their redirects are never out of scope, so a batch with nothing else needs no call to Redis.
        if groups.iter().any(|group| group.lineage.depth > 0) {
            self.used_at = Instant::now();
            self.scope.kind = job.options.scope;
            self.read_additions(frontier, job).await?;
            self.extend_to_redirected_seeds(frontier, job, groups).await?;
        }
        Ok(&self.scope)
    }

    /// Reads what any replica has added since the last time.
    async fn read_additions(&mut self, frontier: &Frontier, job: &Job) -> Result<()> {
        frontier.read_scope(&job.id, &mut self.chunks_read, |area| self.scope.add(area)).await
    }

    /// If `example.com` redirects to `example.org`, the crawl is meant to go on there.
    async fn extend_to_redirected_seeds(&mut self, frontier: &Frontier, job: &Job, groups: &[LinkGroup]) -> Result<()> {
        let mut new_areas = Vec::new();
        for group in groups.iter().filter(|group| group.extends_scope) {
            if let Some(final_url) = group.lineage.source_url.as_deref().and_then(url::parse)
                && !self.scope.contains(&final_url)
            {
                new_areas.push(scope::area(job.options.scope, &final_url));
            }
        }
        if !new_areas.is_empty() {
            frontier.extend_scope(&job.id, &new_areas).await?;
            self.read_additions(frontier, job).await?;
        }
        Ok(())
    }
}
