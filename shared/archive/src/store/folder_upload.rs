//! A file of a folder that is written piece by piece.

use std::fs::{self, File, Permissions};
use std::io::ErrorKind;
use std::os::unix::fs::{FileExt, PermissionsExt};
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use bytes::Bytes;
use seine_model::failure::PermanentError;
use tempfile::NamedTempFile;

use super::folder::{folder_of, if_present, run_blocking};

/// It is hidden, so that no listing has the file.
const PREFIX: &str = ".upload-";
/// A single sync of gigabytes would hold up all others on the disk, such as those of Redis.
const SYNC_EVERY_BYTES: u64 = 8 << 20;

pub(super) struct FolderUpload {
    /// It is deleted when it is dropped.
    draft: Arc<NamedTempFile>,
    path: PathBuf,
}

impl FolderUpload {
    pub(super) async fn begin(path: PathBuf) -> Result<Self> {
        run_blocking(move || {
            let folder = folder_of(&path);
            fs::create_dir_all(folder)?;
            let draft = tempfile::Builder::new()
                .prefix(PREFIX)
                .permissions(Permissions::from_mode(0o666))
                .tempfile_in(folder)?;
            Ok(Self { draft: Arc::new(draft), path })
        })
        .await
    }

    pub(super) async fn write(&self, offset: u64, bytes: Bytes) -> Result<()> {
        let draft = self.draft.clone();
        run_blocking(move || {
            draft.as_file().write_all_at(&bytes, offset)?;
            if (offset + bytes.len() as u64) / SYNC_EVERY_BYTES > offset / SYNC_EVERY_BYTES {
                draft.as_file().sync_data()?;
            }
            Ok(())
        })
        .await
    }

    pub(super) async fn complete(&self) -> Result<()> {
        let draft = self.draft.clone();
        let path = self.path.clone();
        let is_there = run_blocking(move || {
            draft.as_file().sync_all()?;
            match fs::rename(draft.path(), &path) {
                // An earlier attempt may have renamed it.
                Err(error) if error.kind() == ErrorKind::NotFound && !path.exists() => return Ok(false),
                Err(error) if error.kind() != ErrorKind::NotFound => return Err(error),
                _ => {}
            }
            File::open(folder_of(&path))?.sync_all()?;
            Ok(true)
        });
        if is_there.await? { Ok(()) } else { Err(PermanentError("its upload has been deleted".to_owned()).into()) }
    }

    pub(super) async fn clear_all_in(folder: PathBuf) -> Result<()> {
        run_blocking(move || {
            for entry in if_present(fs::read_dir(folder))?.into_iter().flatten() {
                let entry = entry?;
                if entry.file_name().to_string_lossy().starts_with(PREFIX) {
                    if_present(fs::remove_file(entry.path()))?;
                }
            }
            Ok(())
        })
        .await
    }
}
