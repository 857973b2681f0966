//! Pages by the time that they took, slowest first.

use anyhow::Result;
use seine_model::row::Row;
use seine_model::url::Kind;
use serde_json::json;

use crate::{Crawl, Table};

pub const COLUMNS: &[&str] = &["url", "total_ms", "ttfb_ms", "status", "bytes", "cache_status", "page_views"];

pub async fn fill(crawl: &Crawl<'_>, table: &mut Table) -> Result<()> {
    let page_views = crawl.page_views().await?;
    let mut add_row = |row: Row| {
        if row.kind == Kind::Page
            && let Some(status) = row.status
            && let Some(total_ms) = row.total_ms
        {
            let slowest_first = format!("{:020} {}", u64::MAX - total_ms, row.url);
            let views = page_views.as_ref().and_then(|views| views.of(&row.url));
            let cells = json!([row.url, total_ms, row.ttfb_ms, status, row.bytes, row.cache_status, views]);
            table.add(slowest_first, cells)?;
        }
        Ok(())
    };
    crawl.rows(&mut add_row).await
}
