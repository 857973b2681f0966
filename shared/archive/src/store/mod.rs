//! The one interface to folders and buckets. An object appears whole or not at all.

mod bucket;
mod bucket_upload;
mod credentials;
mod folder;
mod folder_upload;
mod growing_file;
mod read_retries;
mod upload;

use std::time::Duration;

use anyhow::{Context, Result, bail};
use bytes::Bytes;
use futures_util::future::BoxFuture;
use seine_model::failure::{PermanentError, TransientError};
use seine_telemetry::{Activity, Dependency};

use self::bucket::Bucket;
use self::folder::Folder;
pub(crate) use self::growing_file::GrowingFile;
pub(crate) use self::upload::Upload;
use crate::{ArchiveSettings, boxed};

/// File systems and S3 services count bytes in a signed number, and reject a larger offset as malformed.
const MAX_OFFSET: u64 = i64::MAX as u64;

#[derive(Clone)]
pub(crate) struct Store {
    backend: Backend,
    activity: Activity,
}

#[derive(Clone)]
enum Backend {
    Folder(Folder),
    Bucket(Bucket),
}

/// The names of what a folder holds directly.
#[derive(Default)]
pub(crate) struct Listing {
    pub folders: Vec<String>,
    pub files: Vec<String>,
}

impl Store {
    #[boxed]
    pub(crate) async fn open(settings: &ArchiveSettings, activity: Activity) -> Result<Self> {
        let url = settings.url.as_deref().context("no archive is set: set archive.url to a folder or s3://bucket")?;
        let backend = match url.split_once("://") {
            None => Backend::Folder(Folder::new(url)),
            Some(("file", path)) => Backend::Folder(Folder::new(path)),
            Some(("s3", location)) => Backend::Bucket(Bucket::new(location, settings).await?),
            Some((scheme, _)) => bail!(
                "archive.url starts with {scheme}://, but must be a folder or s3://bucket/prefix. \
                 The address of R2 or another S3 service goes in archive.endpoint"
            ),
        };
        if let Backend::Bucket(bucket) = &backend
            && settings.create_bucket
        {
            let created = bucket.create_if_missing().await.map_err(TransientError::mark);
            created.with_context(|| format!("cannot create the bucket of {url}"))?;
        }
        Ok(Self { backend, activity })
    }

    pub(crate) fn set_read_patience(&mut self, patience: Duration) {
        if let Backend::Bucket(bucket) = &mut self.backend {
            bucket.set_read_patience(patience);
        }
    }

    pub(crate) fn locate(&self, path: &str) -> String {
        match &self.backend {
            Backend::Folder(folder) => folder.locate(path).display().to_string(),
            Backend::Bucket(bucket) => bucket.locate(path),
        }
    }

    /// Returns once the object is durable.
    #[boxed]
    pub(crate) async fn put(&self, path: &str, bytes: Bytes) -> Result<()> {
        match &self.backend {
            Backend::Folder(folder) => self.call("write", path, Box::pin(folder.put(path, bytes))).await,
            Backend::Bucket(bucket) => {
                // An upload may be slow, and has a deadline of its own.
                let _paused = self.activity.pause_watchdog();
                self.call("write", path, bucket.put(path, bytes)).await
            }
        }
    }

    /// A bucket has none, since each piece would cost a request.
    pub(crate) fn growing_file(&self, path: &str) -> Option<GrowingFile> {
        match &self.backend {
            Backend::Folder(folder) => Some(GrowingFile::new(folder.locate(path))),
            Backend::Bucket(_) => None,
        }
    }

    /// As `put`, for an object whose start is in a growing file.
    #[boxed]
    pub(crate) async fn put_rest(&self, path: &str, growing: &GrowingFile, rest: Bytes) -> Result<()> {
        self.call("write", path, Box::pin(growing.complete(rest))).await
    }

    #[boxed]
    pub(crate) async fn get(&self, path: &str) -> Result<Option<Bytes>> {
        match &self.backend {
            Backend::Folder(folder) => self.call("read", path, Box::pin(folder.get(path))).await,
            Backend::Bucket(bucket) => self.call("read", path, bucket.get(path, None)).await,
        }
    }

    /// Gives fewer bytes, or none, if the object ends before them.
    #[boxed]
    pub(crate) async fn get_range(&self, path: &str, offset: u64, length: u64) -> Result<Option<Bytes>> {
        match &self.backend {
            Backend::Folder(folder) => self.call("read", path, Box::pin(folder.get_range(path, offset, length))).await,
            Backend::Bucket(bucket) => {
                let last = offset.saturating_add(length.max(1) - 1);
                let range = offset.min(MAX_OFFSET)..=last.min(MAX_OFFSET);
                self.call("read", path, bucket.get(path, Some(range))).await
            }
        }
    }

    /// Sorted by name.
    pub(crate) async fn list(&self, path: &str) -> Result<Listing> {
        self.list_after(path, "").await
    }

    /// The same, but of the files only those whose names sort after `name`.
    #[boxed]
    pub(crate) async fn list_after(&self, path: &str, name: &str) -> Result<Listing> {
        let mut listing = match &self.backend {
            Backend::Folder(folder) => self.call("list", path, Box::pin(folder.list(path))).await?,
            Backend::Bucket(bucket) => self.call("list", path, bucket.list(path, name)).await?,
        };
        listing.files.retain(|file| file.as_str() > name);
        listing.folders.sort();
        listing.files.sort();
        Ok(listing)
    }

    /// The paths of the files directly in a folder, sorted.
    pub(crate) async fn files_in(&self, folder: &str) -> Result<Vec<String>> {
        let listing = self.list(folder).await?;
        Ok(listing.files.iter().map(|name| format!("{folder}/{name}")).collect())
    }

    /// Deletes the files directly in a folder.
    #[boxed]
    pub(crate) async fn clear(&self, path: &str) -> Result<()> {
        match &self.backend {
            Backend::Folder(folder) => self.call("delete", path, Box::pin(folder.clear(path))).await,
            Backend::Bucket(bucket) => self.call("delete", path, bucket.clear(path)).await,
        }
    }

    /// Every read and write passes through here, and has its failure classed.
    ///
    /// A store that fails is mostly down, full or refuses our keys. Time or an operator can mend all of that while we
    /// wait, so it is transient. The backends return a `PermanentError` for a request that can never succeed. A file
    /// that is missing or damaged is found by the callers, and is permanent too.
    async fn call<T>(&self, verb: &str, path: &str, call: BoxFuture<'_, Result<T>>) -> Result<T> {
        let error = match self.activity.call(Dependency::Archive, call).await {
            Ok(value) => return Ok(value),
            Err(error) if error.is::<PermanentError>() => error,
            Err(error) => TransientError::mark(error),
        };
        Err(error.context(format!("cannot {verb} {}", self.locate(path))))
    }
}

#[cfg(test)]
mod tests {
    use seine_model::failure::is_transient;

    use super::*;

    #[tokio::test]
    async fn only_what_can_be_mended_is_transient() {
        let folder = tempfile::tempdir().unwrap();
        let settings = ArchiveSettings { url: Some(folder.path().display().to_string()), ..Default::default() };
        let store = Store::open(&settings, Default::default()).await.unwrap();
        store.put("folder/file", "text".into()).await.unwrap();

        for impossible in ["folder", "nul\0", &"long".repeat(100)] {
            assert!(!is_transient(&store.get(impossible).await.unwrap_err()), "{impossible}");
        }
        assert_eq!(store.get_range("folder/file", u64::MAX, u64::MAX).await.unwrap().unwrap(), "");
        assert_eq!(store.get_range("folder/file", 1, u64::MAX).await.unwrap().unwrap(), "ext");
        // An operator can move the file that is in the way.
        assert!(is_transient(&store.put("folder/file/below", "text".into()).await.unwrap_err()));
    }
}
