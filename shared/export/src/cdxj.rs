//! The index by which replay tools find records.

use std::io::Write;

use anyhow::{Context, Result};
use seine_archive::Sorter;
use serde::Serialize;
use url::Url;

use crate::capture::Capture;
use crate::safe::json_line;
use crate::source::Source;
use crate::surt;

/// Numbers are strings, as pywb writes them.
#[derive(Serialize)]
struct Entry<'a> {
    url: &'a str,
    mime: &'a str,
    status: String,
    digest: &'a str,
    length: String,
    offset: String,
    filename: &'a str,
}

#[derive(Default)]
pub(crate) struct Index(Sorter<()>);

impl Index {
    pub(crate) fn add(&mut self, capture: &Capture) -> Result<()> {
        let Capture { record, url, digest, .. } = capture;
        let declared = capture.content_type.as_deref().and_then(|text| text.split([';', ' ']).next());
        let mime = declared.filter(|mime| !mime.is_empty()).unwrap_or("unk").to_ascii_lowercase();
        let entry = Entry {
            url,
            mime: if capture.is_revisit { "warc/revisit" } else { &mime },
            status: capture.status.to_string(),
            digest,
            length: record.length.to_string(),
            offset: record.offset.to_string(),
            filename: &record.file,
        };
        let key = surt::key(&Url::parse(url).with_context(|| format!("a row has `{url}` for its URL"))?);
        self.0.push(format!("{key} {} {}", capture.fetched_at.strftime("%Y%m%d%H%M%S"), json_line(&entry)?), &())
    }

    /// Sorted by bytes, each with its line break.
    pub(crate) fn lines(self) -> Result<impl Iterator<Item = Result<String>>> {
        Ok(self.0.sorted()?.map(|entry| entry.map(|(line, ())| line + "\n")))
    }
}

pub(crate) async fn write(source: &Source<'_>, mut out: impl Write) -> Result<u64> {
    let mut index = Index::default();
    let rows = source.responses(|row| Capture::of(&row).map_or(Ok(()), |capture| index.add(&capture))).await?;
    for line in index.lines()? {
        out.write_all(line?.as_bytes())?;
    }
    Ok(rows)
}
