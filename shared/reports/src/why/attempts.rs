//! Every request for one URL.

use std::collections::BTreeMap;

use anyhow::Result;
use seine_model::row::Request;

use super::Attempt;
use crate::Crawl;

pub async fn read(crawl: &Crawl<'_>, wanted: &str) -> Result<Vec<Attempt>> {
    let mut attempts = BTreeMap::new();
    let mut add_request = |request: Request| {
        let Request { capture, url, started_at, total_ms, status, reason, is_probe, .. } = request;
        if url == wanted {
            // The key sorts them by time, and makes one of a request that was stored twice.
            attempts.insert((started_at, capture), Attempt { started_at, total_ms, status, reason, is_probe });
        }
        Ok(())
    };
    crawl.requests(&mut add_request).await?;
    Ok(attempts.into_values().collect())
}
