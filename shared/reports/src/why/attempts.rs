//! Every request for one URL.

use std::collections::BTreeMap;

use anyhow::Result;
use seine_model::row::Request;

use super::Attempt;
use crate::Crawl;

pub async fn read(crawl: &Crawl<'_>, wanted: &str) -> Result<Vec<Attempt>> {
    let mut attempts = BTreeMap::new();
    let reading = crawl.requests(|Request { capture, url, started_at, total_ms, status, reason, is_probe, .. }| {
        if url == wanted {
            attempts.insert((started_at, capture), Attempt { started_at, total_ms, status, reason, is_probe });
        }
        Ok(())
    });
    reading.await?;
    Ok(attempts.into_values().collect())
}
