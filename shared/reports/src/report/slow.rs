//! Pages by the time that they took, slowest first.

use anyhow::Result;
use seine_model::url::Kind;
use serde_json::json;

use crate::{Crawl, Table};

pub const COLUMNS: &[&str] = &["url", "total_ms", "ttfb_ms", "status", "bytes", "cache_status"];

pub async fn fill(crawl: &Crawl<'_>, table: &mut Table) -> Result<()> {
    let reading = crawl.rows(|row| match (row.kind, row.status, row.total_ms) {
        (Kind::Page, Some(status), Some(total_ms)) => {
            let key = format!("{:020} {}", u64::MAX - total_ms, row.url);
            table.add(key, json!([row.url, total_ms, row.ttfb_ms, status, row.bytes, row.cache_status]))
        }
        _ => Ok(()),
    });
    reading.await
}
