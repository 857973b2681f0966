//! The links that follow from visits: URLs that no page names, and that go to dedup like any others.

use std::collections::BTreeMap;

use anyhow::Result;
use seine_frontier::{JobCache, RobotsQuery};
use seine_model::job::{Job, JobId};
use seine_model::message::LinkGroup;
use seine_model::url;
use seine_rules::{identity, sitemap_search};
use seine_runtime::Context;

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
        for fallback in &decision.http_fallbacks {
            extend_headers_to(context, jobs, job, fallback).await?;
            groups.push(fallback.clone());
        }
    }
    groups.extend(plain_replacements(jobs, job, decisions).await?);
    Ok(groups)
}

/// A bare domain's origin is the one that answers. Only now that HTTPS has failed may its HTTP origin get the headers.
async fn extend_headers_to(context: &Context, jobs: &JobCache, job: &JobId, fallback: &LinkGroup) -> Result<()> {
    let Some(origin) = fallback.urls.first().map(|url| url::split_origin(url).0) else { return Ok(()) };
    let secure_origin = origin.replacen("http:", "https:", 1);
    if !jobs.live(job).await?.is_some_and(|job| job.header_origins.contains(&secure_origin)) {
        return Ok(());
    }
    let frontier = &context.frontier;
    loop {
        let stored = frontier.known_job(job).await?;
        // The partitions must have the new version before the seed is offered, so that the fetcher reads it too.
        if stored.job.state.has_ended() || stored.job.header_origins.contains(origin) {
            return frontier.copy_job(&stored).await;
        }
        let add_origin = |job: &mut Job| {
            job.header_origins.insert(origin.to_owned());
        };
        frontier.update_job(&stored, add_origin).await?;
    }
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
        if sitemap_search::starts_a_search(verdict) {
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
            groups.extend(sitemap_search::find(seed, &policy));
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
