//! Lighthouse's scores and vitals for each audited page, the lowest performance first.

use std::collections::HashSet;

use anyhow::Result;
use seine_archive::Archive;
use serde_json::json;

use crate::{Crawl, Table};

pub const COLUMNS: &[&str] = &[
    "url",
    "band",
    "performance",
    "accessibility",
    "best_practices",
    "seo",
    "fcp_ms",
    "lcp_ms",
    "tbt_ms",
    "cls",
    "speed_index_ms",
    "ttfb_ms",
    "bytes",
    "benchmark_index",
    "report_file",
];
pub const AUDIT_SCORES: [&str; 4] = ["performance", "accessibility", "best_practices", "seo"];
/// Lighthouse calls a score good from here on.
pub const GOOD_SCORE: u64 = 90;

pub async fn fill(crawl: &Crawl<'_>, table: &mut Table) -> Result<()> {
    let mut urls = HashSet::new();
    for job in crawl.jobs() {
        for audit in crawl.archive.audits(&job.id).await? {
            // The newest job comes first.
            if !urls.insert(audit.url.clone()) {
                continue;
            }
            let mut fields = serde_json::to_value(&audit)?;
            fields["report_file"] = json!(Archive::lighthouse_report_file(&job.id, &audit));
            let cells = COLUMNS.iter().map(|column| fields[column].take()).collect();
            table.add(format!("{:03} {}", audit.performance.unwrap_or_default(), audit.url), cells)?;
        }
    }
    Ok(())
}

impl Crawl<'_> {
    /// Lighthouse's own JSON. `None` unless the page was audited.
    pub async fn lighthouse_report(&self, url: &str) -> Result<Option<Vec<u8>>> {
        for job in self.jobs() {
            if let Some(audit) = self.archive.audits(&job.id).await?.iter().find(|audit| audit.url == url) {
                return Ok(Some(self.archive.lighthouse_report(&job.id, audit).await?.into()));
            }
        }
        Ok(None)
    }
}
