//! A WARC file in the making, with its index.

use anyhow::Result;
use seine_model::message::Page;
use seine_model::row::{Part, WarcIndexEntry};

use super::warcinfo::Provenance;
use super::writer::RecordWriter;
use crate::upload::Object;
use crate::{FinishedFile, PartsFile, paths};

/// Past the first size, a segment gets room for the second at once, and is not copied at each doubling.
const LIKELY_TO_FILL_BYTES: usize = 4 << 20;
const FULL_BYTES: usize = 72 << 20;

pub struct Segment {
    path: String,
    warc: Vec<u8>,
    writer: RecordWriter,
    index: PartsFile,
}

impl Segment {
    pub fn new(provenance: &Provenance) -> Self {
        let job = &provenance.job;
        let stem = paths::new_stem();
        let path = paths::warc(job, &stem);
        let mut warc = Vec::new();
        let writer = RecordWriter::begin(&mut warc, &path, provenance);
        Self { path, warc, writer, index: PartsFile::at(paths::parts(job, paths::INDEX, &stem)) }
    }

    pub fn append(&mut self, page: &Page) -> Result<()> {
        let offset = self.warc.len();
        if offset >= LIKELY_TO_FILL_BYTES {
            self.warc.reserve_exact(FULL_BYTES.saturating_sub(offset));
        }
        if page.is_dom() {
            self.writer.write_conversion(&mut self.warc, page);
        } else {
            self.writer.write_response(&mut self.warc, page);
        }
        let entry = WarcIndexEntry {
            capture: page.capture.clone(),
            warc_file: self.path.clone(),
            warc_offset: offset as u64,
            warc_length: (self.warc.len() - offset) as u64,
        };
        if page.is_dom() {
            return self.index.append(&Part::Dom(entry));
        }
        self.writer.write_request(&mut self.warc, page);
        self.index.append(&Part::WarcIndexEntry(entry))
    }

    pub fn finish(self) -> Result<FinishedFile> {
        let warc = Object { path: self.path, bytes: self.warc.into() };
        Ok(FinishedFile { warc: Some(warc), parts: self.index.compress()? })
    }
}
