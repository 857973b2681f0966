//! What a job knows of the one that it recrawls: that job's pages by URL, in sorted blocks.
//!
//! A visit's URLs share a domain and so mostly a block, and Redis holds none of it.

use std::collections::BTreeSet;
use std::io::{Read, Write};

use anyhow::Result;
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use seine_model::failure::PermanentError;
use seine_model::job::JobId;
use seine_model::row::PreviousCapture;
use seine_model::url::Kind;

use crate::{Archive, Sorter, paths};

const URLS_A_BLOCK: usize = 1000;

/// The first URL of each block.
#[derive(Default)]
pub struct PreviousCaptureIndex(Vec<String>);

/// Lines of a URL, a space, and its past as JSON.
pub struct PreviousCaptureChunk(Vec<String>);

impl PreviousCaptureIndex {
    pub fn chunk_of(&self, url: &str) -> Option<usize> {
        self.0.partition_point(|first| first.as_str() <= url).checked_sub(1)
    }
}

impl PreviousCaptureChunk {
    pub fn get(&self, url: &str) -> Option<PreviousCapture> {
        let found = self.0.binary_search_by(|line| line.split(' ').next().cmp(&Some(url))).ok()?;
        serde_json::from_str(&self.0[found][url.len()..]).ok()
    }

    pub fn bytes(&self) -> usize {
        self.0.iter().map(String::len).sum()
    }
}

impl Archive {
    /// Does nothing if it has been done. Replicas that do it at once write the same files.
    pub async fn prepare_previous_captures(&self, job: &JobId, since: &JobId) -> Result<()> {
        if self.store.get(&paths::past_index(job)).await?.is_some() {
            return Ok(());
        }
        let (mut sorter, mut folders, mut firsts) = (Sorter::default(), BTreeSet::new(), Vec::new());
        let earlier =
            self.status(since).await?.ok_or_else(|| PermanentError(format!("job {since} is not in the archive")))?;
        let reading = self.read_rows(&earlier, |row| match (row.kind, row.url.clone(), PreviousCapture::of(row)) {
            (Kind::Page | Kind::Asset | Kind::Sitemap, url, Some(past)) => {
                folders.extend(past.original.record.file.rsplit_once('/').map(|(folder, _)| folder.to_owned()));
                sorter.push(url, &past)
            }
            _ => Ok(()),
        });
        reading.await?;
        let mut segments = BTreeSet::new();
        for folder in folders {
            segments
                .extend(self.store.list(&folder).await?.files.into_iter().map(|(name, _)| format!("{folder}/{name}")));
        }
        // A page whose segment is gone must be fetched in full.
        let is_stored = |entry: &Result<(String, PreviousCapture)>| !matches!(entry, Ok((_, it)) if !segments.contains(&it.original.record.file));
        let mut sorted = sorter.sorted()?.filter(is_stored).peekable();
        while let Some(Ok((first, _))) = sorted.peek() {
            let (path, mut block) =
                (paths::past_block(job, firsts.len()), GzEncoder::new(Vec::new(), Compression::fast()));
            firsts.push(first.clone());
            for entry in sorted.by_ref().take(URLS_A_BLOCK) {
                let (url, past) = entry?;
                writeln!(block, "{url} {}", serde_json::to_string(&past)?)?;
            }
            self.store.put(&path, block.finish()?.into()).await?;
        }
        sorted.next().transpose()?;
        self.store.put(&paths::past_index(job), serde_json::to_vec(&firsts)?.into()).await
    }

    /// What is missing or damaged here costs only downloads, so it counts as empty.
    pub async fn previous_capture_index(&self, job: &JobId) -> Result<PreviousCaptureIndex> {
        let file = self.store.get(&paths::past_index(job)).await?.unwrap_or_default();
        Ok(PreviousCaptureIndex(serde_json::from_slice(&file).unwrap_or_default()))
    }

    pub async fn previous_capture_chunk(&self, job: &JobId, number: usize) -> Result<PreviousCaptureChunk> {
        let (file, mut lines) =
            (self.store.get(&paths::past_block(job, number)).await?.unwrap_or_default(), String::new());
        GzDecoder::new(&file[..]).read_to_string(&mut lines).ok();
        Ok(PreviousCaptureChunk(lines.lines().map(str::to_owned).collect()))
    }

    pub async fn clear_previous_captures(&self, job: &JobId) -> Result<()> {
        self.store.clear(&paths::in_job(job, paths::PAST)).await
    }
}
