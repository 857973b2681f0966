//! Writing pages to the spool. Whatever goes wrong here, the page can still go through NATS.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result};
use tokio::time::{Instant, sleep};

use super::{CLOSED, Reference, list, new_spare_path, path_of_pages};
use crate::{Bus, boxed};

/// A shorter message costs NATS less than the file costs us.
const MIN_MESSAGE_BYTES: usize = 4 << 10;
const FILE_BYTES: u32 = 8 << 20;
/// After this long a file takes no more, so that it can be freed and a closing is noticed.
const FILE_TIME: Duration = Duration::from_secs(3);
/// After the spool was found full, closed or unwritable.
const TRY_AGAIN_AFTER: Duration = Duration::from_millis(500);

pub struct SpoolWriter {
    folder: PathBuf,
    most_files: usize,
    state: Arc<Mutex<State>>,
}

enum State {
    Writing(OpenFile),
    WithoutFile { until: Instant },
}

#[derive(Clone)]
struct OpenFile {
    id: u64,
    /// It is locked until the last clone is dropped.
    file: Arc<File>,
    length: u32,
}

/// A message in the spool. This must be held until NATS has stored the reference.
pub(crate) struct Spooled {
    pub reference: Reference,
    _file: Arc<File>,
}

impl Bus {
    /// `None` if there is no spool, or if the pages have a consumer that is not one of Seine's.
    #[boxed]
    pub async fn spool_writer(&self) -> Result<Option<SpoolWriter>> {
        let Some(folder) = &self.settings.spool else { return Ok(None) };
        fs::create_dir_all(folder).with_context(|| format!("cannot make nats.spool, {}", folder.display()))?;
        if self.pages_have_other_consumers().await? {
            tracing::info!("the spool is not used, since the pages have a consumer that is not Seine's");
            return Ok(None);
        }
        Ok(Some(SpoolWriter::new(folder, self.settings.spool_size.as_u64())))
    }
}

impl SpoolWriter {
    fn new(folder: &Path, size: u64) -> Self {
        let state = Arc::new(Mutex::new(State::WithoutFile { until: Instant::now() }));
        Self { folder: folder.to_owned(), most_files: (size / u64::from(FILE_BYTES)) as usize, state }
    }

    /// `None` if the message is to go through NATS. It blocks only for as long as a write to the page cache takes.
    pub(crate) fn write(&self, message: &[u8]) -> Option<Spooled> {
        if message.len() < MIN_MESSAGE_BYTES {
            return None;
        }
        let OpenFile { id, file, length: offset } = self.reserve(message.len().try_into().ok()?)?;
        file.write_all_at(message, offset.into()).ok()?;
        let reference = Reference { file: id, offset, length: message.len(), checksum: crc32fast::hash(message) };
        Some(Spooled { reference, _file: file })
    }

    /// Gives the file with its length before these bytes.
    fn reserve(&self, bytes: u32) -> Option<OpenFile> {
        let mut state = lock(&self.state);
        let needs_file = match &*state {
            State::Writing(open) => open.length + bytes > FILE_BYTES,
            State::WithoutFile { until } => Instant::now() >= *until,
        };
        if needs_file {
            *state = match self.open_file() {
                Ok(Some(open)) => {
                    tokio::spawn(end_in_time(self.state.clone(), open.id));
                    State::Writing(open)
                }
                Ok(None) | Err(_) => State::WithoutFile { until: Instant::now() + TRY_AGAIN_AFTER },
            };
        }
        let State::Writing(open) = &mut *state else { return None };
        let before = open.clone();
        open.length += bytes;
        Some(before)
    }

    /// `None` if the spool is full or closed.
    fn open_file(&self) -> io::Result<Option<OpenFile>> {
        let is_closed = || self.folder.join(CLOSED).exists();
        let listing = list(&self.folder)?;
        if listing.pages.len() >= self.most_files || is_closed() {
            return Ok(None);
        }
        let spare = match listing.spares.first() {
            Some(name) => self.folder.join(name),
            None => new_spare_path(&self.folder),
        };
        let file = File::options().write(true).create(true).truncate(false).open(&spare)?;
        // The lock comes first, since a cleaner takes a file of pages that is not locked for a finished one.
        file.try_lock()?;
        let id = fastrand::u64(..);
        fs::rename(spare, path_of_pages(&self.folder, id))?;
        // Whoever has closed the spool just now may not have seen this file, and so would not wait for it.
        if is_closed() {
            return Ok(None);
        }
        Ok(Some(OpenFile { id, file: Arc::new(file), length: 0 }))
    }
}

async fn end_in_time(state: Arc<Mutex<State>>, id: u64) {
    sleep(FILE_TIME).await;
    let mut state = lock(&state);
    if matches!(&*state, State::Writing(open) if open.id == id) {
        *state = State::WithoutFile { until: Instant::now() };
    }
}

fn lock(state: &Mutex<State>) -> MutexGuard<'_, State> {
    state.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(test)]
mod tests {
    use super::super::{SpoolReader, Unread};
    use super::*;

    const MESSAGE_BYTES: usize = 1_000_000;

    #[tokio::test]
    async fn messages_come_back_until_the_spool_is_full() {
        let folder = tempfile::tempdir().unwrap();
        let writer = SpoolWriter::new(folder.path(), 16 << 20);
        assert!(writer.write(b"short").is_none());
        let written: Vec<Spooled> = (0..).map_while(|byte| writer.write(&vec![byte; MESSAGE_BYTES])).collect();
        assert_eq!(written.len(), 16);

        let mut reader = SpoolReader::new(Some(folder.path().to_owned()));
        for (byte, spooled) in written.iter().enumerate() {
            assert!(reader.read(&spooled.reference).ok().unwrap() == vec![byte as u8; MESSAGE_BYTES]);
        }
    }

    #[tokio::test]
    async fn a_spare_file_is_written_again_and_a_closed_spool_takes_nothing() {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("spare-1"), [9; 10_000]).unwrap();
        let spooled = SpoolWriter::new(folder.path(), 8 << 20).write(&[1; 5000]).unwrap();
        assert_eq!(fs::metadata(path_of_pages(folder.path(), spooled.reference.file)).unwrap().len(), 10_000);
        assert_eq!(list(folder.path()).unwrap().spares.len(), 0);

        fs::write(folder.path().join(CLOSED), "").unwrap();
        assert!(SpoolWriter::new(folder.path(), 64 << 20).write(&[1; 5000]).is_none());
    }

    #[tokio::test]
    async fn a_message_whose_bytes_are_changed_cut_or_gone_is_lost() {
        let folder = tempfile::tempdir().unwrap();
        let reference = SpoolWriter::new(folder.path(), 8 << 20).write(&[1; 5000]).unwrap().reference;
        let path = path_of_pages(folder.path(), reference.file);
        let read = || SpoolReader::new(Some(folder.path().to_owned())).read(&reference);
        for length in [5000, 10] {
            fs::write(&path, vec![0; length]).unwrap();
            assert!(matches!(read(), Err(Unread::Lost)));
        }
        fs::remove_file(&path).unwrap();
        assert!(matches!(read(), Err(Unread::Lost)));
        // These readers may only lack the fetcher's setting or its volume.
        for elsewhere in [None, Some(folder.path().join("missing"))] {
            assert!(matches!(SpoolReader::new(elsewhere).read(&reference), Err(Unread::ForNow(_))));
        }
    }
}
