//! Reports cut down to what the console can keep in memory and show.

use std::cmp::Reverse;

use anyhow::Result;
use seine_reports::{Name, Table};
use serde::Deserialize;
use serde_json::Value;

const MAX_LINES: usize = 10_000;
const MAX_URLS: usize = 10_000;
/// A dead link in a site's footer is on every page, and must not crowd the others out.
const MAX_LINKS_A_URL: usize = 100;
/// Beyond this many links in all, each URL keeps only one.
const MAX_LINKS: usize = 30_000;

/// The first lines of any report.
pub struct ReportLines {
    pub lines: Vec<Vec<Value>>,
    pub is_partial: bool,
}

/// The report `broken`, grouped by URL.
#[derive(Default)]
pub struct BrokenUrls {
    /// The most linked first.
    pub list: Vec<BrokenUrl>,
    pub is_partial: bool,
}

pub struct BrokenUrl {
    pub url: String,
    pub status: Option<u16>,
    pub reason: Option<String>,
    /// The first of the links to it.
    pub links: Vec<BrokenLink>,
    pub link_count: usize,
}

/// A line of the report `broken`. The fields are its columns.
#[derive(Deserialize)]
pub struct BrokenLink {
    pub url: String,
    pub status: Option<u16>,
    pub kind: String,
    pub source_url: Option<String>,
    pub anchor_text: Option<String>,
    pub linked_url: String,
    pub reason: Option<String>,
}

impl ReportLines {
    pub fn of(table: Table) -> Result<Self> {
        let mut cells = table.cells()?;
        let lines = cells.by_ref().take(MAX_LINES).collect::<Result<_>>()?;
        Ok(Self { lines, is_partial: cells.next().is_some() })
    }
}

impl BrokenUrls {
    /// The report has each URL's lines together.
    pub fn of(table: Table) -> Result<Self> {
        let mut all = Self::default();
        let mut further_links = 0;
        for cells in table.cells()? {
            let fields: Value = Name::Broken.columns().iter().copied().zip(cells?).collect();
            let link: BrokenLink = serde_json::from_value(fields)?;
            if let Some(broken) = all.list.last_mut().filter(|last| last.url == link.url) {
                broken.link_count += 1;
                if broken.links.len() < MAX_LINKS_A_URL && further_links < MAX_LINKS {
                    broken.links.push(link);
                    further_links += 1;
                }
            } else if all.list.len() < MAX_URLS {
                all.list.push(BrokenUrl {
                    url: link.url.clone(),
                    status: link.status,
                    reason: link.reason.clone(),
                    links: vec![link],
                    link_count: 1,
                });
            } else {
                all.is_partial = true;
                break;
            }
        }
        all.list.sort_by_key(|broken| Reverse(broken.link_count));
        Ok(all)
    }
}
