//! From batches of links to calls on the frontier.

use std::cell::RefCell;
use std::collections::HashSet;
use std::sync::Arc;

use anyhow::Result;
use futures_util::future::join_all;
use seine_frontier::{Admission, Conditions, Drops, JobCache, UrlId};
use seine_model::group;
use seine_model::job::{DropReason, Job, MissedBy};
use seine_model::message::{LinkGroup, Links};
use seine_runtime::Context;
use seine_telemetry::{Counter, Labelled};

use crate::full_domains::FullDomains;
use crate::page_views::PageViewsCache;
use crate::scope_cache::{JobScope, ScopeCache};
use crate::screening::{self, Screened};
use crate::seen_cache::SeenCache;
use crate::{foreign_sitemaps, novelty};

pub struct Admitter<'a> {
    context: &'a Context,
    /// Counts links by what became of them.
    results: &'a Labelled<Counter>,
    jobs: JobCache,
    scopes: ScopeCache,
    seen: RefCell<SeenCache>,
    full_domains: FullDomains,
    page_views: PageViewsCache,
}

impl<'a> Admitter<'a> {
    pub fn new(context: &'a Context, results: &'a Labelled<Counter>, cache_urls: usize) -> Self {
        Self {
            context,
            results,
            jobs: JobCache::new(context.frontier.clone()),
            scopes: ScopeCache::default(),
            seen: SeenCache::new(cache_urls).into(),
            full_domains: FullDomains::default(),
            page_views: PageViewsCache::default(),
        }
    }

    pub async fn admit_batch(&mut self, batch: Vec<Links>) -> Result<()> {
        self.scopes.forget_unused();
        self.page_views.forget_unused();
        self.full_domains.forget_old();
        let by_job = self.links_by_job(batch).await?;
        let mut scopes: Vec<JobScope> = by_job.iter().map(|(job, _)| self.scopes.take(job)).collect();
        // Admitted side by side, the jobs share the waits for Redis and its fsyncs.
        let admissions =
            by_job.iter().zip(&mut scopes).map(|((job, groups), scope)| self.admit_job(job, groups, scope));
        let results = join_all(admissions).await;
        self.scopes.put_back(scopes);
        results.into_iter().collect()
    }

    async fn links_by_job(&mut self, batch: Vec<Links>) -> Result<Vec<(Arc<Job>, Vec<LinkGroup>)>> {
        let mut by_job = Vec::new();
        for (job_id, messages) in group(batch.into_iter().map(|links| (links.job, links.groups))) {
            // A job that has ended takes no more links. Nor does one whose rebuild waits for this stream to drain, which
            // it would never do at `maxmemory`.
            if let Some(job) = self.jobs.live(&job_id).await?.filter(|job| job.rebuilds.takes_links()) {
                let mut groups: Vec<LinkGroup> = messages.into_iter().flatten().collect();
                if job.has_page_views {
                    self.page_views.raise(self.context, &job, &mut groups).await?;
                }
                by_job.push((job, groups));
            }
        }
        Ok(by_job)
    }

    async fn admit_job(&self, job: &Job, groups: &[LinkGroup], scope: &mut JobScope) -> Result<()> {
        let to_check = self.admit(job, groups, scope).await?;
        if !to_check.is_empty() {
            self.admit(job, &to_check, scope).await?;
        }
        Ok(())
    }

    /// Gives the links that are only to be checked. They are admitted next, under a kind of their own.
    async fn admit(&self, job: &Job, groups: &[LinkGroup], scope: &mut JobScope) -> Result<Vec<LinkGroup>> {
        let frontier = &self.context.frontier;
        let scope = scope.updated_for(frontier, job, groups).await?;
        let novelties = novelty::of_pages(frontier, job, groups).await?;
        let mut screened = screening::screen(job, groups, scope, &self.seen.borrow(), &novelties, &self.full_domains);

        let high_water_mark = self.context.settings.scheduling.high_water_mark();
        let admitted = frontier.admit(&job.id, &screened.admissions, &screened.drops, high_water_mark).await?;
        self.context.bus.wake(&admitted.partitions).await;

        let refused: HashSet<UrlId> = admitted.refused.iter().copied().collect();
        note_trapped_links(job, &mut screened, &refused);
        let cut_sitemaps = foreign_sitemaps::findings(&screened.admissions, &refused);
        tokio::try_join!(
            frontier.note_missed(&job.id, &screened.missed.links),
            frontier.count_findings(&job.id, groups),
            frontier.count_findings(&job.id, &cut_sitemaps),
            self.full_domains.update(frontier, job, groups, &screened.admissions)
        )?;

        self.count(groups, &screened, admitted.refused.len());
        self.remember(&screened, &refused, job.rebuilds.generation);
        if tracing::enabled!(tracing::Level::DEBUG) {
            for admission in &screened.admissions {
                log_admission(job, admission, &refused);
            }
        }
        Ok(screened.to_check)
    }

    fn count(&self, groups: &[LinkGroup], screened: &Screened, refused: usize) {
        let met: u64 = groups.iter().map(|group| group.urls.len() as u64).sum();
        let dropped_by_rules: u64 = screened.drops.iter().map(Drops::count).sum();
        let dropped = dropped_by_rules + refused as u64;
        let passed = (screened.admissions.len() - refused) as u64;
        self.results.add("passed", passed);
        self.results.add("dropped", dropped);
        self.results.add("repeat", met - passed - dropped);
    }

    /// A URL is cached only once Redis has it. Otherwise a batch that is tried again would lose it as a repeat.
    fn remember(&self, screened: &Screened, refused: &HashSet<UrlId>, generation: u32) {
        let mut seen = self.seen.borrow_mut();
        for (id, priority) in &screened.unconditional {
            seen.insert(id.in_generation(generation), *priority);
        }
        for admission in &screened.admissions {
            if admission.conditions.is_some() && !refused.contains(&admission.id) {
                seen.insert(admission.id.in_generation(generation), admission.lineage.priority);
            }
        }
    }
}

fn note_trapped_links(job: &Job, screened: &mut Screened, refused: &HashSet<UrlId>) {
    for admission in &screened.admissions {
        if let Some(trap) = admission.conditions.as_ref().and_then(|conditions| conditions.trap.as_ref())
            && refused.contains(&admission.id)
        {
            screened.missed.add(job, MissedBy::Trap, admission.url, admission.lineage, Some(trap.words));
        }
    }
}

fn log_admission(job: &Job, admission: &Admission, refused: &HashSet<UrlId>) {
    let url = admission.url;
    let found_on = admission.lineage.source_url.as_deref();
    if let Some(conditions) = &admission.conditions
        && refused.contains(&admission.id)
    {
        tracing::debug!(job = %job.id, url, found_on, reason = reason_for_refusal(conditions), "the link is dropped");
    } else {
        tracing::debug!(job = %job.id, url, found_on, "the link is passed to the frontier, to be queued if new");
    }
}

/// The frontier does not say which condition has failed, so a link that has two is given both reasons.
fn reason_for_refusal(conditions: &Conditions) -> String {
    let Some(trap) = &conditions.trap else { return DropReason::IgnoreParams.to_string() };
    if conditions.duplicate_key.is_some() {
        format!("{} or {}", DropReason::IgnoreParams, trap.reason)
    } else {
        trap.reason.to_string()
    }
}
