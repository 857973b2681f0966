//! The one interface to folders and buckets. An object appears whole or not at all.

use anyhow::{Context, Result, bail};
use bytes::Bytes;
use seine_model::failure::TransientError;
use seine_telemetry::{Activity, Dependency};

use crate::ArchiveSettings;
use crate::bucket::Bucket;
use crate::folder::Folder;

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

/// What a folder holds directly.
#[derive(Default)]
pub(crate) struct Listing {
    pub folders: Vec<String>,
    /// Names and sizes.
    pub files: Vec<(String, u64)>,
}

impl Store {
    pub(crate) async fn open(settings: &ArchiveSettings, activity: Activity) -> Result<Self> {
        let url = settings.url.as_deref().context("no archive is set: set archive.url to a folder or s3://bucket")?;
        let backend = match url.split_once("://") {
            None => Backend::Folder(Folder::new(url)),
            Some(("file", path)) => Backend::Folder(Folder::new(path)),
            Some(("s3", location)) => Backend::Bucket(Bucket::new(location, settings)?),
            Some((scheme, _)) => bail!(
                "archive.url starts with {scheme}://, but must be a folder or s3://bucket/prefix. \
                 The address of R2 or another S3 service goes in archive.endpoint"
            ),
        };
        if let Backend::Bucket(bucket) = &backend
            && settings.create_bucket
        {
            bucket.create_if_missing().await.with_context(|| format!("cannot create the bucket of {url}"))?;
        }
        Ok(Self { backend, activity })
    }

    pub(crate) fn locate(&self, path: &str) -> String {
        match &self.backend {
            Backend::Folder(folder) => folder.locate(path).display().to_string(),
            Backend::Bucket(bucket) => bucket.locate(path),
        }
    }

    /// Returns once the object is durable.
    pub(crate) async fn put(&self, path: &str, bytes: Bytes) -> Result<()> {
        match &self.backend {
            Backend::Folder(folder) => self.call("write", path, folder.put(path, bytes)).await,
            Backend::Bucket(bucket) => {
                // An upload may be slow, and has a deadline of its own.
                let _paused = self.activity.pause_watchdog();
                self.call("write", path, bucket.put(path, bytes)).await
            }
        }
    }

    pub(crate) async fn get(&self, path: &str) -> Result<Option<Bytes>> {
        match &self.backend {
            Backend::Folder(folder) => self.call("read", path, folder.get(path)).await,
            Backend::Bucket(bucket) => self.call("read", path, bucket.get(path, None)).await,
        }
    }

    /// Fewer bytes if the object ends before them.
    pub(crate) async fn get_range(&self, path: &str, offset: u64, length: u64) -> Result<Option<Bytes>> {
        match &self.backend {
            Backend::Folder(folder) => self.call("read", path, folder.get_range(path, offset, length)).await,
            Backend::Bucket(bucket) => {
                let range = format!("bytes={offset}-{}", offset.saturating_add(length.max(1) - 1));
                self.call("read", path, bucket.get(path, Some(range))).await
            }
        }
    }

    /// Sorted by name.
    pub(crate) async fn list(&self, path: &str) -> Result<Listing> {
        let mut listing = match &self.backend {
            Backend::Folder(folder) => self.call("list", path, folder.list(path)).await?,
            Backend::Bucket(bucket) => self.call("list", path, bucket.list(path)).await?,
        };
        listing.folders.sort();
        listing.files.sort();
        Ok(listing)
    }

    /// Deletes the files directly in a folder.
    pub(crate) async fn clear(&self, path: &str) -> Result<()> {
        match &self.backend {
            Backend::Folder(folder) => self.call("delete", path, folder.clear(path)).await,
            Backend::Bucket(bucket) => self.call("delete", path, bucket.clear(path)).await,
        }
    }

    /// A store that fails is down, full or refuses our keys, and all of that can be mended while we wait. A file that
    /// is missing or damaged is found by the callers, and is permanent.
    async fn call<T>(&self, verb: &str, path: &str, call: impl Future<Output = Result<T>>) -> Result<T> {
        let result = self.activity.call(Dependency::Archive, call).await.map_err(TransientError::mark);
        result.with_context(|| format!("cannot {verb} {}", self.locate(path)))
    }
}
