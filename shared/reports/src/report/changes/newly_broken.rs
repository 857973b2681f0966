//! The links that are broken now, and were not in the earlier job.

use std::collections::HashMap;

use anyhow::Result;
use seine_archive::Sorter;
use seine_model::row::Row;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::Change;
use crate::groups::each_group;
use crate::report::broken::{self, BrokenLink, Judgement};
use crate::{Crawl, Table};

/// A broken link as one of the two jobs found it.
#[derive(Serialize, Deserialize)]
struct Sighting {
    is_old: bool,
    linked_url: String,
    source_url: Option<String>,
    status: Option<u16>,
}

pub async fn add_lines(old: &Crawl<'_>, new: &Crawl<'_>, table: &mut Table) -> Result<()> {
    let mut by_link = Sorter::default();
    let mut previous_statuses = HashMap::new();
    for (crawl, is_old) in [(old, true), (new, false)] {
        let mut add_link = |link: BrokenLink| {
            let sighting = Sighting {
                is_old,
                linked_url: link.linked_url.to_owned(),
                source_url: link.source_url.map(str::to_owned),
                status: link.breakage.status,
            };
            previous_statuses.insert(sighting.linked_url.clone(), None);
            by_link.push(format!("{} {}", link.linked_url, link.source_url.unwrap_or_default()), &sighting)
        };
        broken::each_link(crawl, &[Judgement::Broken], &mut add_link).await?;
    }
    let mut add_old_row = |row: Row| {
        if let Some(status) = previous_statuses.get_mut(&row.url) {
            *status = row.status;
        }
        Ok(())
    };
    old.rows(&mut add_old_row).await?;

    each_group(by_link, |key, sightings| {
        let Some(link) = sightings.first().filter(|_| !sightings.iter().any(|link| link.is_old)) else { return Ok(()) };
        let change = Change::NewlyBroken;
        let previous_status = previous_statuses.get(&link.linked_url);
        let cells = json!([change, link.linked_url, link.status, previous_status, null, link.source_url, null]);
        table.add(format!("{change} {key}"), cells)
    })
}
