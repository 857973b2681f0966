//! Following rows' pointers to their WARC records.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use bytes::Bytes;
use seine_model::failure::PermanentError;
use seine_model::job::{JobId, JobStatus};
use seine_model::message::Page;
use seine_model::row::{Row, WarcLocation};

use crate::{Archive, Sorter, WarcReader, paths};

/// Reads many records in the order of `WarcLocation::key`, and so each segment once.
pub struct RecordReader<'a> {
    archive: &'a Archive,
    segment: Option<(String, Bytes)>,
}

impl RecordReader<'_> {
    pub async fn get(&mut self, pointer: &WarcLocation) -> Result<Bytes> {
        let (file, segment) = match self.segment.take().filter(|(file, _)| *file == pointer.file) {
            Some(segment) => segment,
            None => (pointer.file.clone(), self.archive.read_segment(&pointer.file).await?),
        };
        let end = pointer.offset.saturating_add(pointer.length);
        let record = (end <= segment.len() as u64).then(|| segment.slice(pointer.offset as usize..end as usize));
        self.segment = Some((file, segment));
        Ok(record.ok_or_else(|| self.archive.damaged(pointer))?)
    }

    pub async fn page(&mut self, job: &JobId, pointer: &WarcLocation) -> Result<Page> {
        Ok(page_in(&self.get(pointer).await?, job).ok_or_else(|| self.archive.damaged(pointer))?)
    }
}

/// The response in one record, as a seed's page without a capture name.
pub fn page_in(record: &[u8], job: &JobId) -> Option<Page> {
    WarcReader::new(record, job, u64::MAX).ok()?.next_page().ok()?
}

impl Archive {
    pub fn record_reader(&self) -> RecordReader<'_> {
        RecordReader { archive: self, segment: None }
    }

    /// A whole segment, by a row's `warc_file`. One that is missing is a `PermanentError`, which no reader waits out.
    pub async fn read_segment(&self, path: &str) -> Result<Bytes> {
        Ok(self.store.get(path).await?.ok_or_else(|| self.missing(path))?)
    }

    /// The paths of a job's segments, each with whether it has its index. An index alone also names a segment.
    pub async fn segments(&self, job: &JobId) -> Result<BTreeMap<String, bool>> {
        let mut segments = BTreeMap::new();
        for folder in [paths::WARC, paths::INDEX] {
            for (name, _) in self.store.list(&paths::in_job(job, folder)).await?.files {
                segments.insert(paths::warc(job, name.split('.').next().unwrap_or_default()), folder == paths::INDEX);
            }
        }
        Ok(segments)
    }

    /// The paths of a job's manifests, from the most telling, each with what it says or what is wrong with it.
    pub async fn manifests(&self, job: &JobId) -> Result<Vec<(String, Result<JobStatus, String>)>> {
        let mut manifests = Vec::new();
        for name in [paths::END, paths::PROGRESS, paths::START] {
            let path = paths::in_job(job, name);
            let status = match self.store.get(&path).await? {
                Some(bytes) => serde_json::from_slice(&bytes).map_err(|error| format!("is damaged: {error}")),
                None if name == paths::START => Err("is missing".to_owned()),
                None => continue,
            };
            manifests.push((path, status));
        }
        Ok(manifests)
    }

    /// One response, without the rest of its segment.
    pub async fn read_page(&self, job: &JobId, pointer: &WarcLocation) -> Result<Page> {
        let record = self.store.get_range(&pointer.file, pointer.offset, pointer.length).await?;
        Ok(page_in(&record.ok_or_else(|| self.missing(&pointer.file))?, job).ok_or_else(|| self.damaged(pointer))?)
    }

    /// Hands over each `wanted` row that has a body, with its page. That of a revisit is the original.
    pub async fn read_pages(
        &self,
        job: &JobStatus,
        mut wanted: impl FnMut(&Row) -> bool,
        mut each: impl FnMut(Row, Page) -> Result<()>,
    ) -> Result<()> {
        let (mut rows, mut records) = (Sorter::default(), self.record_reader());
        let sorting = self.read_rows(job, |row| match row.payload() {
            Some(pointer) if wanted(&row) => rows.push(pointer.key(), &Row { text: None, ..row }),
            _ => Ok(()),
        });
        sorting.await?;
        for entry in rows.sorted()? {
            let (_, row): (_, Row) = entry?;
            let page = records.page(&job.id, &row.payload().context("a row has lost its pointer")?).await?;
            let page = Page { capture: row.capture.clone().unwrap_or_default(), lineage: row.lineage(), ..page };
            each(row, page)?;
        }
        Ok(())
    }

    pub(crate) fn missing(&self, path: &str) -> PermanentError {
        PermanentError(format!("{} is missing", self.locate(path)))
    }

    fn damaged(&self, pointer: &WarcLocation) -> PermanentError {
        PermanentError(format!("{} is damaged at offset {}", self.locate(&pointer.file), pointer.offset))
    }
}
