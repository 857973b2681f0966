//! Making pages again from the records that rows point to.
//!
//! A large record gives a page with only the start of its body. Whoever needs more asks for it, with a limit.

use anyhow::{Context, Result};
use seine_content::body::gunzip_at_once;
use seine_content::rendered::dom_page;
use seine_model::job::{JobId, JobStatus};
use seine_model::message::{BODY_START_BYTES, Body, Page};
use seine_model::row::{Rendering, Row, WarcLocation};

use crate::{Archive, BoxedWork, PageUse, RecordReader, Sorter, WarcReader, boxed};

/// A record with a longer block is large. Any body within the default of `fetcher.max_body` is not.
const LARGE_BYTES: u64 = 11 << 20;

/// How much of a record is sure to hold so many bytes of its block, with its heads and the framing of gzip.
fn needed_bytes(location: &WarcLocation, block_bytes: u64) -> u64 {
    location.length.min(block_bytes.saturating_add(block_bytes / 100 + (2 << 20)))
}

/// The response in one record, as a seed's page without a capture name. Of a large one, `record` may be the start.
fn page_in(record: &[u8], location: &WarcLocation, job: &JobId, page_use: PageUse) -> Option<Page> {
    let is_all = record.len() as u64 == location.length;
    let inflated = if is_all { gunzip_at_once(record, LARGE_BYTES as usize) } else { None };
    if inflated.is_none() {
        let reader = WarcReader::new(record, job, BODY_START_BYTES as u64).ok()?;
        if let Some(page) = reader.start_of_page_over(LARGE_BYTES).ok()? {
            return Some(Page { whole_body: Some(location.clone().into()), ..page });
        }
    }
    WarcReader::new(inflated.as_deref().unwrap_or(record), job, u64::MAX).ok()?.for_use(page_use).next_page().ok()?
}

impl RecordReader<'_> {
    pub async fn page(&mut self, job: &JobId, location: &WarcLocation, page_use: PageUse) -> Result<Page> {
        let length = needed_bytes(location, LARGE_BYTES);
        let bytes = self.bytes_from(&location.file, location.offset, length).await?;
        let page = bytes.get(..length as usize).and_then(|record| page_in(record, location, job, page_use));
        Ok(page.ok_or_else(|| self.archive.damaged_record(location))?)
    }
}

impl Archive {
    /// Reads one response, without the rest of its segment.
    #[boxed]
    pub async fn read_page(&self, job: &JobId, location: &WarcLocation) -> Result<Page> {
        let record = self.read_range(&location.file, location.offset, needed_bytes(location, LARGE_BYTES)).await?;
        Ok(page_in(&record, location, job, PageUse::Sending).ok_or_else(|| self.damaged_record(location))?)
    }

    /// Gives a page its large body, as far as one byte beyond `limit`. If that is not all, it keeps `whole_body`.
    #[boxed]
    pub async fn with_large_body(&self, page: Page, limit: usize) -> Result<Page> {
        let Some(location) = &page.whole_body else { return Ok(page) };
        let most_bytes = (limit as u64).saturating_add(1);
        let record = self.read_range(&location.file, location.offset, needed_bytes(location, most_bytes)).await?;
        let stored = WarcReader::new(&record[..], &page.job, most_bytes)?.start_of_page_over(0).ok().flatten();
        let Page { facts, body, .. } = stored.ok_or_else(|| self.damaged_record(location))?;
        let is_whole = body.data.len() as u64 == facts.bytes;
        Ok(Page { whole_body: page.whole_body.filter(|_| !is_whole), body, ..page })
    }

    /// The same, but only for a body in which links or text are looked for. A video's is left in the archive.
    #[boxed]
    pub async fn with_readable_body(&self, page: Page, limit: usize) -> Result<Page> {
        if page.whole_body.is_some() && seine_content::is_readable(&page) {
            return self.with_large_body(page, limit).await;
        }
        Ok(page)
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
        let record = self.read_range(&location.file, location.offset, location.length).await?;
        let block = WarcReader::new(&record[..], &plain.job, u64::MAX)?.next_conversion().ok().flatten();
        let block = block.ok_or_else(|| self.damaged_record(location))?;
        Ok(dom_page(&plain, Body { packed: false, offloaded: false, data: block.into() }, rendering))
    }

    /// Hands over each `wanted` row that has a body, with its page. That of a revisit is the original, and that of a
    /// rendered page is its DOM.
    pub fn read_pages<'a>(
        &'a self,
        job: &'a JobStatus,
        max_decoded: usize,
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
                let page = records.page(&job.id, &location, PageUse::Reading).await?;
                let mut page = self.with_readable_body(page, max_decoded).await?;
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
