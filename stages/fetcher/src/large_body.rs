//! A body that goes to the archive while it arrives, in a segment of its own.

use std::time::Duration;

use bytes::Bytes;
use seine_archive::{Archive, Provenance, ResponseHead, SegmentUpload, StreamedSegment};
use seine_model::failure::PermanentError;
use seine_model::job::Job;
use seine_model::message::{BODY_START_BYTES, Page};
use seine_model::row::WarcLocation;
use seine_runtime::{crash_point, retry_transient};
use tokio::task::spawn_blocking;
use tokio::time::Instant;

use crate::capture::header_pairs;
use crate::lenient::head::Head;

/// Where a body goes if it turns out to be large.
#[derive(Clone, Copy)]
pub struct Destination<'a> {
    pub archive: &'a Archive,
    pub job: &'a Job,
    pub url: &'a str,
}

/// If it is dropped before `store`, it leaves nothing in the archive.
pub struct LargeBody {
    segment: StreamedSegment,
    upload: SegmentUpload,
    /// It travels with the page, and shows what kind of file this is.
    pub start: Bytes,
    /// The longest that the site was kept waiting for the archive.
    pub longest_wait: Duration,
}

impl LargeBody {
    /// `first_bytes` are only looked at, and must be added like all others.
    pub async fn begin(
        destination: Destination<'_>,
        head: &Head,
        payload_length: Option<u64>,
        first_bytes: &[u8],
    ) -> Result<Box<Self>, PermanentError> {
        let Destination { archive, job, url } = destination;
        tracing::info!(url, bytes = payload_length, "a large body is streamed to the archive");
        let head = ResponseHead {
            status: head.status,
            headers: &header_pairs(&head.headers),
            has_secret_cookies: job.options.has_credentials(),
            payload_length,
        };
        let segment = StreamedSegment::new(&Provenance::of(&job.id, &job.options), url, &head);
        let began = Instant::now();
        let upload = retry_transient(|| archive.begin_upload(&segment)).await?;
        let start = Bytes::copy_from_slice(&first_bytes[..first_bytes.len().min(BODY_START_BYTES)]);
        Ok(Box::new(Self { segment, upload, start, longest_wait: began.elapsed() }))
    }

    pub async fn add(mut self: Box<Self>, bytes: Vec<u8>) -> Result<Box<Self>, PermanentError> {
        // Hashing and packing are done off the runtime's thread.
        let encoding = spawn_blocking(move || (self.segment.add(bytes.into()), self));
        let (piece, mut body) = encoding.await.map_err(|error| PermanentError(error.to_string()))?;
        let began = Instant::now();
        retry_transient(|| body.upload.write(&piece)).await?;
        body.longest_wait = body.longest_wait.max(began.elapsed());
        crash_point("fetcher.streaming");
        Ok(body)
    }

    pub fn length(&self) -> u64 {
        self.segment.payload_length()
    }

    pub fn digest(&self) -> String {
        self.segment.payload_digest()
    }

    /// Gives the record that has the body. If an earlier job has the same one, nothing is stored.
    pub async fn store(self: Box<Self>, page: &Page) -> Result<WarcLocation, PermanentError> {
        if let Some(original) = &page.facts.original {
            return Ok(original.record.clone());
        }
        let Self { segment, upload, .. } = *self;
        let ends = segment.finish(page).map_err(|error| PermanentError(format!("{error:#}")))?;
        retry_transient(|| upload.complete(&ends)).await?;
        retry_transient(|| upload.store_index(&ends)).await?;
        Ok(ends.record)
    }
}
