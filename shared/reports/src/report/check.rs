//! What `seine check` prints: the broken links, and then those that could not be judged.

use anyhow::Result;
use serde_json::json;

use super::broken::{self, Breakage, BrokenLink, Judgement};
use crate::{Crawl, Table};

pub const COLUMNS: &[&str] = &["result", "url", "status", "kind", "source_url", "anchor_text", "linked_url", "reason"];

pub async fn fill(crawl: &Crawl<'_>, table: &mut Table) -> Result<()> {
    let mut add_line = |link: BrokenLink| {
        let BrokenLink { breakage, source_url, anchor_text, linked_url, kind, .. } = link;
        let Breakage { judgement, url, status, reason, .. } = breakage;
        let key = format!("{} {}", *judgement as u8, link.key());
        table.add(key, json!([judgement, url, status, kind, source_url, anchor_text, linked_url, reason]))
    };
    broken::each_link(crawl, &[Judgement::Broken, Judgement::Unchecked], &mut add_line).await
}
