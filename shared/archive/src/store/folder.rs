//! An archive in a folder.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Seek, SeekFrom};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use bytes::Bytes;
use rustix::fs::{OFlags, fcntl_setfl};
use seine_model::failure::PermanentError;
use tokio::task::spawn_blocking;

use crate::store::Listing;

pub(super) const DIRECT_BYTES: usize = 1 << 20;
const DIRECT_ALIGNMENT: usize = 4096;

#[derive(Clone)]
pub(crate) struct Folder {
    root: PathBuf,
}

impl Folder {
    pub(crate) fn new(root: &str) -> Self {
        Self { root: root.into() }
    }

    pub(crate) fn locate(&self, path: &str) -> PathBuf {
        self.root.join(path)
    }

    pub(crate) async fn put(&self, path: &str, bytes: Bytes) -> Result<()> {
        let path = self.locate(path);
        run_blocking(move || write_durably(&path, |file| write_at(file, 0, &bytes))).await
    }

    pub(crate) async fn get(&self, path: &str) -> Result<Option<Bytes>> {
        let path = self.locate(path);
        let bytes = run_blocking(move || if_present(fs::read(path))).await?;
        Ok(bytes.map(Bytes::from))
    }

    pub(crate) async fn get_range(&self, path: &str, offset: u64, length: u64) -> Result<Option<Bytes>> {
        let path = self.locate(path);
        run_blocking(move || if_present(read_range(&path, offset, length))).await
    }

    pub(crate) async fn list(&self, path: &str) -> Result<Listing> {
        let path = self.locate(path);
        run_blocking(move || list_folder(&path)).await
    }

    pub(crate) async fn clear(&self, path: &str) -> Result<()> {
        let path = self.locate(path);
        run_blocking(move || if_present(fs::remove_dir_all(path))).await?;
        Ok(())
    }
}

/// A panic, or a path that can never name a file, gives a `PermanentError`.
pub(super) async fn run_blocking<T: Send + 'static>(
    work: impl FnOnce() -> io::Result<T> + Send + 'static,
) -> Result<T> {
    match spawn_blocking(work).await {
        Ok(Ok(value)) => Ok(value),
        Ok(Err(error)) if is_about_an_impossible_path(&error) => Err(PermanentError(error.to_string()).into()),
        Ok(Err(error)) => Err(error.into()),
        Err(error) if error.is_panic() => Err(PermanentError(error.to_string()).into()),
        Err(cancelled) => Err(cancelled.into()),
    }
}

/// Such a path can come from a damaged row or message.
fn is_about_an_impossible_path(error: &io::Error) -> bool {
    match error.kind() {
        ErrorKind::InvalidFilename | ErrorKind::IsADirectory => true,
        // Rust itself rejects a path with a NUL. From the system, this kind means a file system that lacks a feature.
        ErrorKind::InvalidInput => error.raw_os_error().is_none(),
        _ => false,
    }
}

fn read_range(path: &Path, offset: u64, length: u64) -> io::Result<Bytes> {
    let mut file = File::open(path)?;
    let mut bytes = Vec::new();
    // Seeking far beyond the end would be an error.
    if let Some(rest @ 1..) = file.metadata()?.len().checked_sub(offset) {
        bytes.reserve_exact(rest.min(length) as usize);
        file.seek(SeekFrom::Start(offset))?;
        file.take(length).read_to_end(&mut bytes)?;
    }
    Ok(bytes.into())
}

/// Leaves out hidden files, among which are the drafts of `write_durably`.
fn list_folder(path: &Path) -> io::Result<Listing> {
    let mut listing = Listing::default();
    let Some(entries) = if_present(fs::read_dir(path))? else { return Ok(listing) };
    for entry in entries {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        if name.starts_with('.') {
            continue;
        }
        if fs::metadata(entry.path())?.is_dir() {
            listing.folders.push(name);
        } else {
            listing.files.push(name);
        }
    }
    Ok(listing)
}

/// Writes a hidden draft and renames it, so that no reader sees a part of the file.
pub(super) fn write_durably(path: &Path, write: impl FnOnce(&File) -> io::Result<()>) -> io::Result<()> {
    let parent = folder_of(path);
    fs::create_dir_all(parent)?;
    let draft = parent.join(format!(".draft-{:016x}", fastrand::u64(..)));
    if let Err(error) = write_then_rename(&draft, path, write) {
        // The draft may not even exist, and the first error is the one to report.
        fs::remove_file(&draft).ok();
        return Err(error);
    }
    File::open(parent)?.sync_all()
}

fn write_then_rename(draft: &Path, path: &Path, write: impl FnOnce(&File) -> io::Result<()>) -> io::Result<()> {
    let file = File::create(draft)?;
    write(&file)?;
    file.sync_all()?;
    fs::rename(draft, path)
}

pub(super) fn write_at(file: &File, offset: u64, bytes: &[u8]) -> io::Result<()> {
    let written = write_directly(file, offset, bytes)?;
    file.write_all_at(&bytes[written..], offset + written as u64)
}

/// Writes as much as the file system takes without the page cache, which costs CPU to fill and is not read again.
fn write_directly(file: &File, offset: u64, bytes: &[u8]) -> io::Result<usize> {
    if bytes.len() < DIRECT_BYTES || fcntl_setfl(file, OFlags::DIRECT).is_err() {
        return Ok(0);
    }
    let is_aligned = bytes.as_ptr().addr().is_multiple_of(DIRECT_ALIGNMENT);
    let mut room = if is_aligned { Vec::new() } else { vec![0; DIRECT_BYTES + DIRECT_ALIGNMENT] };
    let mut written = 0;
    for piece in bytes.as_chunks::<DIRECT_BYTES>().0 {
        let aligned = if is_aligned { piece } else { aligned_copy(piece, &mut room) };
        // The ordinary write that follows reports whatever is really wrong.
        if file.write_all_at(aligned, offset + written as u64).is_err() {
            break;
        }
        written += DIRECT_BYTES;
    }
    fcntl_setfl(file, OFlags::empty())?;
    Ok(written)
}

fn aligned_copy<'a>(bytes: &[u8], room: &'a mut [u8]) -> &'a [u8] {
    let start = DIRECT_ALIGNMENT - room.as_ptr().addr() % DIRECT_ALIGNMENT;
    let aligned = &mut room[start..start + bytes.len()];
    aligned.copy_from_slice(bytes);
    aligned
}

pub(super) fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

pub(super) fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}
