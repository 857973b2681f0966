//! A sitemap of the pages that search engines may index, by the protocol of sitemaps.org.

use std::io::Write;

use anyhow::{Result, ensure};
use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimeParser;
use quick_xml::escape::escape;
use seine_content::{DeclaredType, declared_type};
use seine_model::row::Row;

use crate::selected_rows::SelectedRows;

const MAX_URLS: usize = 50_000;
const MAX_BYTES: usize = 50 << 20;
const START: &str = "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n\
    <urlset xmlns=\"http://www.sitemaps.org/schemas/sitemap/0.9\">\n";
const END: &str = "</urlset>\n";

pub(crate) async fn write(selected: &SelectedRows<'_>, out: &mut dyn Write) -> Result<u64> {
    let mut entries = Vec::new();
    let mut bytes = START.len() + END.len();
    let mut add_row = |row: Row| {
        if !is_listed(&row) {
            return Ok(());
        }
        let entry = entry_of(&row);
        bytes += entry.len();
        entries.push(entry);
        ensure!(
            entries.len() <= MAX_URLS && bytes <= MAX_BYTES,
            "a sitemap holds at most 50,000 URLs and 50 MiB, and this one would have more: \
             write several, and choose the URLs of each with `url`"
        );
        Ok(())
    };
    selected.read(&mut add_row).await?;
    entries.sort_unstable();
    write!(out, "{START}{}{END}", entries.concat())?;
    Ok(entries.len() as u64)
}

fn is_listed(row: &Row) -> bool {
    let content_type = row.content_type.as_deref();
    let is_document = matches!(declared_type(content_type), DeclaredType::Html | DeclaredType::Xhtml)
        || content_type.is_some_and(|content_type| content_type.to_ascii_lowercase().starts_with("application/pdf"));
    row.is_indexable() && is_document
}

fn entry_of(row: &Row) -> String {
    let modified_at = row.last_modified.as_ref().and_then(|date| DateTimeParser::new().parse_timestamp(date).ok());
    let lastmod = modified_at.map(|at: Timestamp| format!("<lastmod>{at}</lastmod>")).unwrap_or_default();
    format!("  <url><loc>{}</loc>{lastmod}</url>\n", escape(row.url.as_str()))
}
