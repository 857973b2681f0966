//! How each domain's cache answered, and what warming it gained.

use std::collections::HashMap;

use anyhow::Result;
use seine_model::row::{CacheStatus, Row};
use seine_model::url::Kind;
use serde_json::json;

use crate::crawl::domain_of;
use crate::{Crawl, Table};

pub const COLUMNS: &[&str] =
    &["domain", "responses", "hits", "misses", "uncached", "hit_rate", "second_requests", "warmed", "saved_ms"];

#[derive(Default)]
struct CacheCounts {
    responses: u64,
    hits: u64,
    misses: u64,
    uncached: u64,
    second_requests: u64,
    warmed: u64,
    saved_ms: i64,
}

fn is_hit(status: CacheStatus) -> bool {
    status <= CacheStatus::Revalidated
}

impl CacheCounts {
    fn add(&mut self, row: &Row) {
        self.responses += 1;
        match row.cache_status {
            Some(status) if is_hit(status) => self.hits += 1,
            Some(status) if status.was_cold() => self.misses += 1,
            Some(_) => self.uncached += 1,
            None => {}
        }
        let Some((first, second)) = row.total_ms.zip(row.second_total_ms) else { return };
        self.second_requests += 1;
        if row.second_cache_status.is_some_and(is_hit) {
            self.warmed += 1;
            self.saved_ms = self.saved_ms.saturating_add(first.checked_signed_diff(second).unwrap_or_default());
        }
    }

    fn hit_rate(&self) -> Option<f64> {
        let with_status = self.hits + self.misses + self.uncached;
        if with_status == 0 {
            return None;
        }
        Some((self.hits as f64 * 1000.0 / with_status as f64).round() / 1000.0)
    }
}

pub async fn fill(crawl: &Crawl<'_>, table: &mut Table) -> Result<()> {
    let mut domains: HashMap<String, CacheCounts> = HashMap::new();
    let mut add_row = |row: Row| {
        if matches!(row.kind, Kind::Page | Kind::Asset) && row.status.is_some() {
            domains.entry(domain_of(&row.url)).or_default().add(&row);
        }
        Ok(())
    };
    crawl.rows(&mut add_row).await?;
    for (domain, counts) in domains {
        let CacheCounts { responses, hits, misses, uncached, second_requests, warmed, saved_ms } = counts;
        let rate = counts.hit_rate();
        let line = json!([domain, responses, hits, misses, uncached, rate, second_requests, warmed, saved_ms]);
        table.add(domain, line)?;
    }
    Ok(())
}
