//! Reading each segment once, to its end, and comparing its records with what the rows say of them.

use std::collections::BTreeMap;
use std::io::{self, Write};

use anyhow::{Result, anyhow};
use flate2::write::MultiGzDecoder;
use seine_archive::{Archive, MissingOrDamaged, RecordDecoder, RecordReader, Sorter};

use super::Flaw;
use crate::expected_record::ExpectedRecord;

const CUT_SHORT: &str = "the file is cut short";

#[derive(Default)]
pub(super) struct Checked {
    pub segments: u64,
    pub records: u64,
}

/// Checks the segments that rows point to, and then the job's others. `listed` says of the job's own segments which
/// have an index.
pub(super) async fn check(
    archive: &Archive,
    mut listed: BTreeMap<String, bool>,
    records: Sorter<ExpectedRecord>,
    flaws: &mut Vec<Flaw>,
) -> Result<Checked> {
    // A segment without an index was left by a crash, and its pages were stored again.
    listed.retain(|_, has_index| *has_index);
    let mut records = records.sorted()?.map(|sorted| sorted.map(|(_key, record)| record));
    let mut next_record = records.next().transpose()?;
    let mut checked = Checked::default();
    loop {
        let pointed_to = next_record.as_ref().map(|record| &record.location.file);
        let Some(path) = pointed_to.or(listed.keys().next()).cloned() else { return Ok(checked) };
        let mut segment = SegmentCheck {
            reader: archive.record_reader(),
            path: &path,
            is_own: listed.remove(&path).is_some(),
            is_missing: false,
            checked_until: 0,
            first_damage: None,
            affected_rows: 0,
        };
        while let Some(record) = next_record.take_if(|record| record.location.file == path) {
            segment.check_record(&record).await?;
            checked.records += 1;
            next_record = records.next().transpose()?;
        }
        segment.check_gap_until(None).await?;
        checked.segments += 1;

        let damage = if segment.is_missing { Some("is missing".to_owned()) } else { segment.first_damage };
        if let Some(damage) = damage {
            let rows = if segment.affected_rows == 1 { "row" } else { "rows" };
            flaws.push(Flaw::in_file(archive, &path, &format!("{damage} ({} {rows} affected)", segment.affected_rows)));
        }
    }
}

struct SegmentCheck<'a> {
    reader: RecordReader<'a>,
    path: &'a str,
    /// It is this job's segment. In an earlier job's, only the originals of revisits matter.
    is_own: bool,
    is_missing: bool,
    checked_until: u64,
    first_damage: Option<String>,
    /// Rows whose record is not as they say.
    affected_rows: u64,
}

impl SegmentCheck<'_> {
    /// Records must come in the order of their offsets.
    async fn check_record(&mut self, record: &ExpectedRecord) -> Result<()> {
        let range = record.range();
        self.check_gap_until(Some(range.start)).await?;
        let mut decoder = RecordDecoder::new(io::sink());
        let length = self.read(range.start, range.end, &mut |bytes| decoder.add(bytes)).await?;
        let found = if length < record.location.length { Err(anyhow!(CUT_SHORT)) } else { decoder.finish() };
        if let Err(error) = found.and_then(|found| record.check(found)) {
            self.first_damage
                .get_or_insert_with(|| format!("is damaged at offset {}, for {}: {error}", range.start, record.url));
            self.affected_rows += 1;
        }
        self.checked_until = self.checked_until.max(range.end);
        Ok(())
    }

    /// Reads the gzip members that no row points to, up to an offset or else to the file's end.
    async fn check_gap_until(&mut self, end: Option<u64>) -> Result<()> {
        let start = self.checked_until;
        if !self.is_own || end.is_some_and(|end| end <= start) || self.first_damage.is_some() {
            return Ok(());
        }
        let mut members = MultiGzDecoder::new(io::sink());
        let mut first_error = None;
        let mut inflate = |bytes: &[u8]| {
            if first_error.is_none() {
                first_error = members.write_all(bytes).err();
            }
        };
        let length = self.read(start, end.unwrap_or(u64::MAX), &mut inflate).await?;
        // A file must have at least one byte.
        let error = if start + length < end.unwrap_or(1) {
            Some(CUT_SHORT.to_owned())
        } else if length > 0 {
            first_error.or_else(|| members.try_finish().err()).map(|error| error.to_string())
        } else {
            None
        };
        self.first_damage = error.map(|error| format!("is damaged after offset {start}: {error}"));
        Ok(())
    }

    /// Gives the number of bytes that the file has there.
    async fn read(&mut self, start: u64, end: u64, each: &mut dyn FnMut(&[u8])) -> Result<u64> {
        if self.is_missing {
            return Ok(0);
        }
        let mut hand_over = |bytes: &[u8]| {
            each(bytes);
            Ok(())
        };
        match self.reader.read(self.path, start..end, &mut hand_over).await {
            Err(error) if error.is::<MissingOrDamaged>() => {
                self.is_missing = true;
                Ok(0)
            }
            result => result,
        }
    }
}
