//! A file that is stored piece by piece, and that appears only once it is complete.

use anyhow::Result;
use bytes::Bytes;

use super::bucket_upload::BucketUpload;
use super::folder_upload::FolderUpload;
use super::{Backend, Store};

/// If it is dropped before it is complete, its pieces are deleted.
pub(crate) struct Upload {
    store: Store,
    path: String,
    file: UploadedFile,
}

enum UploadedFile {
    Folder(FolderUpload),
    Bucket(BucketUpload),
}

impl Store {
    pub(crate) async fn begin_upload(&self, path: &str) -> Result<Upload> {
        let file = match &self.backend {
            Backend::Folder(folder) => UploadedFile::Folder(
                self.call("write", path, Box::pin(FolderUpload::begin(folder.locate(path)))).await?,
            ),
            Backend::Bucket(bucket) => {
                UploadedFile::Bucket(self.call("write", path, BucketUpload::begin(bucket, path)).await?)
            }
        };
        Ok(Upload { store: self.clone(), path: path.to_owned(), file })
    }

    /// Deletes the pieces of all uploads into a folder that are not complete.
    pub(crate) async fn clear_uploads(&self, path: &str) -> Result<()> {
        let clearing = match &self.backend {
            Backend::Folder(folder) => Box::pin(FolderUpload::clear_all_in(folder.locate(path))),
            Backend::Bucket(bucket) => BucketUpload::clear_all_in(bucket, path),
        };
        self.call("clear the unfinished uploads in", path, clearing).await
    }
}

/// Each of these may be called again after a failure.
impl Upload {
    /// Pieces must come in their order, but for those within the file's first megabytes, which may come last.
    pub(crate) async fn write(&self, offset: u64, bytes: Bytes) -> Result<()> {
        let _paused = self.store.activity.pause_watchdog();
        let writing = match &self.file {
            UploadedFile::Folder(file) => Box::pin(file.write(offset, bytes)),
            UploadedFile::Bucket(file) => file.write(offset, bytes),
        };
        self.store.call("write", &self.path, writing).await
    }

    pub(crate) async fn complete(&self, length: u64) -> Result<()> {
        let _paused = self.store.activity.pause_watchdog();
        let completing = match &self.file {
            UploadedFile::Folder(file) => Box::pin(file.complete()),
            UploadedFile::Bucket(file) => file.complete(length),
        };
        self.store.call("write", &self.path, completing).await
    }
}
