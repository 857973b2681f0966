//! A WARC file in the making, with its index.

use anyhow::Result;
use bytes::Bytes;
use seine_model::job::JobId;
use seine_model::message::Page;
use seine_model::row::{Part, WarcIndexEntry};

use crate::{Archive, PartsFile, paths, warc};

/// Past the first size, a segment gets room for the second at once, and is not copied at each doubling.
const LIKELY_TO_FILL_BYTES: usize = 4 << 20;
const FULL_BYTES: usize = 72 << 20;

pub struct Segment {
    path: String,
    warc: Vec<u8>,
    index: PartsFile,
}

pub struct FinishedFile {
    warc: Option<(String, Bytes)>,
    /// The WARC's index, or a file of row parts.
    parts: (String, Bytes),
}

impl Segment {
    pub fn new(job: &JobId) -> Self {
        let stem = paths::new_stem();
        let (path, mut warc) = (paths::warc(job, &stem), Vec::new());
        warc::write_warcinfo(&mut warc, job, path.rsplit('/').next().unwrap_or_default());
        Self { path, warc, index: PartsFile::at(paths::parts(job, paths::INDEX, &stem)) }
    }

    pub fn append(&mut self, page: &Page) -> Result<()> {
        let offset = self.warc.len();
        if offset >= LIKELY_TO_FILL_BYTES {
            self.warc.reserve_exact(FULL_BYTES.saturating_sub(offset));
        }
        warc::write_response(&mut self.warc, page);
        self.index.append(&Part::WarcIndexEntry(WarcIndexEntry {
            capture: page.capture.clone(),
            warc_file: self.path.clone(),
            warc_offset: offset as u64,
            warc_length: (self.warc.len() - offset) as u64,
        }))
    }

    pub fn finish(self) -> Result<FinishedFile> {
        Ok(FinishedFile { warc: Some((self.path, self.warc.into())), ..self.index.finish()? })
    }
}

impl FinishedFile {
    pub fn bytes(&self) -> u64 {
        self.warc.iter().chain([&self.parts]).map(|(_, bytes)| bytes.len() as u64).sum()
    }

    pub(crate) fn single(path: String, bytes: Bytes) -> Self {
        Self { warc: None, parts: (path, bytes) }
    }
}

impl Archive {
    /// May be called again after a failure: the same bytes go to the same paths.
    pub async fn store(&self, segment: &FinishedFile) -> Result<()> {
        self.store_warc(segment).await?;
        self.store_parts(segment).await
    }

    /// The first step of `store`. Until the second, no reader sees the file.
    pub async fn store_warc(&self, segment: &FinishedFile) -> Result<()> {
        let Some((path, bytes)) = &segment.warc else { return Ok(()) };
        self.store.put(path, bytes.clone()).await
    }

    pub async fn store_parts(&self, FinishedFile { parts: (path, bytes), .. }: &FinishedFile) -> Result<()> {
        self.store.put(path, bytes.clone()).await
    }
}
