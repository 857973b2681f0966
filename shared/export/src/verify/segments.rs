//! Reading each segment once, to its end, and comparing its records with what the rows say of them.

use std::collections::BTreeMap;
use std::io;

use anyhow::{Context, Result};
use flate2::bufread::MultiGzDecoder;
use seine_archive::{Archive, MissingOrDamaged, Sorter};
use seine_model::job::JobId;
use seine_model::row::WarcLocation;

use super::Flaw;
use crate::expected_record::ExpectedRecord;

#[derive(Default)]
pub(super) struct Checked {
    pub segments: u64,
    pub records: u64,
}

/// Checks the segments that rows point to, and then the job's others. `listed` says of the job's own segments which
/// have an index.
pub(super) async fn check(
    archive: &Archive,
    job: &JobId,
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
        let is_own = listed.remove(&path).is_some();
        let bytes = match archive.read_segment(&path).await {
            Ok(bytes) => Some(bytes),
            Err(error) if error.is::<MissingOrDamaged>() => None,
            Err(error) => return Err(error),
        };

        let mut segment = SegmentCheck { bytes: bytes.as_deref().unwrap_or_default(), is_own, ..Default::default() };
        while let Some(record) = next_record.take_if(|record| record.location.file == path) {
            segment.check_record(&record, job);
            checked.records += 1;
            next_record = records.next().transpose()?;
        }
        // It must have at least one byte, so that an empty file counts as cut short.
        segment.check_gap_until(segment.bytes.len().max(1));
        checked.segments += 1;

        let damage = if bytes.is_some() { segment.first_damage } else { Some("is missing".to_owned()) };
        if let Some(damage) = damage {
            let rows = if segment.affected_rows == 1 { "row" } else { "rows" };
            flaws.push(Flaw::in_file(archive, &path, &format!("{damage} ({} {rows} affected)", segment.affected_rows)));
        }
    }
}

#[derive(Default)]
struct SegmentCheck<'a> {
    bytes: &'a [u8],
    /// It is this job's segment. In an earlier job's, only the originals of revisits matter.
    is_own: bool,
    checked_until: usize,
    first_damage: Option<String>,
    /// Rows whose record is not as they say.
    affected_rows: u64,
}

impl SegmentCheck<'_> {
    /// Records must come in the order of their offsets.
    fn check_record(&mut self, record: &ExpectedRecord, job: &JobId) {
        let WarcLocation { offset, length, .. } = record.location;
        let start = offset as usize;
        let end = offset.saturating_add(length) as usize;
        self.check_gap_until(start);
        let member = self.bytes.get(start..end).context("the file is cut short");
        if let Err(error) = member.and_then(|member| record.check(member, job)) {
            self.first_damage
                .get_or_insert_with(|| format!("is damaged at offset {offset}, for {}: {error}", record.url));
            self.affected_rows += 1;
        }
        self.checked_until = self.checked_until.max(end);
    }

    /// Reads the gzip members that no row points to.
    fn check_gap_until(&mut self, end: usize) {
        if !self.is_own || end <= self.checked_until || self.first_damage.is_some() {
            return;
        }
        let members = self.bytes.get(self.checked_until..end).context("the file is cut short");
        if let Err(error) = members.and_then(check_gzip) {
            self.first_damage = Some(format!("is damaged after offset {}: {error}", self.checked_until));
        }
    }
}

fn check_gzip(members: &[u8]) -> Result<()> {
    io::copy(&mut MultiGzDecoder::new(members), &mut io::sink())?;
    Ok(())
}
