//! Reading the WARC records that rows point to.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use bytes::Bytes;
use seine_content::body::gunzip_at_once;
use seine_content::rendered::dom_page;
use seine_model::job::{JobId, JobStatus};
use seine_model::message::{Body, Page};
use seine_model::row::{Rendering, Row, WarcLocation};

use crate::{Archive, BoxedWork, PageUse, Sorter, WarcReader, boxed, paths};

/// Reads many records. If they are asked for in the order of `WarcLocation::key`, it downloads each segment once.
pub struct RecordReader<'a> {
    archive: &'a Archive,
    /// The path and the bytes of the segment that was read last.
    segment: Option<(String, Bytes)>,
}

impl RecordReader<'_> {
    /// The record's gzip member.
    pub async fn get(&mut self, location: &WarcLocation) -> Result<Bytes> {
        let segment = self.segment(&location.file).await?;
        let end = location.offset.saturating_add(location.length);
        if end > segment.len() as u64 {
            return Err(self.archive.damaged_record(location).into());
        }
        Ok(segment.slice(location.offset as usize..end as usize))
    }

    pub async fn page(&mut self, job: &JobId, location: &WarcLocation, page_use: PageUse) -> Result<Page> {
        let record = self.get(location).await?;
        Ok(page_in(&record, job, page_use).ok_or_else(|| self.archive.damaged_record(location))?)
    }

    async fn segment(&mut self, path: &str) -> Result<Bytes> {
        if let Some((kept_path, bytes)) = &self.segment
            && kept_path == path
        {
            return Ok(bytes.clone());
        }
        // Segments are large, so the last one is freed before the next is downloaded.
        self.segment = None;
        let bytes = self.archive.read_segment(path).await?;
        self.segment = Some((path.to_owned(), bytes.clone()));
        Ok(bytes)
    }
}

/// The response in one record, as a seed's page without a capture name.
pub fn page_in(record: &[u8], job: &JobId, page_use: PageUse) -> Option<Page> {
    let inflated = gunzip_at_once(record, usize::MAX);
    WarcReader::new(inflated.as_deref().unwrap_or(record), job, u64::MAX).ok()?.for_use(page_use).next_page().ok()?
}

impl Archive {
    pub fn record_reader(&self) -> RecordReader<'_> {
        RecordReader { archive: self, segment: None }
    }

    /// A whole segment, by a row's `warc_file`. One that is missing gives [`MissingOrDamaged`](crate::MissingOrDamaged).
    pub async fn read_segment(&self, path: &str) -> Result<Bytes> {
        self.read_file(path).await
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

    /// Reads one response, without the rest of its segment.
    #[boxed]
    pub async fn read_page(&self, job: &JobId, location: &WarcLocation) -> Result<Page> {
        let record = self.read_record(location).await?;
        Ok(page_in(&record, job, PageUse::Sending).ok_or_else(|| self.damaged_record(location))?)
    }

    /// The row's `plain` page as the parser has last read it: as its DOM, if it was rendered.
    #[boxed]
    pub async fn as_rendered(
        &self,
        plain: Page,
        rendering: Option<Rendering>,
        dom: Option<&WarcLocation>,
    ) -> Result<Page> {
        let Some(rendering) = rendering else { return Ok(plain) };
        let Some(location) = dom else {
            return Ok(Page { rendering: Some(Rendering { is_rendered: false, ..rendering }.into()), ..plain });
        };
        let record = self.read_record(location).await?;
        let block = WarcReader::new(&record[..], &plain.job, u64::MAX)?.next_conversion().ok().flatten();
        let block = block.ok_or_else(|| self.damaged_record(location))?;
        Ok(dom_page(&plain, Body { packed: false, offloaded: false, data: block.into() }, rendering))
    }

    async fn read_record(&self, location: &WarcLocation) -> Result<Bytes> {
        let record = self.store.get_range(&location.file, location.offset, location.length).await?;
        Ok(record.ok_or_else(|| self.missing_file(&location.file))?)
    }

    /// Hands over each `wanted` row that has a body, with its page. That of a revisit is the original, and that of a
    /// rendered page is its DOM.
    pub fn read_pages<'a>(
        &'a self,
        job: &'a JobStatus,
        wanted: &'a dyn Fn(&Row) -> bool,
        each: &'a mut dyn FnMut(Row, Page) -> Result<()>,
    ) -> BoxedWork<'a, Result<()>> {
        Box::pin(async move {
            let mut by_location = Sorter::default();
            let mut sort_row = |row: Row| match row.payload() {
                Some(location) if wanted(&row) => by_location.push(location.key(), &Row { text: None, ..row }),
                _ => Ok(()),
            };
            self.read_rows(job, &mut sort_row).await?;

            let mut records = self.record_reader();
            for sorted in by_location.sorted()? {
                let (_, row) = sorted?;
                let location = row.payload().context("a row has lost its pointer")?;
                let mut page = records.page(&job.id, &location, PageUse::Reading).await?;
                page.capture = row.capture.clone().unwrap_or_default();
                page.lineage = row.lineage();
                page.url.clone_from(&row.url);
                if row.rendered {
                    page = self.as_rendered(page, row.rendering(), row.dom().as_ref()).await?;
                }
                each(row, page)?;
            }
            Ok(())
        })
    }
}
