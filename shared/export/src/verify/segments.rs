//! Reading each segment once, to its end, and holding the rows' pointers against it.

use std::collections::BTreeMap;
use std::io;

use anyhow::{Context, Result};
use flate2::bufread::MultiGzDecoder;
use seine_archive::{Archive, Sorter};
use seine_model::failure::PermanentError;
use seine_model::job::JobId;
use seine_model::row::WarcLocation;

use super::Flaw;
use crate::capture::Capture;

/// Gives the numbers of segments and of records. `listed` says of the job's own segments which have an index.
pub(super) async fn check(
    archive: &Archive,
    job: &JobId,
    mut listed: BTreeMap<String, bool>,
    captures: Sorter<Capture>,
    flaws: &mut Vec<Flaw>,
) -> Result<(u64, u64)> {
    // One without an index was left by a crash, and its pages were stored again.
    listed.retain(|_, is_indexed| *is_indexed);
    let (mut captures, mut segments, mut records) = (captures.sorted()?.peekable(), 0, 0);
    loop {
        let pointed_to = captures.peek().and_then(|entry| Some(entry.as_ref().ok()?.1.record.file.clone()));
        let Some(path) = pointed_to.or_else(|| listed.keys().next().cloned()) else { break };
        let is_own = listed.remove(&path).is_some();
        let bytes = match archive.read_segment(&path).await {
            Err(error) if error.is::<PermanentError>() => None,
            result => Some(result?),
        };
        let mut walk = Walk { bytes: bytes.as_deref().unwrap_or_default(), is_own, ..Walk::default() };
        let is_here = |entry: &Result<(_, Capture)>| !matches!(entry, Ok((_, it)) if it.record.file != path);
        while let Some(entry) = captures.next_if(is_here) {
            walk.visit(&entry?.1, job);
            records += 1;
        }
        walk.pass_to(walk.bytes.len().max(1));
        let what = if bytes.is_some() { walk.damage } else { Some("is missing".to_owned()) };
        let rows = if walk.lost == 1 { "row" } else { "rows" };
        flaws
            .extend(what.map(|what| Flaw::in_file(archive, &path, &format!("{what} ({} {rows} affected)", walk.lost))));
        segments += 1;
    }
    captures.next().transpose()?;
    Ok((segments, records))
}

#[derive(Default)]
struct Walk<'a> {
    bytes: &'a [u8],
    /// Of an earlier job's segment, only the originals matter.
    is_own: bool,
    checked: usize,
    /// The first that was met.
    damage: Option<String>,
    /// Rows whose record is not as they say.
    lost: u64,
}

impl Walk<'_> {
    /// Captures must come by offset.
    fn visit(&mut self, capture: &Capture, job: &JobId) {
        let WarcLocation { offset, length, .. } = capture.record;
        let (start, end) = (offset as usize, offset.saturating_add(length) as usize);
        self.pass_to(start);
        let member = self.bytes.get(start..end).context("the file is cut short");
        if let Err(error) = member.and_then(|member| capture.check(member, job)) {
            self.damage.get_or_insert_with(|| format!("is damaged at offset {offset}, for {}: {error}", capture.url));
            self.lost += 1;
        }
        self.checked = self.checked.max(end);
    }

    /// Reads the members that no row points to.
    fn pass_to(&mut self, end: usize) {
        if !self.is_own || end <= self.checked || self.damage.is_some() {
            return;
        }
        let members = self.bytes.get(self.checked..end).context("the file is cut short");
        if let Err(error) = members.and_then(|it| Ok(io::copy(&mut MultiGzDecoder::new(it), &mut io::sink())?)) {
            self.damage = Some(format!("is damaged after offset {}: {error}", self.checked));
        }
    }
}
