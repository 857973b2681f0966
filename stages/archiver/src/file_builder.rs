//! The files that the archiver fills: WARC segments from `pages` and `doms`, and files of row parts from `records`.

use anyhow::Result;
use futures_util::future::LocalBoxFuture;
use seine_archive::{Archive, FinishedFile, PartsFile, Segment};
use seine_model::job::JobId;
use seine_model::message::{Page, Records};
use seine_runtime::retry_transient;
use serde::de::DeserializeOwned;

/// A file that is being filled with one job's messages.
pub trait FileBuilder: Sized {
    type Message: DeserializeOwned;

    /// Fetches what the message only refers to.
    async fn complete(_archive: &Archive, message: Self::Message) -> Result<Self::Message> {
        Ok(message)
    }

    /// At least the size that the completed message has in the file, if that can exceed its size on the bus.
    fn extra_bytes(_message: &Self::Message) -> usize {
        0
    }

    /// Whether the archive has all of the message already.
    fn is_stored(_message: &Self::Message) -> bool {
        false
    }

    /// Resolves once it should be given more.
    fn until_it_has_room(&self) -> LocalBoxFuture<'static, ()> {
        Box::pin(async {})
    }

    fn job(message: &Self::Message) -> &JobId;
    async fn begin(archive: &Archive, job: &JobId) -> Result<Self>;
    fn append(&mut self, message: &Self::Message) -> Result<()>;
    fn finish(self) -> Result<FinishedFile>;
}

impl FileBuilder for Segment {
    type Message = Page;

    async fn complete(archive: &Archive, page: Page) -> Result<Page> {
        if !page.body.offloaded {
            return Ok(page);
        }
        // An outage is waited out here. Repeating the whole batch would store again the pages that are uploaded by now.
        Ok(retry_transient(|| archive.restore_body(page.clone())).await?)
    }

    fn extra_bytes(page: &Page) -> usize {
        page.body.data.len()
    }

    fn job(page: &Page) -> &JobId {
        &page.job
    }

    fn is_stored(page: &Page) -> bool {
        page.is_stored()
    }

    fn until_it_has_room(&self) -> LocalBoxFuture<'static, ()> {
        Box::pin(self.wait_for_disk())
    }

    async fn begin(archive: &Archive, job: &JobId) -> Result<Self> {
        Ok(archive.begin_segment(&retry_transient(|| archive.provenance(job)).await?))
    }

    fn append(&mut self, page: &Page) -> Result<()> {
        tracing::debug!(job = %page.job, url = page.url, capture = page.capture, "the response is added to a segment");
        Segment::append(self, page)
    }

    fn finish(self) -> Result<FinishedFile> {
        Segment::finish(self)
    }
}

impl FileBuilder for PartsFile {
    type Message = Records;

    fn job(records: &Records) -> &JobId {
        &records.job
    }

    async fn begin(_archive: &Archive, job: &JobId) -> Result<Self> {
        Ok(PartsFile::new(job))
    }

    fn append(&mut self, records: &Records) -> Result<()> {
        records.parts.iter().try_for_each(|part| PartsFile::append(self, part))
    }

    fn finish(self) -> Result<FinishedFile> {
        PartsFile::finish(self)
    }
}
