//! Reading the bytes of segments, a window at a time, since a segment may be larger than memory.

use std::collections::BTreeMap;
use std::io;
use std::ops::Range;

use anyhow::Result;
use bytes::Bytes;
use flate2::bufread::GzDecoder;
use seine_model::job::JobId;
use seine_model::row::WarcLocation;

use super::writer::starts_a_request;
use crate::{Archive, paths};

const WINDOW_BYTES: u64 = 16 << 20;
/// No `warcinfo` or `request` record is longer.
const SHORT_RECORD_BYTES: u64 = 1 << 20;

/// Reads many records. If they are asked for in the order of `WarcLocation::key`, it downloads little twice.
///
/// A segment that is missing gives [`MissingOrDamaged`](crate::MissingOrDamaged).
pub struct RecordReader<'a> {
    pub(super) archive: &'a Archive,
    window: Option<Window>,
}

/// The part of a segment that was read last.
struct Window {
    path: String,
    offset: u64,
    bytes: Bytes,
    reaches_the_end: bool,
}

impl Window {
    fn bytes_from(&self, path: &str, offset: u64, least: u64) -> Option<Bytes> {
        let start = offset.checked_sub(self.offset).filter(|_| self.path == path)?;
        let rest = self.bytes.slice(start.min(self.bytes.len() as u64) as usize..);
        (self.reaches_the_end || rest.len() as u64 >= least).then_some(rest)
    }
}

impl RecordReader<'_> {
    /// Hands over these bytes of a segment piece by piece. Gives their number, which is less if the file ends before.
    pub async fn read(
        &mut self,
        path: &str,
        range: Range<u64>,
        each: &mut dyn FnMut(&[u8]) -> Result<()>,
    ) -> Result<u64> {
        let mut offset = range.start;
        while offset < range.end {
            let bytes = self.bytes_from(path, offset, 1).await?;
            if bytes.is_empty() {
                break;
            }
            let piece = &bytes[..(range.end - offset).min(bytes.len() as u64) as usize];
            each(piece)?;
            offset += piece.len() as u64;
        }
        Ok(offset - range.start)
    }

    /// The gzip member of the segment's `warcinfo`.
    pub async fn warcinfo(&mut self, path: &str) -> Result<Bytes> {
        let start = WarcLocation { file: path.to_owned(), offset: 0, length: 0 };
        let bytes = self.bytes_from(path, 0, SHORT_RECORD_BYTES).await?;
        Ok(first_member(bytes).map_err(|_| self.archive.damaged_record(&start))?)
    }

    /// The gzip member of the response's `request` record, if it has one.
    pub async fn request_after(&mut self, response: &WarcLocation) -> Result<Option<Bytes>> {
        let offset = response.offset.saturating_add(response.length);
        let bytes = self.bytes_from(&response.file, offset, SHORT_RECORD_BYTES).await?;
        if !starts_a_request(&bytes) {
            return Ok(None);
        }
        Ok(Some(
            first_member(bytes)
                .map_err(|_| self.archive.damaged_record(&WarcLocation { offset, ..response.clone() }))?,
        ))
    }

    /// At least `least` bytes, unless the file ends before them, and mostly more.
    pub(super) async fn bytes_from(&mut self, path: &str, offset: u64, least: u64) -> Result<Bytes> {
        if let Some(bytes) = self.window.as_ref().and_then(|window| window.bytes_from(path, offset, least)) {
            return Ok(bytes);
        }
        // The last window is freed before the next is downloaded.
        self.window = None;
        let length = least.max(WINDOW_BYTES);
        let bytes = self.archive.read_range(path, offset, length).await?;
        let reaches_the_end = (bytes.len() as u64) < length;
        self.window = Some(Window { path: path.to_owned(), offset, bytes: bytes.clone(), reaches_the_end });
        Ok(bytes)
    }
}

/// Fails unless the member is whole.
fn first_member(bytes: Bytes) -> io::Result<Bytes> {
    let mut rest = &bytes[..];
    io::copy(&mut GzDecoder::new(&mut rest), &mut io::sink())?;
    Ok(bytes.slice(..bytes.len() - rest.len()))
}

impl Archive {
    pub fn record_reader(&self) -> RecordReader<'_> {
        RecordReader { archive: self, window: None }
    }

    /// The paths of a job's segments, each with whether it has its index. An index alone also names a segment.
    pub async fn segments(&self, job: &JobId) -> Result<BTreeMap<String, bool>> {
        let mut segments = BTreeMap::new();
        for (folder, has_index) in [(paths::WARC, false), (paths::INDEX, true)] {
            for name in self.store.list(&paths::in_job(job, folder)).await?.files {
                let stem = name.split('.').next().unwrap_or_default();
                segments.insert(paths::warc(job, stem), has_index);
            }
        }
        Ok(segments)
    }

    /// Where the job's WARC files are, for people.
    pub fn locate_warcs(&self, job: &JobId) -> String {
        self.locate(&paths::in_job(job, paths::WARC))
    }

    pub(super) async fn read_range(&self, path: &str, offset: u64, length: u64) -> Result<Bytes> {
        Ok(self.store.get_range(path, offset, length).await?.ok_or_else(|| self.missing_file(path))?)
    }
}
