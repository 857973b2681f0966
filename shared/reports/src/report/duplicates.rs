//! Pages that have the same digest.

use anyhow::Result;
use seine_archive::Sorter;
use seine_model::url::Kind;
use serde_json::json;

use crate::groups::each_group;
use crate::{Crawl, Table};

pub const COLUMNS: &[&str] = &["digest", "copies", "url", "canonical", "title"];

pub async fn fill(crawl: &Crawl<'_>, table: &mut Table) -> Result<()> {
    let mut pages = Sorter::default();
    let reading = crawl.rows(|row| {
        // Two bodies that were cut may differ in the rest.
        let is_whole_page = row.kind == Kind::Page && row.is_content() && !row.truncated;
        let Some(digest) = row.digest.filter(|_| is_whole_page) else { return Ok(()) };
        pages.push(digest, &(row.url, row.canonical, row.title))
    });
    reading.await?;
    each_group(pages, |digest, pages| {
        for (url, canonical, title) in pages.iter().filter(|_| pages.len() > 1) {
            table.add(format!("{digest} {url}"), json!([digest, pages.len(), url, canonical, title]))?;
        }
        Ok(())
    })
}
