//! A WARC file in the making, with its index.

use anyhow::Result;
use seine_model::message::Page;
use seine_model::row::{Part, WarcIndexEntry};

use super::warcinfo::Provenance;
use super::writer::RecordWriter;
use crate::store::GrowingFile;
use crate::upload::Warc;
use crate::{Archive, FinishedFile, PartsFile, paths};

/// Past the first size, a segment that stays in memory gets room for the second at once, and is not copied at each
/// doubling.
const LIKELY_TO_FILL_BYTES: usize = 4 << 20;
const FULL_BYTES: usize = 72 << 20;
/// Enough for a piece, and for most of the records that end beyond it.
const BUFFER_BYTES: usize = GrowingFile::PIECE_BYTES * 5 / 4;

pub struct Segment {
    path: String,
    growing: Option<GrowingFile>,
    bytes_in_file: u64,
    /// What follows the bytes in the file.
    warc: Vec<u8>,
    writer: RecordWriter,
    index: PartsFile,
}

impl Archive {
    /// In a folder, it is written to the disk as it grows.
    pub fn begin_segment(&self, provenance: &Provenance) -> Segment {
        let segment = Segment::new(provenance);
        Segment { growing: self.store.growing_file(&segment.path), ..segment }
    }
}

impl Segment {
    fn new(provenance: &Provenance) -> Self {
        let job = &provenance.job;
        let stem = paths::new_stem();
        let path = paths::warc(job, &stem);
        let mut warc = Vec::new();
        let writer = RecordWriter::begin(&mut warc, &path, provenance);
        let index = PartsFile::at(paths::parts(job, paths::INDEX, &stem));
        Self { path, growing: None, bytes_in_file: 0, warc, writer, index }
    }

    pub fn append(&mut self, page: &Page) -> Result<()> {
        self.make_room();
        let offset = self.length();
        if page.is_dom() {
            self.writer.write_conversion(&mut self.warc, page);
        } else {
            self.writer.write_response(&mut self.warc, page);
        }
        let entry = WarcIndexEntry {
            capture: page.capture.clone(),
            warc_file: self.path.clone(),
            warc_offset: offset,
            warc_length: self.length() - offset,
        };
        if page.is_dom() {
            return self.index.append(&Part::Dom(entry));
        }
        self.writer.write_request(&mut self.warc, page);
        self.index.append(&Part::WarcIndexEntry(entry))
    }

    /// Waits until little of it is left in memory, if it is written as it grows.
    pub fn wait_for_disk(&self) -> impl Future<Output = ()> + use<> {
        let growing = self.growing.clone();
        async move {
            if let Some(growing) = growing {
                growing.wait_for_disk().await;
            }
        }
    }

    pub fn finish(self) -> Result<FinishedFile> {
        let length = self.length();
        let growing = self.growing.filter(|_| self.bytes_in_file > 0);
        let warc = Warc { path: self.path, length, growing, rest: self.warc.into() };
        Ok(FinishedFile { warc: Some(warc), parts: self.index.compress()? })
    }

    fn length(&self) -> u64 {
        self.bytes_in_file + self.warc.len() as u64
    }

    fn make_room(&mut self) {
        let held = self.warc.len();
        match &self.growing {
            Some(growing) if held >= GrowingFile::PIECE_BYTES => {
                let piece_bytes = held - held % GrowingFile::PIECE_BYTES;
                let mut piece = std::mem::replace(&mut self.warc, Vec::with_capacity(BUFFER_BYTES));
                self.warc.extend_from_slice(&piece[piece_bytes..]);
                piece.truncate(piece_bytes);
                growing.add(piece.into());
                self.bytes_in_file += piece_bytes as u64;
            }
            None if held >= LIKELY_TO_FILL_BYTES => self.warc.reserve_exact(FULL_BYTES.saturating_sub(held)),
            _ => {}
        }
    }
}
