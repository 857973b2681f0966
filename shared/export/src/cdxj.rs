//! The index by which replay tools find records.

use std::io::Write;

use anyhow::{Context, Result};
use seine_archive::Sorter;
use seine_model::row::Row;
use seine_model::url::{is_post, without_fragment};
use serde::Serialize;
use url::Url;

use crate::expected_record::ExpectedRecord;
use crate::safe::json_line;
use crate::selected_rows::SelectedRows;
use crate::surt;

/// Numbers are strings, as pywb writes them.
#[derive(Serialize)]
struct CdxjFields<'a> {
    url: &'a str,
    mime: &'a str,
    status: String,
    digest: &'a str,
    length: String,
    offset: String,
    filename: &'a str,
}

#[derive(Default)]
pub(crate) struct CdxjIndex(Sorter<()>);

impl CdxjIndex {
    pub(crate) fn add(&mut self, record: &ExpectedRecord) -> Result<()> {
        let ExpectedRecord { location, url, digest, .. } = record;
        // A replay tool would take the answer to a POST for the page at that URL.
        if is_post(url) {
            return Ok(());
        }
        let url = without_fragment(url);
        let declared = record.content_type.as_deref().and_then(|text| text.split([';', ' ']).next());
        let mime = declared.filter(|mime| !mime.is_empty()).unwrap_or("unk").to_ascii_lowercase();
        let fields = CdxjFields {
            url,
            mime: if record.is_revisit { "warc/revisit" } else { &mime },
            status: record.status.to_string(),
            digest,
            length: location.length.to_string(),
            offset: location.offset.to_string(),
            filename: &location.file,
        };
        let key = surt::key(&Url::parse(url).with_context(|| format!("a row has `{url}` for its URL"))?);
        self.0.push(format!("{key} {} {}", record.fetched_at.strftime("%Y%m%d%H%M%S"), json_line(&fields)?), &())
    }

    /// Sorted by bytes, each with its line break.
    pub(crate) fn lines(self) -> Result<impl Iterator<Item = Result<String>>> {
        Ok(self.0.sorted()?.map(|sorted| sorted.map(|(line, ())| line + "\n")))
    }
}

pub(crate) async fn write(selected: &SelectedRows<'_>, out: &mut dyn Write) -> Result<u64> {
    let mut index = CdxjIndex::default();
    let mut add_row = |row: Row| match ExpectedRecord::of(&row) {
        Some(record) => index.add(&record),
        None => Ok(()),
    };
    let rows = selected.read_responses(&mut add_row).await?;
    for line in index.lines()? {
        out.write_all(line?.as_bytes())?;
    }
    Ok(rows)
}
