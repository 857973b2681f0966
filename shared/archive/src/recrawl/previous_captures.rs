//! The previous captures of a recrawl: the earlier job's pages by URL, in sorted chunks.
//!
//! A visit's URLs share a domain and so mostly a chunk, and Redis holds none of it.

use std::collections::{BTreeSet, HashMap};
use std::io::{Read, Write};

use anyhow::Result;
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use seine_model::job::JobId;
use seine_model::row::{Part, PreviousCapture, Row};
use seine_model::url::Kind;

use crate::{Archive, BoxedWork, MissingOrDamaged, Sorter, boxed, paths};

const URLS_PER_CHUNK: usize = 1000;

#[derive(Default)]
pub struct PreviousCaptureIndex {
    /// The first URL of each chunk.
    first_urls: Vec<String>,
}

pub struct PreviousCaptureChunk {
    /// Each is a URL, a space, and its previous capture as JSON.
    lines: Vec<String>,
}

impl PreviousCaptureIndex {
    /// The number of the only chunk that can have the URL.
    pub fn chunk_of(&self, url: &str) -> Option<usize> {
        self.first_urls.partition_point(|first| first.as_str() <= url).checked_sub(1)
    }
}

impl PreviousCaptureChunk {
    pub fn get(&self, url: &str) -> Option<PreviousCapture> {
        let found = self.lines.binary_search_by(|line| line.split(' ').next().cmp(&Some(url))).ok()?;
        serde_json::from_str(&self.lines[found][url.len()..]).ok()
    }

    pub fn bytes(&self) -> usize {
        self.lines.iter().map(String::len).sum()
    }
}

impl Archive {
    /// Writes the chunks and their index, unless that has been done. Replicas that do it at once write the same files.
    pub fn prepare_previous_captures<'a>(&'a self, job: &'a JobId, since: &'a JobId) -> BoxedWork<'a, Result<()>> {
        Box::pin(async move {
            let index_path = paths::previous_capture_index(job);
            if self.store.get(&index_path).await?.is_some() {
                return Ok(());
            }
            let (captures, warc_folders) = self.captures_by_url(since).await?;
            let mut segments = BTreeSet::new();
            for folder in warc_folders {
                segments.extend(self.store.files_in(&folder).await?);
            }
            let first_urls = self.store_chunks(job, captures, &segments).await?;
            self.store.put(&index_path, serde_json::to_vec(&first_urls)?.into()).await
        })
    }

    /// Also gives the folders of their records, which may be those of still earlier jobs.
    async fn captures_by_url(&self, job: &JobId) -> Result<(Sorter<PreviousCapture>, BTreeSet<String>)> {
        let status = self.status(job).await?;
        let status = status.ok_or_else(|| MissingOrDamaged(format!("job {job} is not in the archive")))?;
        let mut captures = Sorter::default();
        let mut warc_folders = BTreeSet::new();
        let mut unnamed = Sorter::default();
        let mut add_row = |row: Row| {
            if row.kind == Kind::Robots {
                return Ok(());
            }
            let url = row.url.clone();
            let Some(capture) = PreviousCapture::of(row) else { return Ok(()) };
            if let Some((folder, _name)) = capture.original.record.file.rsplit_once('/') {
                warc_folders.insert(folder.to_owned());
            }
            match capture.original.capture {
                Some(_) => captures.push(url, &capture),
                None => unnamed.push(capture.original.record.key(), &(url, capture)),
            }
        };
        self.read_merged_rows(&self.with_retried_jobs(status).await?, &mut add_row).await?;
        self.name_originals(unnamed, &mut captures).await?;
        Ok((captures, warc_folders))
    }

    /// A revisit names its original by that one's capture, which for a revisit of a revisit only the index has.
    async fn name_originals(
        &self,
        by_location: Sorter<(String, PreviousCapture)>,
        by_url: &mut Sorter<PreviousCapture>,
    ) -> Result<()> {
        let mut segment = String::new();
        let mut captures_by_offset = HashMap::new();
        for sorted in by_location.sorted()? {
            let (_, (url, mut previous)) = sorted?;
            let original = &mut previous.original;
            if original.record.file != segment {
                segment.clone_from(&original.record.file);
                captures_by_offset = self.captures_by_offset(&segment).await?;
            }
            original.capture = captures_by_offset.get(&original.record.offset).cloned();
            by_url.push(url, &previous)?;
        }
        Ok(())
    }

    /// An index that is missing or damaged costs only those names.
    async fn captures_by_offset(&self, segment: &str) -> Result<HashMap<u64, String>> {
        let mut captures = HashMap::new();
        let mut add_part = |part, _line: &str| {
            if let Part::WarcIndexEntry(entry) = part {
                captures.insert(entry.warc_offset, entry.capture);
            }
            Ok(())
        };
        match self.read_row_file(&paths::index_of(segment)).await.and_then(|index| index.read_parts(&mut add_part)) {
            Err(error) if !error.is::<MissingOrDamaged>() => Err(error),
            _ => Ok(captures),
        }
    }

    /// Gives the first URL of each chunk.
    async fn store_chunks(
        &self,
        job: &JobId,
        captures: Sorter<PreviousCapture>,
        stored_segments: &BTreeSet<String>,
    ) -> Result<Vec<String>> {
        let mut sorted = captures.sorted()?;
        let mut first_urls = Vec::new();
        loop {
            let mut chunk = GzEncoder::new(Vec::new(), Compression::fast());
            let mut urls_in_chunk = 0;
            while urls_in_chunk < URLS_PER_CHUNK
                && let Some((url, capture)) = sorted.next().transpose()?
            {
                // A page whose segment is gone must be fetched in full.
                if !stored_segments.contains(&capture.original.record.file) {
                    continue;
                }
                writeln!(chunk, "{url} {}", serde_json::to_string(&capture)?)?;
                if urls_in_chunk == 0 {
                    first_urls.push(url);
                }
                urls_in_chunk += 1;
            }
            if urls_in_chunk == 0 {
                return Ok(first_urls);
            }
            let path = paths::previous_capture_chunk(job, first_urls.len() - 1);
            self.store.put(&path, chunk.finish()?.into()).await?;
        }
    }

    /// An index that is missing or damaged costs only downloads, so it counts as empty.
    #[boxed]
    pub async fn previous_capture_index(&self, job: &JobId) -> Result<PreviousCaptureIndex> {
        let file = self.store.get(&paths::previous_capture_index(job)).await?.unwrap_or_default();
        Ok(PreviousCaptureIndex { first_urls: serde_json::from_slice(&file).unwrap_or_default() })
    }

    /// A chunk that is missing or damaged costs only downloads, so it counts as having what can be read of it.
    #[boxed]
    pub async fn previous_capture_chunk(&self, job: &JobId, number: usize) -> Result<PreviousCaptureChunk> {
        let file = self.store.get(&paths::previous_capture_chunk(job, number)).await?.unwrap_or_default();
        let mut text = String::new();
        GzDecoder::new(&file[..]).read_to_string(&mut text).ok();
        Ok(PreviousCaptureChunk { lines: text.lines().map(str::to_owned).collect() })
    }

    pub async fn clear_previous_captures(&self, job: &JobId) -> Result<()> {
        self.store.clear(&paths::in_job(job, paths::PREVIOUS_CAPTURES)).await
    }
}
