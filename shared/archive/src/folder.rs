//! An archive in a folder.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Seek, SeekFrom};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use bytes::Bytes;
use rustix::fs::{OFlags, fcntl_setfl};
use tokio::task::spawn_blocking;

use crate::store::Listing;

const DIRECT_BYTES: usize = 1 << 20;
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
        spawn_blocking(move || {
            let parent = path.parent().context("the path has no folder")?;
            fs::create_dir_all(parent)?;
            let draft = parent.join(format!(".draft-{:016x}", fastrand::u64(..)));
            let written = write_then_rename(&draft, &path, &bytes);
            if written.is_err() {
                fs::remove_file(&draft).ok();
            }
            written?;
            Ok(File::open(parent)?.sync_all()?)
        })
        .await?
    }

    pub(crate) async fn get(&self, path: &str) -> Result<Option<Bytes>> {
        Ok(if_present(tokio::fs::read(self.locate(path)).await)?.map(Bytes::from))
    }

    pub(crate) async fn get_range(&self, path: &str, offset: u64, length: u64) -> Result<Option<Bytes>> {
        let path = self.locate(path);
        spawn_blocking(move || {
            let (Some(mut file), mut bytes) = (if_present(File::open(path))?, Vec::new()) else { return Ok(None) };
            file.seek(SeekFrom::Start(offset))?;
            file.take(length).read_to_end(&mut bytes)?;
            Ok(Some(bytes.into()))
        })
        .await?
    }

    pub(crate) async fn list(&self, path: &str) -> Result<Listing> {
        let path = self.locate(path);
        spawn_blocking(move || {
            let mut listing = Listing::default();
            for entry in if_present(fs::read_dir(path))?.into_iter().flatten() {
                let entry = entry?;
                let name = entry.file_name().to_string_lossy().into_owned();
                if name.starts_with('.') {
                    continue;
                }
                match fs::metadata(entry.path())? {
                    folder if folder.is_dir() => listing.folders.push(name),
                    file => listing.files.push((name, file.len())),
                }
            }
            Ok(listing)
        })
        .await?
    }

    pub(crate) async fn clear(&self, path: &str) -> Result<()> {
        if_present(tokio::fs::remove_dir_all(self.locate(path)).await)?;
        Ok(())
    }
}

fn write_then_rename(draft: &Path, path: &Path, bytes: &[u8]) -> io::Result<()> {
    let file = File::create(draft)?;
    let written = write_directly(&file, bytes)?;
    file.write_all_at(&bytes[written..], written as u64)?;
    file.sync_all()?;
    fs::rename(draft, path)
}

/// Writes as much as the file system takes without the page cache, which costs CPU to fill and is not read again.
fn write_directly(file: &File, bytes: &[u8]) -> io::Result<usize> {
    if bytes.len() < DIRECT_BYTES || fcntl_setfl(file, OFlags::DIRECT).is_err() {
        return Ok(0);
    }
    let (mut room, mut written) = (vec![0; DIRECT_BYTES + DIRECT_ALIGNMENT], 0);
    let start = DIRECT_ALIGNMENT - room.as_ptr().addr() % DIRECT_ALIGNMENT;
    let aligned = &mut room[start..start + DIRECT_BYTES];
    for piece in bytes.as_chunks::<DIRECT_BYTES>().0 {
        aligned.copy_from_slice(piece);
        // The ordinary write that follows reports whatever is really wrong.
        if file.write_all_at(aligned, written as u64).is_err() {
            break;
        }
        written += DIRECT_BYTES;
    }
    fcntl_setfl(file, OFlags::empty())?;
    Ok(written)
}

fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}
