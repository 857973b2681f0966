//! The links that follow from visits: URLs that no page names, and that go to dedup like any others.

use std::collections::BTreeMap;

use anyhow::Result;
use seine_frontier::{JobCache, RobotsQuery};
use seine_model::job::JobId;
use seine_model::message::LinkGroup;
use seine_model::url;
use seine_rules::identity;
use seine_runtime::Context;

use super::sitemaps;
use crate::outcome_policy::VisitDecision;
use crate::stored_policy;

/// All the `decisions` are on visits of `job`.
pub async fn to_admit(
    context: &Context,
    jobs: &JobCache,
    job: &JobId,
    decisions: &[&VisitDecision<'_>],
) -> Result<Vec<LinkGroup>> {
    let mut groups = sitemaps_of_seeds(context, jobs, job, decisions).await?;
    for decision in decisions {
        groups.extend_from_slice(&decision.http_fallbacks);
    }
    groups.extend(plain_replacements(jobs, job, decisions).await?);
    Ok(groups)
}

/// An origin's sitemaps are looked for once a seed there has its verdict, since its robots.txt is known by then.
async fn sitemaps_of_seeds(
    context: &Context,
    jobs: &JobCache,
    job: &JobId,
    decisions: &[&VisitDecision<'_>],
) -> Result<Vec<LinkGroup>> {
    let mut seed_by_origin = BTreeMap::new();
    for verdict in decisions.iter().flat_map(|decision| &decision.verdicts) {
        if sitemaps::starts_a_search(verdict) {
            let (origin, _) = url::split_origin(&verdict.url);
            seed_by_origin.insert(origin, verdict);
        }
    }
    if seed_by_origin.is_empty() || !jobs.live(job).await?.is_some_and(|job| job.options.wants_sitemaps()) {
        return Ok(Vec::new());
    }

    let wanted: Vec<_> = seed_by_origin.keys().map(|origin| RobotsQuery { job, origin }).collect();
    let stored_by_origin = context.frontier.read_robots(&wanted).await?;
    let mut groups = Vec::new();
    for ((origin, seed), stored_editions) in seed_by_origin.into_iter().zip(stored_by_origin) {
        // A policy of the job's own comes last, and goes before the one that all jobs share.
        if let Some(stored) = stored_editions.last()
            && let Some(policy) = stored_policy::decode_or_report(&context.failures, job, origin, stored).await
        {
            groups.extend(sitemaps::find(seed, &policy));
        }
    }
    Ok(groups)
}

/// Many sites forbid all URLs with parameters. If `/page?utm_source=a` is refused for that, `/page` is tried in its
/// place. Otherwise dedup would take `/page` for a duplicate, and the page would never be fetched.
async fn plain_replacements(jobs: &JobCache, job: &JobId, decisions: &[&VisitDecision<'_>]) -> Result<Vec<LinkGroup>> {
    if decisions.iter().all(|decision| decision.forbidden.is_empty()) {
        return Ok(Vec::new());
    }
    let Some(job) = jobs.live(job).await? else { return Ok(Vec::new()) };

    let mut groups = Vec::new();
    let ignored = &job.options.ignore_params;
    for forbidden in decisions.iter().flat_map(|decision| &decision.forbidden) {
        if let Some((plain_url, lineage)) = identity::plain_replacement(&forbidden.url, &forbidden.lineage, ignored) {
            groups.push(LinkGroup::new(format!("instead of {}", forbidden.url), lineage, vec![plain_url]));
        }
    }
    Ok(groups)
}
