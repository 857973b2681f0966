//! A file of a bucket that is written piece by piece, as a multipart upload.
//!
//! A part fills at the pace of its site, so it waits in a temporary file, and is in memory only while it is sent. The
//! first part is sent last, since it has the file's head.

use std::collections::BTreeMap;
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result};
use aws_sdk_s3::error::{ProvideErrorMetadata, SdkError};
use aws_sdk_s3::types::{CompletedMultipartUpload, CompletedPart};
use bytes::Bytes;
use futures_util::future::BoxFuture;
use seine_model::failure::PermanentError;
use tokio::sync::Semaphore;

use super::bucket::{Bucket, config_for_upload_of};
use super::folder::run_blocking;

/// The least that S3 takes. R2 wants all parts but the last to be of one size.
const PART_BYTES: u64 = 5 << 20;
const NO_ROOM: &str = "cannot use a temporary file: set TMPDIR to a larger disk";

/// It bounds the memory of all uploads together.
static PARTS_IN_MEMORY: Semaphore = Semaphore::const_new(4);

pub(super) struct BucketUpload {
    bucket: Bucket,
    key: String,
    id: String,
    /// The first part, and after it the part that is being filled.
    waiting: Arc<File>,
    /// By the number of each part that is sent, from 0.
    e_tags: Mutex<BTreeMap<u64, Option<String>>>,
    is_complete: AtomicBool,
}

fn offset_while_waiting(part: u64) -> u64 {
    part.min(1) * PART_BYTES
}

impl BucketUpload {
    pub(super) fn begin<'a>(bucket: &'a Bucket, path: &'a str) -> BoxFuture<'a, Result<Self>> {
        Box::pin(async move {
            let waiting = run_blocking(tempfile::tempfile).await.context(NO_ROOM)?;
            let key = bucket.key(path);
            let request = bucket.client.create_multipart_upload().bucket(&bucket.name).key(&key);
            let begun = request.send().await.map_err(|error| bucket.describe_failure(&error))?;
            let id =
                begun.upload_id.ok_or_else(|| PermanentError("the service takes no uploads in parts".to_owned()))?;
            Ok(Self {
                bucket: bucket.clone(),
                key,
                id,
                waiting: Arc::new(waiting),
                e_tags: Mutex::default(),
                is_complete: false.into(),
            })
        })
    }

    pub(super) fn write(&self, mut offset: u64, mut bytes: Bytes) -> BoxFuture<'_, Result<()>> {
        Box::pin(async move {
            while !bytes.is_empty() {
                let part = offset / PART_BYTES;
                let offset_in_part = offset % PART_BYTES;
                let piece = bytes.split_to(bytes.len().min((PART_BYTES - offset_in_part) as usize));
                offset += piece.len() as u64;
                // An earlier attempt has got this far, and the next part may have taken this one's place since.
                if self.e_tags().contains_key(&part) {
                    continue;
                }
                let waiting = self.waiting.clone();
                let writing = move || waiting.write_all_at(&piece, offset_while_waiting(part) + offset_in_part);
                run_blocking(writing).await.context(NO_ROOM)?;
                if part > 0 && offset.is_multiple_of(PART_BYTES) {
                    self.send_part(part, PART_BYTES).await?;
                }
            }
            Ok(())
        })
    }

    pub(super) fn complete(&self, length: u64) -> BoxFuture<'_, Result<()>> {
        Box::pin(async move {
            for part in [0, length.saturating_sub(1) / PART_BYTES] {
                if !self.e_tags().contains_key(&part) {
                    self.send_part(part, (length - part * PART_BYTES).min(PART_BYTES)).await?;
                }
            }
            let mut parts = CompletedMultipartUpload::builder();
            for (&part, e_tag) in self.e_tags().iter() {
                parts =
                    parts.parts(CompletedPart::builder().part_number(part as i32 + 1).set_e_tag(e_tag.clone()).build());
            }
            let request = self.bucket.client.complete_multipart_upload().bucket(&self.bucket.name).key(&self.key);
            let request = request.upload_id(&self.id).multipart_upload(parts.build());
            // Some services copy the parts into one file before they answer.
            let sent = request.customize().config_override(config_for_upload_of(length / 100)).send().await;
            sent.map_err(|error| self.bucket.describe_failure(&error))?;
            self.is_complete.store(true, Ordering::Relaxed);
            Ok(())
        })
    }

    async fn send_part(&self, part: u64, length: u64) -> Result<()> {
        let _permit = PARTS_IN_MEMORY.acquire().await?;
        let waiting = self.waiting.clone();
        let reading = run_blocking(move || {
            let mut bytes = vec![0; length as usize];
            waiting.read_exact_at(&mut bytes, offset_while_waiting(part))?;
            Ok(bytes)
        });
        let bytes = reading.await.context(NO_ROOM)?;
        let request = self.bucket.client.upload_part().bucket(&self.bucket.name).key(&self.key).upload_id(&self.id);
        let request = request.part_number(part as i32 + 1).body(bytes.into());
        let sent = request.customize().config_override(config_for_upload_of(length)).send().await;
        let e_tag = sent.map_err(|error| self.bucket.describe_failure(&error))?.e_tag;
        self.e_tags().insert(part, e_tag);
        Ok(())
    }

    fn e_tags(&self) -> MutexGuard<'_, BTreeMap<u64, Option<String>>> {
        self.e_tags.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn clear_all_in<'a>(bucket: &'a Bucket, folder: &'a str) -> BoxFuture<'a, Result<()>> {
        Box::pin(async move {
            let prefix = bucket.key(&format!("{folder}/"));
            loop {
                let request = bucket.client.list_multipart_uploads().bucket(&bucket.name).prefix(&prefix);
                let listing = request.send().await.map_err(|error| failure_to_clear(bucket, &error))?;
                for upload in listing.uploads() {
                    abort(bucket, upload.key().unwrap_or_default(), upload.upload_id().unwrap_or_default()).await?;
                }
                if listing.uploads().is_empty() || listing.is_truncated != Some(true) {
                    return Ok(());
                }
            }
        })
    }
}

impl Drop for BucketUpload {
    fn drop(&mut self) {
        if self.is_complete.load(Ordering::Relaxed) {
            return;
        }
        let Ok(runtime) = tokio::runtime::Handle::try_current() else { return };
        let bucket = self.bucket.clone();
        let key = std::mem::take(&mut self.key);
        let id = std::mem::take(&mut self.id);
        // If this fails, the upload is cleared at its job's end.
        runtime.spawn(async move { abort(&bucket, &key, &id).await.ok() });
    }
}

async fn abort(bucket: &Bucket, key: &str, id: &str) -> Result<()> {
    match bucket.client.abort_multipart_upload().bucket(&bucket.name).key(key).upload_id(id).send().await {
        Err(error) if error.code() != Some("NoSuchUpload") => Err(failure_to_clear(bucket, &error)),
        _ => Ok(()),
    }
}

/// Clearing takes rights that nothing else needs, and a job must be able to end without them.
fn failure_to_clear<E: ProvideErrorMetadata + std::error::Error + 'static>(
    bucket: &Bucket,
    error: &SdkError<E>,
) -> anyhow::Error {
    match error.code() {
        Some(code @ ("AccessDenied" | "NotImplemented")) => {
            PermanentError(format!("{code}: the keys must be allowed to list and to abort multipart uploads")).into()
        }
        _ => bucket.describe_failure(error),
    }
}
