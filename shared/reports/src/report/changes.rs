//! Pages that are new, changed or gone since another job.

use std::collections::{BTreeSet, HashSet};
use std::fmt;

use anyhow::Result;
use seine_archive::{Archive, Sorter};
use seine_content::body;
use seine_model::job::{JobId, JobState, JobStatus};
use seine_model::row::{Row, WarcLocation};
use seine_model::url::{Kind, Url};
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
    /// `None` unless the row is content.
    digest: Option<String>,
    payload: Option<WarcLocation>,
    title: Option<String>,
    source_url: Option<String>,
    fetched_ms: i64,
}

impl Version {
    fn of(row: Row, is_old: bool) -> Self {
        Self {
            is_old,
            status: row.status,
            is_redirect: row.redirect_to.is_some(),
            payload: row.payload(),
            digest: if row.is_content() { row.digest } else { None },
            title: row.title,
            source_url: row.source_url,
            fetched_ms: row.fetched_at.map_or(0, |at| at.as_millisecond()),
        }
    }
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
enum Change {
    New,
    Changed,
    Gone,
}

impl fmt::Display for Change {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(out)
    }
}

/// What each of the two jobs has of one URL.
struct VersionPair<'a> {
    old: Option<&'a Version>,
    new: Option<&'a Version>,
}

impl<'a> VersionPair<'a> {
    fn of(versions: &'a [Version]) -> Self {
        Self {
            old: versions.iter().find(|version| version.is_old),
            new: versions.iter().find(|version| !version.is_old),
        }
    }

    fn old_digest(&self) -> Option<&'a str> {
        self.old?.digest.as_deref()
    }

    fn new_digest(&self) -> Option<&'a str> {
        self.new?.digest.as_deref()
    }

    fn change(&self) -> Option<Change> {
        let Some(old_digest) = self.old_digest() else {
            return if self.new_digest().is_some() { Some(Change::New) } else { None };
        };
        let Some(new) = self.new else { return Some(Change::Gone) };
        if matches!(new.status, Some(404 | 410)) {
            return Some(Change::Gone);
        }
        let has_changed = match &new.digest {
            Some(new_digest) => new_digest != old_digest,
            // Any other error or failure says nothing of what the page is now.
            None => new.is_redirect,
        };
        if has_changed { Some(Change::Changed) } else { None }
    }

    /// The page had content, and the new job could not tell what became of it.
    fn is_now_unknown(&self) -> bool {
        self.old_digest().is_some() && self.new_digest().is_none() && self.change().is_none()
    }

    /// The same content, gzipped twice, can have two digests. So bodies that differ are decoded and compared again.
    fn needs_decoding(&self) -> bool {
        let has_body = |version: &Version| version.payload.is_some() && version.digest.is_some();
        self.old.is_some_and(has_body) && self.new.is_some_and(has_body) && self.old_digest() != self.new_digest()
    }

    fn add_line_if_changed(&self, url: &str, table: &mut Table) -> Result<()> {
        let Some(change) = self.change() else { return Ok(()) };
        let status = self.new.and_then(|new| new.status);
        let previous_status = self.old.and_then(|old| old.status);
        let mut with_content = [self.new, self.old].into_iter().flatten().filter(|version| version.digest.is_some());
        let title = with_content.find_map(|version| version.title.as_ref());
        table.add(format!("{change} {url}"), json!([change, url, status, previous_status, title]))
    }
}

pub async fn fill(old: &Crawl<'_>, new: &Crawl<'_>, table: &mut Table) -> Result<()> {
    let mut by_url = Sorter::default();
    for (crawl, is_old) in [(old, true), (new, false)] {
        let mut add_row = |row: Row| match row.kind {
            Kind::Page => by_url.push(row.url.clone(), &Version::of(row, is_old)),
            _ => Ok(()),
        };
        crawl.rows(&mut add_row).await?;
    }

    let mut to_decode = Sorter::default();
    let mut only_in_old = Sorter::default();
    let mut unknown = HashSet::new();
    each_group(by_url, |url, versions| {
        let pair = VersionPair::of(&versions);
        if let (Some(old), None) = (pair.old, pair.new) {
            only_in_old.push(format!("{:020}", old.fetched_ms), &(url, old.clone()))?;
        } else if pair.is_now_unknown() {
            unknown.insert(url);
        } else if pair.needs_decoding() {
            for version in versions {
                let location = version.payload.as_ref().map(WarcLocation::key).unwrap_or_default();
                to_decode.push(location, &(url.clone(), version))?;
            }
        } else {
            pair.add_line_if_changed(&url, table)?;
        }
        Ok(())
    })?;

    // If the new job stopped early, a page that it did not meet may well be there still.
    if new.job.state == JobState::Completed && new.job.counts.unvisited == 0 {
        add_gone_pages(only_in_old, unknown, table)?;
    }
    let decoded = with_decoded_digests(new, to_decode).await?;
    each_group(decoded, |url, versions| VersionPair::of(&versions).add_line_if_changed(&url, table))
}

/// A page that was found through one whose content is now unknown may well be there still, and so is unknown too.
/// The pages come in the order of fetching, so each comes after the one that it was found through.
fn add_gone_pages(
    only_in_old: Sorter<(String, Version)>,
    mut unknown: HashSet<String>,
    table: &mut Table,
) -> Result<()> {
    for sorted in only_in_old.sorted()? {
        let (_, (url, old)) = sorted?;
        if old.source_url.as_ref().is_some_and(|source| unknown.contains(source)) {
            unknown.insert(url);
        } else {
            VersionPair { old: Some(&old), new: None }.add_line_if_changed(&url, table)?;
        }
    }
    Ok(())
}

/// Takes versions in the order of their records, and gives them by URL.
async fn with_decoded_digests(crawl: &Crawl<'_>, versions: Sorter<(String, Version)>) -> Result<Sorter<Version>> {
    let mut records = crawl.archive.record_reader();
    let mut decoded = Sorter::default();
    for sorted in versions.sorted()? {
        let (_, (url, mut version)) = sorted?;
        if let Some(location) = &version.payload {
            let page = records.page(&crawl.job.id, location).await?;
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
        let Some(other) = crawl.archive.status(id).await? else { continue };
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
