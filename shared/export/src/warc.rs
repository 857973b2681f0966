//! The rows' records as one WARC file, each with its request and after the `warcinfo` of its segment.

use std::io::{self, Write};

use anyhow::{Context, Result, ensure};
use seine_archive::{Archive, RecordDecoder, Sorter};
use seine_model::row::Row;

use crate::expected_record::ExpectedRecord;
use crate::gaps::NothingToExport;
use crate::selected_rows::SelectedRows;

pub(crate) async fn write(selected: &SelectedRows<'_>, out: &mut dyn Write) -> Result<u64> {
    let mut records = Sorter::default();
    let rows = selected.read_responses(&mut |row: Row| ExpectedRecord::push_all_of(&row, &mut records)).await?;
    ensure!(rows > 0, NothingToExport("a response"));
    copy_records(selected.archive, records, &mut |bytes| Ok(out.write_all(bytes)?), &mut |_, _| Ok(())).await?;
    Ok(rows)
}

/// Hands each response that it has copied to `on_copied`, with its offset in the new file.
///
/// Each is checked against its row, and a damaged one ends the copy, so that no new hash can vouch for it.
pub(crate) async fn copy_records(
    archive: &Archive,
    records: Sorter<ExpectedRecord>,
    write: &mut dyn FnMut(&[u8]) -> Result<()>,
    on_copied: &mut dyn FnMut(ExpectedRecord, u64) -> Result<()>,
) -> Result<()> {
    let mut reader = archive.record_reader();
    let mut segment = String::new();
    let mut last_key = String::new();
    let mut written = 0;
    for sorted in records.sorted()? {
        let (key, record) = sorted?;
        // A revisit's original may have a row of its own.
        if key == last_key {
            continue;
        }
        last_key = key;
        if record.location.file != segment {
            segment.clone_from(&record.location.file);
            let warcinfo = reader.warcinfo(&segment).await?;
            write(&warcinfo)?;
            written += warcinfo.len() as u64;
        }

        let offset = written;
        let mut decoder = RecordDecoder::new(io::sink());
        let mut copy = |bytes: &[u8]| {
            decoder.add(bytes);
            write(bytes)
        };
        written += reader.read(&segment, record.range(), &mut copy).await?;
        decoder.finish().and_then(|found| record.check(found)).with_context(|| record.describe_damage(archive))?;

        if let Some(request) = reader.request_after(&record.location).await? {
            write(&request)?;
            written += request.len() as u64;
        }
        on_copied(record, offset)?;
    }
    Ok(())
}
