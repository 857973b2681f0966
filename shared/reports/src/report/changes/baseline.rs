//! Finding the job to compare with.

use std::collections::BTreeSet;

use anyhow::Result;
use seine_archive::Archive;
use seine_model::job::{JobId, JobStatus};
use seine_model::url::Url;

use crate::{Crawl, Error, find_archived};

/// The job to compare with.
pub async fn baseline<'a>(crawl: &Crawl<'a>, against: Option<&str>) -> Result<Crawl<'a>, Error> {
    let options = &crawl.job.options;
    let job = match against.or(options.since_job.as_deref()) {
        // Its own name would stand for itself.
        Some(wanted) if options.name.as_deref() != Some(wanted) => {
            find_archived(crawl.archive, Some(wanted), &crawl.access).await?
        }
        _ => predecessor(crawl).await?.ok_or_else(|| Error::NoBaseline(crawl.job.id.clone()))?,
    };
    Ok(crawl.beside(job).await?)
}

/// The newest job before it that has the same name or seeds.
async fn predecessor(crawl: &Crawl<'_>) -> Result<Option<JobStatus>> {
    let job = &crawl.job;
    let seeds = seed_urls(crawl.archive, &job.id).await?;
    let ids = crawl.archive.job_ids().await?;
    for id in ids.iter().rev().filter(|id| crawl.jobs().all(|own| **id < own.id)) {
        let other = crawl.archive.status(id).await?;
        let Some(other) = other.filter(|other| crawl.access.sees(id, &other.options)) else { continue };
        let has_same_name = job.options.name.is_some() && other.options.name == job.options.name;
        if has_same_name || (!seeds.is_empty() && seed_urls(crawl.archive, id).await? == seeds) {
            return Ok(Some(other));
        }
    }
    Ok(None)
}

async fn seed_urls(archive: &Archive, job: &JobId) -> Result<BTreeSet<Url>> {
    Ok(archive.seeds(job).await?.into_iter().map(|seed| seed.url).collect())
}
