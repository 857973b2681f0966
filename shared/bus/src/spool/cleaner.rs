//! Freeing the spool's files once the stream of pages has no reference to them.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::Path;

use anyhow::{Context, Result};
use futures_util::future::try_join_all;
use seine_model::failure::TransientError;
use seine_model::topology::PAGES;

use super::{list, new_spare_path};
use crate::shards::shards_among;
use crate::{Bus, boxed};

/// Any number of these may work on one spool.
#[derive(Default)]
pub struct SpoolCleaner {
    /// For each finished file, every shard's last sequence from a time when all its references were stored.
    finished: HashMap<String, Vec<u64>>,
}

/// The sequences that a shard has.
#[derive(Clone, Copy)]
struct Held {
    first: u64,
    last: u64,
    is_empty: bool,
}

impl SpoolCleaner {
    #[boxed]
    pub async fn clean(&mut self, bus: &Bus) -> Result<()> {
        let Some(folder) = &bus.settings.spool else { return Ok(()) };
        let failed = |error| TransientError::mark(error).context(format!("cannot clean {}", folder.display()));
        let listing = list(folder).map_err(failed)?;
        self.finished.retain(|name, _| listing.pages.contains(name));
        let mut newly_finished = listing.pages.clone();
        newly_finished.retain(|name| !self.finished.contains_key(name) && is_unlocked(&folder.join(name)));

        let mut files_in_use = listing.pages.len();
        if !newly_finished.is_empty() || !self.finished.is_empty() {
            // The stream is asked only now, so that its answer covers the files that were found unlocked.
            let shards = bus.held_pages().await.context("cannot clean the spool")?;
            for name in newly_finished {
                self.finished.insert(name, shards.iter().map(|held| held.last).collect());
            }
            for (name, _) in self.finished.extract_if(|_, sequences| are_purged(sequences, &shards)) {
                unless_gone(fs::rename(folder.join(name), new_spare_path(folder))).map_err(failed)?;
                files_in_use -= 1;
            }
        }
        if files_in_use == 0 {
            remove_spares(folder).map_err(failed)?;
        }
        Ok(())
    }
}

impl Bus {
    async fn held_pages(&self) -> Result<Vec<Held>> {
        let held = async |shard| {
            let state = self.call(self.stream(shard).await?.get_info()).await?.state;
            Ok(Held { first: state.first_sequence, last: state.last_sequence, is_empty: state.messages == 0 })
        };
        // A fetcher may use a new shard before this process has heard of it.
        try_join_all(shards_among(self.count_shards().await?, PAGES.name).map(held)).await
    }
}

/// A stream that has rolled back may never reach its sequence again, but it is empty at its job's end.
fn are_purged(sequences: &[u64], shards: &[Held]) -> bool {
    sequences.iter().zip(shards).all(|(sequence, held)| held.is_empty || held.first > *sequence)
}

fn is_unlocked(path: &Path) -> bool {
    File::open(path).is_ok_and(|file| file.try_lock().is_ok())
}

fn remove_spares(folder: &Path) -> io::Result<()> {
    list(folder)?.spares.into_iter().try_for_each(|name| unless_gone(fs::remove_file(folder.join(name))))
}

/// A writer or another cleaner may have been first.
fn unless_gone(result: io::Result<()>) -> io::Result<()> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        other => other,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_is_kept_while_any_shard_has_a_message_from_its_time() {
        let from = |first| Held { first, last: 100, is_empty: false };
        let empty = Held { first: 0, last: 0, is_empty: true };
        assert!(!are_purged(&[10, 20], &[from(11), from(20)]));
        assert!(are_purged(&[10, 20], &[from(11), from(21)]));
        assert!(are_purged(&[10, 20], &[from(11), empty]));
        assert!(are_purged(&[10], &[from(11), from(1)]), "a later shard has none of its references");
    }
}
