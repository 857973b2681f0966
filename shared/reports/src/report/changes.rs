//! Pages that are new, changed or gone since another job.

use std::collections::{BTreeSet, HashSet};

use anyhow::Result;
use seine_archive::Sorter;
use seine_content::body;
use seine_model::job::{JobState, JobStatus};
use seine_model::row::{Row, WarcLocation};
use seine_model::url::Kind;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::groups::each_group;
use crate::{Crawl, Error, Table, find_archived};

pub const COLUMNS: &[&str] = &["change", "url", "status", "previous_status", "title"];

/// A page as one of the two jobs found it.
#[derive(Clone, Serialize, Deserialize)]
struct Version {
    is_old: bool,
    status: Option<u16>,
    is_redirect: bool,
    /// Only of content.
    digest: Option<String>,
    payload: Option<WarcLocation>,
    title: Option<String>,
    source_url: Option<String>,
    fetched_ms: i64,
}

impl Version {
    fn of(row: Row, is_old: bool) -> Self {
        let (payload, is_content, is_redirect) = (row.payload(), row.is_content(), row.redirect_to.is_some());
        let fetched_ms = row.fetched_at.map_or(0, |at| at.as_millisecond());
        let digest = row.digest.filter(|_| is_content);
        Self {
            is_old,
            status: row.status,
            is_redirect,
            digest,
            payload,
            title: row.title,
            source_url: row.source_url,
            fetched_ms,
        }
    }
}

/// The old version and the new.
fn pair(versions: &[Version]) -> [Option<&Version>; 2] {
    [true, false].map(|is_old| versions.iter().find(|version| version.is_old == is_old))
}

/// A failure says nothing of what the page is now.
fn change([old, new]: [Option<&Version>; 2]) -> Option<&'static str> {
    let Some(before) = old.and_then(|old| old.digest.as_ref()) else { return new?.digest.as_ref().map(|_| "new") };
    match new {
        None => Some("gone"),
        Some(Version { status: Some(404 | 410), .. }) => Some("gone"),
        Some(Version { digest: Some(now), .. }) => (now != before).then_some("changed"),
        Some(new) => new.is_redirect.then_some("changed"),
    }
}

pub async fn fill(old: &Crawl<'_>, new: &Crawl<'_>, table: &mut Table) -> Result<()> {
    let mut versions = Sorter::default();
    for (crawl, is_old) in [(old, true), (new, false)] {
        let reading = crawl.rows(|row| match row.kind {
            Kind::Page => versions.push(row.url.clone(), &Version::of(row, is_old)),
            _ => Ok(()),
        });
        reading.await?;
    }
    let is_whole = new.job.state == JobState::Completed && new.job.counts.unvisited == 0;
    let mut add = |url: String, versions: &[Version]| {
        let [old, new] = pair(versions);
        let Some(change) = change([old, new]) else { return Ok(()) };
        let status = |version: Option<&Version>| version?.status;
        let title = [new, old].into_iter().flatten().filter(|it| it.digest.is_some()).find_map(|it| it.title.as_ref());
        table.add(format!("{change} {url}"), json!([change, url, status(new), status(old), title]))
    };

    // The same content, gzipped twice, can have two digests.
    let (mut in_doubt, mut unmet, mut unknown) = (Sorter::default(), Sorter::default(), HashSet::new());
    each_group(versions, |url, versions| {
        match pair(&versions) {
            [Some(old), None] => return unmet.push(format!("{:020}", old.fetched_ms), &(url, old.clone())),
            both @ [Some(Version { digest: Some(_), .. }), Some(Version { digest: None, .. })]
                if change(both).is_none() =>
            {
                unknown.insert(url.clone());
            }
            _ => {}
        }
        let digests = pair(&versions).map(|version| version.filter(|it| it.payload.is_some())?.digest.as_ref());
        if !matches!(digests, [Some(old), Some(new)] if old != new) {
            return add(url, &versions);
        }
        versions.into_iter().try_for_each(|version| {
            in_doubt.push(version.payload.as_ref().map(WarcLocation::key).unwrap_or_default(), &(url.clone(), version))
        })
    })?;
    // A page that was found through one whose content is now unknown may well be there still. Sources come first.
    for entry in unmet.sorted()?.filter(|_| is_whole) {
        let (_, (url, old)): (_, (String, Version)) = entry?;
        if old.source_url.as_ref().is_some_and(|source| unknown.contains(source)) {
            unknown.insert(url);
        } else {
            add(url, &[old])?;
        }
    }
    each_group(with_decoded_digests(new, in_doubt).await?, |url, versions| add(url, &versions))
}

/// Takes versions in the order of their records, and gives them by URL.
async fn with_decoded_digests(crawl: &Crawl<'_>, versions: Sorter<(String, Version)>) -> Result<Sorter<Version>> {
    let (mut records, mut decoded) = (crawl.archive.record_reader(), Sorter::default());
    for entry in versions.sorted()? {
        let (_, (url, mut version)) = entry?;
        if let Some(pointer) = &version.payload {
            let page = records.page(&crawl.job.id, pointer).await?;
            let content = body::content_of(&page, crawl.max_decoded);
            if let Some(whole) = content.ok().filter(|content| content.len() < crawl.max_decoded) {
                version.digest = Some(body::digest(&whole));
            }
        }
        decoded.push(url, &version)?;
    }
    Ok(decoded)
}

/// The job to compare with.
pub async fn baseline<'a>(crawl: &Crawl<'a>, against: Option<&str>) -> Result<Crawl<'a>, Error> {
    let options = &crawl.job.options;
    let job = match against.or(options.since_job.as_deref()) {
        // Its own name would stand for itself.
        Some(wanted) if options.name.as_deref() != Some(wanted) => find_archived(crawl.archive, Some(wanted)).await?,
        _ => predecessor(crawl).await?.ok_or_else(|| {
            let mend = "name the job to compare it with in `against`";
            Error::NotFound(format!("no job before {} has the same name or seeds: {mend}", crawl.job.id))
        })?,
    };
    Ok(crawl.beside(job).await?)
}

/// The newest job before it that has the same name or seeds.
async fn predecessor(crawl: &Crawl<'_>) -> Result<Option<JobStatus>> {
    let (archive, job) = (crawl.archive, &crawl.job);
    let seeds_of = async |id| anyhow::Ok(BTreeSet::from_iter(archive.seeds(id).await?.into_iter().map(|it| it.url)));
    let (seeds, ids) = (seeds_of(&job.id).await?, archive.job_ids().await?);
    for id in ids.iter().rev().filter(|id| crawl.jobs().all(|own| **id < own.id)) {
        let Some(other) = archive.status(id).await? else { continue };
        let has_same_name = job.options.name.is_some() && other.options.name == job.options.name;
        if has_same_name || (!seeds.is_empty() && seeds_of(id).await? == seeds) {
            return Ok(Some(other));
        }
    }
    Ok(None)
}
