//! Pages that are new, changed or gone since another job.

mod baseline;
mod diff;
mod newly_broken;

use std::collections::HashSet;
use std::fmt;

use anyhow::Result;
use seine_archive::{PageUse, Sorter};
use seine_content::{body, main_text};
use seine_model::job::JobState;
use seine_model::message::Page;
use seine_model::row::{Rendering, Row, WarcLocation};
use seine_model::url::Kind;
use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::ToSchema;

pub use self::baseline::baseline;
use crate::groups::each_group;
use crate::{Crawl, Table};

pub const COLUMNS: &[&str] = &["change", "url", "status", "previous_status", "title", "source_url", "diff"];

/// What must differ for a page to have changed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
pub enum CompareBy {
    /// Any byte of its body
    #[default]
    Body,
    /// Its title or its main text. This also gives the lines that differ, and the links that are newly broken
    Text,
}

/// A page as one of the two jobs found it.
#[derive(Clone, Serialize, Deserialize)]
struct Version {
    is_old: bool,
    status: Option<u16>,
    is_redirect: bool,
    /// `None` unless the row is content.
    digest: Option<String>,
    payload: Option<WarcLocation>,
    /// It stands for the body if both versions have one.
    dom: Option<(Rendering, WarcLocation)>,
    title: Option<String>,
    /// Its title and its main text, once they are compared.
    text: Option<String>,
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
            dom: row.rendering().zip(row.dom()),
            digest: if row.is_content() { row.digest } else { None },
            title: row.title,
            text: None,
            source_url: row.source_url,
            fetched_ms: row.fetched_at.map_or(0, |at| at.as_millisecond()),
        }
    }

    /// Replaces the digest of the body as it was sent with one of what is compared.
    fn digest_again(&mut self, page: &Page, by: CompareBy, max_decoded: usize) {
        // The start of a large body cannot show that two are the same.
        if page.whole_body.is_some() {
            return;
        }
        if by == CompareBy::Text
            && let Some(main_text) = main_text(page, max_decoded)
        {
            let text = format!("{}\n{main_text}", self.title.as_deref().unwrap_or_default());
            self.digest = Some(body::digest(diff::lines_of(&text).join("\n").as_bytes()));
            self.text = Some(text);
        } else if let Some(whole) = body::content_of(page, max_decoded).ok().filter(|body| body.len() < max_decoded) {
            self.digest = Some(body::digest(&whole));
        }
    }
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
enum Change {
    New,
    Changed,
    Gone,
    /// This one is of a link, and not of a page.
    NewlyBroken,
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

    /// Scripts can give the same body another content.
    fn are_both_rendered(&self) -> bool {
        let is_rendered = |version: &Version| version.dom.is_some() && version.digest.is_some();
        self.old.is_some_and(is_rendered) && self.new.is_some_and(is_rendered)
    }

    fn add_line_if_changed(&self, url: &str, table: &mut Table) -> Result<()> {
        let Some(change) = self.change() else { return Ok(()) };
        let status = self.new.and_then(|new| new.status);
        let previous_status = self.old.and_then(|old| old.status);
        let mut with_content = [self.new, self.old].into_iter().flatten().filter(|version| version.digest.is_some());
        let title = with_content.find_map(|version| version.title.as_ref());
        let texts = self.old.and_then(|old| old.text.as_ref()).zip(self.new.and_then(|new| new.text.as_ref()));
        let diff = texts.map(|(old, new)| diff::between(old, new));
        table.add(format!("{change} {url}"), json!([change, url, status, previous_status, title, null, diff]))
    }
}

pub async fn fill(old: &Crawl<'_>, new: &Crawl<'_>, by: CompareBy, table: &mut Table) -> Result<()> {
    if by == CompareBy::Text {
        newly_broken::add_lines(old, new, table).await?;
    }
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
        } else if pair.needs_decoding() || pair.are_both_rendered() {
            let compares_doms = pair.are_both_rendered();
            for mut version in versions {
                version.dom.take_if(|_| !compares_doms);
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
    let decoded = with_decoded_digests(new, by, to_decode).await?;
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
async fn with_decoded_digests(
    crawl: &Crawl<'_>,
    by: CompareBy,
    versions: Sorter<(String, Version)>,
) -> Result<Sorter<Version>> {
    let mut records = crawl.archive.record_reader();
    let mut decoded = Sorter::default();
    for sorted in versions.sorted()? {
        let (_, (url, mut version)) = sorted?;
        if let Some(location) = &version.payload {
            let plain = records.page(&crawl.job.id, location, PageUse::Reading).await?;
            let plain = crawl.archive.with_readable_body(plain, crawl.max_decoded).await?;
            let (rendering, dom) = version.dom.take().unzip();
            let page = crawl.archive.as_rendered(plain, rendering, dom.as_ref()).await?;
            version.digest_again(&page, by, crawl.max_decoded);
        }
        decoded.push(url, &version)?;
    }
    Ok(decoded)
}
