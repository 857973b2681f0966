//! The spool: a folder through which pages pass between stages that share a machine.
//!
//! Storing a page and delivering it twice is most of NATS's work. So the fetcher writes the page's message to a file
//! here, and publishes only a reference to it. Whoever pulls that gets the message back, and nothing above the bus can
//! tell. Like NATS's own files, these survive any crash of a process, and are not synced.
//!
//! | file | is |
//! | --- | --- |
//! | `pages-<id>`, locked | being written, or has references on their way to NATS |
//! | `pages-<id>` | kept until the stream has been purged of all that it held when the file was first seen unlocked |
//! | `spare-<id>` | to be written again under a new id, since its memory in the page cache is there already |
//! | `closed` | a sign to write no more, and to send no bundles, since a program of one's own needs plain messages |

mod cleaner;
mod reader;
mod reference;
mod writer;

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use tokio::time::sleep;

pub use self::cleaner::SpoolCleaner;
pub(crate) use self::reader::{SpoolReader, Unread};
pub(crate) use self::reference::Reference;
pub use self::writer::SpoolWriter;
pub(crate) use self::writer::Spooled;
use crate::{Bus, Flush, boxed};

const PAGES_PREFIX: &str = "pages-";
const SPARE_PREFIX: &str = "spare-";
const CLOSED: &str = "closed";
const LOOK_AGAIN_AFTER: Duration = Duration::from_millis(100);

/// The names of the spool's files.
#[derive(Default)]
struct Listing {
    pages: Vec<String>,
    spares: Vec<String>,
}

fn list(folder: &Path) -> io::Result<Listing> {
    let mut listing = Listing::default();
    let entries = match fs::read_dir(folder) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(listing),
        entries => entries?,
    };
    for entry in entries {
        let name = entry?.file_name().to_string_lossy().into_owned();
        if name.starts_with(PAGES_PREFIX) {
            listing.pages.push(name);
        } else if name.starts_with(SPARE_PREFIX) {
            listing.spares.push(name);
        }
    }
    Ok(listing)
}

fn path_of_pages(folder: &Path, id: u64) -> PathBuf {
    folder.join(format!("{PAGES_PREFIX}{id:016x}"))
}

fn new_spare_path(folder: &Path) -> PathBuf {
    folder.join(format!("{SPARE_PREFIX}{:016x}", fastrand::u64(..)))
}

/// Undoes [`Bus::close_spool`], for a new NATS whose address nobody has been given.
pub fn reopen_spool(folder: &Path) {
    // If either fails, pages only take the slower way.
    fs::create_dir_all(folder).ok();
    fs::remove_file(folder.join(CLOSED)).ok();
}

impl Bus {
    pub fn is_spool_closed(&self) -> bool {
        self.settings.spool.as_ref().is_some_and(|folder| folder.join(CLOSED).exists())
    }

    /// Has all further pages go through NATS, and waits until the stream has no reference left.
    #[boxed]
    pub async fn close_spool(&self) -> Result<()> {
        let Some(folder) = &self.settings.spool else { return Ok(()) };
        let closing = fs::create_dir_all(folder).and_then(|()| fs::write(folder.join(CLOSED), ""));
        closing.with_context(|| format!("cannot write in {}", folder.display()))?;
        let mut cleaner = SpoolCleaner::default();
        while !list(folder)?.pages.is_empty() {
            // Open segments keep their pages in the stream.
            self.flush(&Flush { pages_through: u64::MAX, rows_of: None, shard: None }).await;
            sleep(LOOK_AGAIN_AFTER).await;
            self.trim_pages().await?;
            cleaner.clean(self).await?;
        }
        Ok(())
    }
}
