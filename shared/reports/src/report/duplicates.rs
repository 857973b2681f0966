//! Pages that have the same digest.

use anyhow::Result;
use seine_archive::Sorter;
use seine_model::row::Row;
use seine_model::url::Kind;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::groups::each_group;
use crate::{Crawl, Table};

pub const COLUMNS: &[&str] = &["digest", "copies", "url", "canonical", "title"];

#[derive(Serialize, Deserialize)]
struct PageSummary {
    url: String,
    canonical: Option<String>,
    title: Option<String>,
}

pub async fn fill(crawl: &Crawl<'_>, table: &mut Table) -> Result<()> {
    let mut by_digest = Sorter::default();
    let mut add_row = |row: Row| {
        // Two bodies that were cut may differ in the rest.
        let is_whole_page = row.kind == Kind::Page && row.is_content() && !row.truncated;
        if is_whole_page && let Some(digest) = row.digest {
            by_digest.push(digest, &PageSummary { url: row.url, canonical: row.canonical, title: row.title })?;
        }
        Ok(())
    };
    crawl.rows(&mut add_row).await?;

    each_group(by_digest, |digest, pages| {
        if pages.len() < 2 {
            return Ok(());
        }
        for PageSummary { url, canonical, title } in &pages {
            table.add(format!("{digest} {url}"), json!([digest, pages.len(), url, canonical, title]))?;
        }
        Ok(())
    })
}
