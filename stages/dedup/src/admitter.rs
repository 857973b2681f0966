//! From batches of links to calls on the frontier.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::time::{Duration, Instant};

use anyhow::Result;
use seine_frontier::{Admission, Admitted, Conditions, Drops, JobCache, UrlId};
use seine_model::job::{DropReason, Job, JobId};
use seine_model::message::{LinkGroup, Links};
use seine_model::{group, url};
use seine_rules::scope::Scope;
use seine_rules::traps::TrapDetector;
use seine_rules::{identity, ignored_parameters, link_filter};
use seine_runtime::{Context, Handler};
use seine_telemetry::{Counter, Labelled};

use crate::seen::Seen;

const FORGET_SCOPE_AFTER: Duration = Duration::from_secs(600);

pub struct Admitter<'a> {
    context: &'a Context,
    results: &'a Labelled<Counter>,
    jobs: JobCache,
    scopes: HashMap<JobId, KnownScope>,
    seen: Seen,
}

struct KnownScope {
    scope: Scope,
    chunks: usize,
    used_at: Instant,
}

impl Handler<Links> for Admitter<'_> {
    async fn handle(&mut self, batch: Vec<Links>) -> Result<()> {
        self.scopes.retain(|_, known| known.used_at.elapsed() < FORGET_SCOPE_AFTER);
        for (id, groups) in group(batch.into_iter().map(|links| (links.job, links.groups))) {
            if let Some(job) = self.jobs.live(&id).await? {
                self.admit(&job, &Vec::from_iter(groups.into_iter().flatten())).await?;
            }
        }
        Ok(())
    }
}

impl<'a> Admitter<'a> {
    pub fn new(context: &'a Context, results: &'a Labelled<Counter>, cache_urls: usize) -> Self {
        Self {
            context,
            results,
            jobs: JobCache::new(context.frontier.clone()),
            scopes: HashMap::new(),
            seen: Seen::new(cache_urls),
        }
    }

    async fn admit(&mut self, job: &Job, groups: &[LinkGroup]) -> Result<()> {
        let known = self.scopes.entry(job.id.clone()).or_insert_with(|| KnownScope {
            scope: Scope::new(job.options.scope),
            chunks: 0,
            used_at: Instant::now(),
        });
        if groups.iter().any(|group| group.lineage.depth > 0) {
            known.refresh(self.context, job, groups).await?;
        }

        let (mut admissions, mut drops, mut in_batch) = (Vec::new(), Vec::new(), HashMap::new());
        let ignored = &job.options.ignore_params;
        for links @ LinkGroup { id: group, lineage, urls, hidden, .. } in groups {
            let (mut counts, lookout) = (BTreeMap::new(), TrapDetector::new(links, &job.options, job.created_at));
            for link in urls {
                let id = UrlId::new(&job.id, &identity::name(link, lineage, ignored));
                if self.seen.has(id, lineage.priority)
                    || in_batch.get(&id).is_some_and(|best| *best >= lineage.priority)
                {
                    continue;
                }
                match if *hidden {
                    Err(DropReason::Hidden)
                } else {
                    link_filter::check(link, lineage, &job.options, &known.scope)
                } {
                    Ok(url) => {
                        let conditions = conditions(job, links, link, &lookout);
                        // One that may be refused here may yet be admitted from another page.
                        if conditions.is_none() {
                            in_batch.insert(id, lineage.priority);
                        }
                        let domain = url::domain(&url).to_owned();
                        admissions.push(Admission { id, url: link, domain, lineage, conditions });
                    }
                    Err(reason) => *counts.entry(reason).or_default() += 1,
                }
            }
            if !counts.is_empty() {
                drops.push(Drops { group, counts });
            }
        }

        let crowd = self.context.settings.scheduling.max_queued * 3 / 2;
        let Admitted { partitions, refused } = self.context.frontier.admit(&job.id, &admissions, &drops, crowd).await?;
        self.context.bus.wake(&partitions).await;
        let met: u64 = groups.iter().map(|group| group.urls.len() as u64).sum();
        let by_rules: u64 = drops.iter().flat_map(|drops| drops.counts.values()).sum();
        let (passed, dropped) = ((admissions.len() - refused.len()) as u64, by_rules + refused.len() as u64);
        for (result, links) in [("passed", passed), ("dropped", dropped), ("repeat", met - passed - dropped)] {
            self.results.add(result, links);
        }
        in_batch.into_iter().for_each(|(id, priority)| self.seen.insert(id, priority));
        let refused: HashSet<UrlId> = refused.into_iter().collect();
        for url in admissions.iter().filter(|url| url.conditions.is_some() && !refused.contains(&url.id)) {
            self.seen.insert(url.id, url.lineage.priority);
        }
        Ok(())
    }
}

fn conditions<'a>(job: &Job, group: &'a LinkGroup, link: &str, lookout: &TrapDetector) -> Option<Box<Conditions<'a>>> {
    let ignored = &job.options.ignore_params;
    let key = ignored_parameters::key(link, ignored);
    let suspicion = lookout.detect(&key);
    let key = identity::yields_to_duplicates(link, &key, &group.lineage, ignored).then(|| UrlId::new(&job.id, &key));
    (key.is_some() || suspicion.is_some())
        .then(|| Box::new(Conditions { group: &group.id, duplicate_key: key, trap: suspicion }))
}

impl KnownScope {
    /// Adds the places where seeds' redirects ended, and reads what other replicas have added.
    async fn refresh(&mut self, context: &Context, job: &Job, groups: &[LinkGroup]) -> Result<()> {
        (self.used_at, self.scope.kind) = (Instant::now(), job.options.scope);
        self.read(context, job).await?;
        let ends = groups.iter().filter(|group| group.extends_scope);
        let ends = ends.filter_map(|group| url::parse(group.lineage.source_url.as_deref()?));
        let areas: Vec<String> = ends
            .filter(|url| !self.scope.contains(url))
            .map(|url| seine_rules::scope::area(job.options.scope, &url))
            .collect();
        if !areas.is_empty() {
            context.frontier.extend_scope(&job.id, &areas).await?;
            self.read(context, job).await?;
        }
        Ok(())
    }

    async fn read(&mut self, context: &Context, job: &Job) -> Result<()> {
        context.frontier.read_scope(&job.id, &mut self.chunks, |area| self.scope.add(area)).await
    }
}
