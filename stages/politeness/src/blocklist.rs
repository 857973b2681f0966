//! The blocklist file, read again whenever it changes.

use std::path::PathBuf;
use std::time::{Duration, Instant, SystemTime};

use anyhow::Result;
use seine_rules::blocklist::Blocklist;

use crate::PolitenessSettings;

const LOOK_EVERY: Duration = Duration::from_secs(1);

pub struct WatchedBlocklist<'a> {
    settings: &'a PolitenessSettings,
    list: Blocklist,
    stamp: Option<(SystemTime, u64)>,
    looked_at: Instant,
}

impl<'a> WatchedBlocklist<'a> {
    pub fn open(settings: &'a PolitenessSettings) -> Result<Self> {
        let stamp = stamp(&settings.blocklist);
        Ok(Self { settings, list: settings.read_blocklist()?, stamp, looked_at: Instant::now() })
    }

    pub fn current(&mut self) -> &Blocklist {
        if self.looked_at.elapsed() >= LOOK_EVERY {
            self.looked_at = Instant::now();
            let stamp = stamp(&self.settings.blocklist);
            if std::mem::replace(&mut self.stamp, stamp) != stamp {
                match self.settings.read_blocklist() {
                    Ok(list) => self.list = list,
                    Err(error) => tracing::warn!("keeping the blocklist as it was: {error:#}"),
                }
            }
        }
        &self.list
    }
}

fn stamp(path: &Option<PathBuf>) -> Option<(SystemTime, u64)> {
    let file = std::fs::metadata(path.as_ref()?).ok()?;
    Some((file.modified().ok()?, file.len()))
}
