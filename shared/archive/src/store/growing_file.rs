//! The start of a folder's file, written while the rest is still being made, so that it need not stay in memory.
//!
//! It goes into a file without a name, which the kernel frees if the process dies. Writing early only saves memory:
//! a piece that cannot be written is kept, and the error comes when the whole file is stored.

use std::collections::VecDeque;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Seek};
use std::os::fd::AsRawFd;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::Result;
use bytes::Bytes;
use rustix::fs::{AtFlags, CWD, Mode, OFlags, linkat};
use tokio::task::spawn_blocking;
use tokio::time::timeout;

use super::folder::{DIRECT_BYTES, folder_of, run_blocking, write_at, write_durably};

/// With more than these in memory, whoever adds them waits for the disk.
const MOST_UNWRITTEN_PIECES: usize = 2;
/// A disk that hangs is an outage, which is named and waited out when the whole file is stored.
const DISK_PATIENCE: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub(crate) struct GrowingFile(Arc<Shared>);

struct Shared {
    path: PathBuf,
    /// In their order. A piece leaves only once it is written.
    unwritten: Mutex<VecDeque<Bytes>>,
    /// Its lock is held for as long as a write takes, so only blocking threads take it.
    written: Mutex<Written>,
}

#[derive(Default)]
struct Written {
    file: Option<File>,
    length: u64,
}

impl GrowingFile {
    /// A piece's length must be a multiple of this.
    pub(crate) const PIECE_BYTES: usize = DIRECT_BYTES;

    pub(super) fn new(path: PathBuf) -> Self {
        Self(Arc::new(Shared { path, unwritten: Mutex::default(), written: Mutex::default() }))
    }

    /// Returns at once, and the piece is written in the background.
    pub(crate) fn add(&self, piece: Bytes) {
        let mut unwritten = lock(&self.0.unwritten);
        unwritten.push_back(piece);
        // Earlier pieces mean that a thread is at work and will get to this one, or that writing has failed.
        if unwritten.len() == 1 {
            let shared = self.0.clone();
            spawn_blocking(move || shared.write_pieces(&mut lock(&shared.written)).ok());
        }
    }

    pub(crate) async fn wait_for_disk(&self) {
        if lock(&self.0.unwritten).len() > MOST_UNWRITTEN_PIECES {
            let shared = self.0.clone();
            timeout(DISK_PATIENCE, spawn_blocking(move || shared.write_pieces(&mut lock(&shared.written)))).await.ok();
        }
    }

    /// Makes the pieces and `rest` durable under the file's name. It may be called again after a failure.
    pub(super) async fn complete(&self, rest: Bytes) -> Result<()> {
        let shared = self.0.clone();
        run_blocking(move || {
            let written = &mut *lock(&shared.written);
            // Some file systems, such as NFS, have no files without a name.
            shared.complete_in_place(written, &rest).or_else(|_| shared.complete_as_copy(written, &rest))
        })
        .await
    }
}

impl Shared {
    fn write_pieces(&self, written: &mut Written) -> io::Result<()> {
        let file = match &written.file {
            Some(file) => file,
            None => written.file.insert(create_unnamed(folder_of(&self.path))?),
        };
        let mut next = lock(&self.unwritten).front().cloned();
        while let Some(piece) = next {
            write_at(file, written.length, &piece)?;
            written.length += piece.len() as u64;
            let mut unwritten = lock(&self.unwritten);
            unwritten.pop_front();
            next = unwritten.front().cloned();
        }
        Ok(())
    }

    fn complete_in_place(&self, written: &mut Written, rest: &[u8]) -> io::Result<()> {
        self.write_pieces(written)?;
        let file = written.file.as_ref().ok_or(ErrorKind::NotFound)?;
        file.write_all_at(rest, written.length)?;
        file.sync_all()?;
        linkat(CWD, format!("/proc/self/fd/{}", file.as_raw_fd()), CWD, &self.path, AtFlags::SYMLINK_FOLLOW)?;
        // The link has changed the file's count of names, which must be durable too.
        file.sync_all()?;
        File::open(folder_of(&self.path))?.sync_all()
    }

    fn complete_as_copy(&self, written: &Written, rest: &[u8]) -> io::Result<()> {
        let unwritten = lock(&self.unwritten).clone();
        write_durably(&self.path, |mut draft| {
            if let Some(mut file) = written.file.as_ref() {
                file.rewind()?;
                io::copy(&mut file.take(written.length), &mut draft)?;
            }
            let mut offset = written.length;
            for piece in &unwritten {
                write_at(draft, offset, piece)?;
                offset += piece.len() as u64;
            }
            write_at(draft, offset, rest)
        })
    }
}

fn create_unnamed(folder: &Path) -> io::Result<File> {
    fs::create_dir_all(folder)?;
    let flags = OFlags::TMPFILE | OFlags::RDWR | OFlags::CLOEXEC;
    Ok(rustix::fs::open(folder, flags, Mode::from_raw_mode(0o666))?.into())
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    fn piece(byte: u8) -> Bytes {
        vec![byte; GrowingFile::PIECE_BYTES].into()
    }

    fn names_in(folder: &Path) -> Vec<String> {
        let entries = fs::read_dir(folder).into_iter().flatten();
        entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect()
    }

    /// Waits for the background, as `complete` does.
    fn write_now(growing: &GrowingFile) -> io::Result<()> {
        growing.0.write_pieces(&mut lock(&growing.0.written))
    }

    #[tokio::test]
    async fn the_file_has_no_name_until_it_is_complete_and_may_be_completed_twice() {
        let root = tempfile::tempdir().unwrap();
        let folder = root.path().join("warc");
        let growing = GrowingFile::new(folder.join("a"));
        growing.add(piece(1));
        growing.add(piece(2));
        write_now(&growing).ok();
        assert_eq!(names_in(&folder), [""; 0]);

        for _ in 0..2 {
            growing.complete("end".into()).await.unwrap();
            assert_eq!(names_in(&folder), ["a"]);
            assert!(fs::read(folder.join("a")).unwrap() == [&piece(1)[..], &piece(2), b"end"].concat());
        }
    }

    #[tokio::test]
    async fn pieces_that_cannot_be_written_are_kept_until_they_can() {
        let root = tempfile::tempdir().unwrap();
        let folder = root.path().join("warc");
        fs::write(&folder, "a file is in the folder's way").unwrap();
        let growing = GrowingFile::new(folder.join("a"));
        growing.add(piece(1));
        growing.add(piece(2));
        assert!(growing.complete("end".into()).await.is_err());

        fs::remove_file(&folder).unwrap();
        growing.complete("end".into()).await.unwrap();
        assert!(fs::read(folder.join("a")).unwrap() == [&piece(1)[..], &piece(2), b"end"].concat());
    }

    #[tokio::test]
    async fn many_pieces_are_waited_for_but_not_for_ever() {
        let root = tempfile::tempdir().unwrap();
        let growing = GrowingFile::new(root.path().join("a"));
        let (release, released) = std::sync::mpsc::channel::<()>();
        let (hang, hangs) = tokio::sync::oneshot::channel();
        let shared = growing.0.clone();
        spawn_blocking(move || {
            let _disk = lock(&shared.written);
            hang.send(()).unwrap();
            released.recv().ok();
        });
        hangs.await.unwrap();

        (0..MOST_UNWRITTEN_PIECES).for_each(|_| growing.add(piece(1)));
        assert!(growing.wait_for_disk().now_or_never().is_some());
        growing.add(piece(1));
        let mut waiting = Box::pin(growing.wait_for_disk());
        assert!((&mut waiting).now_or_never().is_none());
        waiting.await;
        drop(release);
    }

    #[tokio::test]
    async fn a_file_that_cannot_be_given_its_name_is_copied() {
        let root = tempfile::tempdir().unwrap();
        let folder = root.path().join("warc");
        let growing = GrowingFile::new(folder.join("a"));
        growing.add(piece(1));
        write_now(&growing).ok();
        fs::remove_dir(&folder).unwrap();

        growing.complete("end".into()).await.unwrap();
        assert!(fs::read(folder.join("a")).unwrap() == [&piece(1)[..], b"end"].concat());
    }
}
