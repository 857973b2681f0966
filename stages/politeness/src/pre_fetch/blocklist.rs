//! The blocklist file, read again whenever it changes.

use std::path::Path;
use std::time::{Duration, Instant, SystemTime};

use anyhow::Result;
use seine_rules::blocklist::Blocklist;

use crate::PolitenessSettings;

const CHECK_EVERY: Duration = Duration::from_secs(1);

pub struct WatchedBlocklist<'a> {
    settings: &'a PolitenessSettings,
    list: Blocklist,
    /// `None` if no file is set, or if it is missing.
    version: Option<FileVersion>,
    checked_at: Instant,
}

#[derive(PartialEq)]
struct FileVersion {
    modified: SystemTime,
    bytes: u64,
}

impl<'a> WatchedBlocklist<'a> {
    pub fn open(settings: &'a PolitenessSettings) -> Result<Self> {
        // The version is taken first, so that a change during the reading is noticed at the next check.
        let version = settings.blocklist.as_deref().and_then(FileVersion::of);
        Ok(Self { settings, list: settings.read_blocklist()?, version, checked_at: Instant::now() })
    }

    pub fn list(&self) -> &Blocklist {
        &self.list
    }

    pub fn reload_if_changed(&mut self) {
        let Some(path) = &self.settings.blocklist else { return };
        if self.checked_at.elapsed() < CHECK_EVERY {
            return;
        }
        self.checked_at = Instant::now();
        let version = FileVersion::of(path);
        if version == self.version {
            return;
        }
        self.version = version;
        match self.settings.read_blocklist() {
            Ok(list) => self.list = list,
            // A mistake in the file must not unblock the domains that it had.
            Err(error) => tracing::warn!(path = %path.display(), "keeping the blocklist as it was: {error:#}"),
        }
    }
}

impl FileVersion {
    fn of(path: &Path) -> Option<Self> {
        let file = std::fs::metadata(path).ok()?;
        Some(Self { modified: file.modified().ok()?, bytes: file.len() })
    }
}
