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

#[derive(Default)]
pub struct ScopeCache {
    /// By job and generation, since the list may have been lost before a rebuild.
    scopes: HashMap<(JobId, u32), CachedScope>,
}

struct CachedScope {
    scope: Scope,
    /// How much of the frontier's list is in `scope`.
    chunks_read: usize,
    used_at: Instant,
}

impl ScopeCache {
    pub fn forget_unused(&mut self) {
        self.scopes.retain(|_, cached| cached.used_at.elapsed() < FORGET_AFTER);
    }

    /// The scope that `groups` are to be checked against, after any of them have extended it.
    pub async fn scope_for(&mut self, frontier: &Frontier, job: &Job, groups: &[LinkGroup]) -> Result<&Scope> {
        let cached = self.scopes.entry((job.id.clone(), job.rebuilds.generation)).or_insert_with(|| CachedScope {
            scope: Scope::new(job.options.scope),
            chunks_read: 0,
            used_at: Instant::now(),
        });
        // Seeds and their redirects are never out of scope, so a batch with nothing else needs no call to Redis.
        if groups.iter().any(|group| group.lineage.depth > 0) {
            cached.used_at = Instant::now();
            cached.scope.kind = job.options.scope;
            cached.read_additions(frontier, job).await?;
            cached.extend_to_redirected_seeds(frontier, job, groups).await?;
        }
        Ok(&cached.scope)
    }
}

impl CachedScope {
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
