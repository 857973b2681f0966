//! What a row says of a WARC record, and whether the record agrees.

use std::ops::Range;

use anyhow::{Result, ensure};
use jiff::Timestamp;
use seine_archive::{Archive, RecordSummary, Sorter};
use seine_model::row::{Row, WarcLocation};
use seine_model::url;
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub(crate) struct ExpectedRecord {
    pub location: WarcLocation,
    pub url: String,
    pub fetched_at: Timestamp,
    pub status: u16,
    pub content_type: Option<String>,
    pub digest: String,
    pub is_revisit: bool,
    /// It is the record of the page's DOM, of which the row says only where it lies.
    pub is_dom: bool,
}

impl ExpectedRecord {
    /// The row's own record.
    pub(crate) fn of(row: &Row) -> Option<Self> {
        let is_revisit = row.original_warc_file.is_some();
        Some(Self {
            location: row.record()?,
            url: row.url.clone(),
            fetched_at: row.fetched_at?,
            // A revisit replays as its original, which is always a 200.
            status: if is_revisit { 200 } else { row.status? },
            content_type: row.content_type.clone(),
            digest: row.digest.clone()?,
            is_revisit,
            is_dom: false,
        })
    }

    pub(crate) fn dom_of(row: &Row) -> Option<Self> {
        Some(Self { location: row.dom()?, is_dom: true, ..Self::of(row)? })
    }

    /// For a revisit, the earlier job's record that has the body.
    pub(crate) fn original_of(row: &Row) -> Option<Self> {
        let location = row.original()?;
        Some(Self { location, fetched_at: row.original_fetched_at?, is_revisit: false, ..Self::of(row)? })
    }

    /// Adds the row's own record, and for a revisit also the original, keyed by where they lie.
    pub(crate) fn push_all_of(row: &Row, by_location: &mut Sorter<Self>) -> Result<()> {
        for record in [Self::of(row), Self::original_of(row)].into_iter().flatten() {
            by_location.push(record.location.key(), &record)?;
        }
        Ok(())
    }

    pub(crate) fn range(&self) -> Range<u64> {
        self.location.offset..self.location.offset.saturating_add(self.location.length)
    }

    pub(crate) fn describe_damage(&self, archive: &Archive) -> String {
        format!("{} is damaged at offset {}", archive.locate(&self.location.file), self.location.offset)
    }

    /// `record` is what its location holds.
    pub(crate) fn check(&self, record: RecordSummary) -> Result<()> {
        if self.is_dom {
            ensure!(record.kind == "conversion", "no whole DOM is there");
            return Ok(());
        }
        let kind = if self.is_revisit { "revisit" } else { "response" };
        ensure!(record.kind == kind, "the record is a {}, and not a {kind}", record.kind);
        ensure!(record.url == url::without_fragment(&self.url), "the record is that of {}", record.url);
        let is_same = record.declared_digest == self.digest && (self.is_revisit || record.digest == self.digest);
        ensure!(is_same, "the record does not have the row's digest");
        Ok(())
    }
}
