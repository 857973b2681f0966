//! The link graph: one line for each URL that a response names.

use std::collections::HashSet;

use anyhow::Result;
use seine_content::outline::{Detail, Reference, ReferenceKind};
use seine_model::row::Row;
use serde_json::json;

use crate::references::OutlinedResponse;
use crate::{Crawl, Table};

pub const COLUMNS: &[&str] = &["source_url", "url", "anchor_text", "rel", "kind"];

pub async fn fill(crawl: &Crawl<'_>, table: &mut Table) -> Result<()> {
    let mut add_redirect = |row: Row| match row.redirect_to {
        Some(target) => add_lines(&row.url, &[Reference::new(target, ReferenceKind::Redirect)], table),
        None => Ok(()),
    };
    crawl.rows(&mut add_redirect).await?;
    let mut add_page = |page: OutlinedResponse| add_lines(&page.row.url, &page.outline.references, table);
    crawl.outlines(Detail::Texts, &|_| true, &mut add_page).await
}

/// In the page's order, and without those that repeat an earlier one in every column.
fn add_lines(source: &str, references: &[Reference], table: &mut Table) -> Result<()> {
    let mut added = HashSet::new();
    for Reference { url, kind, text, rel, .. } in references {
        if added.insert((url, kind, text, rel)) {
            table.add(format!("{source} {:06}", added.len()), json!([source, url, text, rel, kind.name()]))?;
        }
    }
    Ok(())
}
