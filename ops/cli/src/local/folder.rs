//! What `--dir` holds, and the lock that keeps a second crawl out of it.

use std::fs::{self, DirBuilder, File, TryLockError};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};

use super::servers::Addresses;
use crate::words::quoted;

/// The children of a crawl that was just killed need a moment to go.
const LOCK_PATIENCE: Duration = Duration::from_secs(2);

/// With less than this free, a write has failed or is about to.
const FULL_BELOW_BYTES: u64 = 1 << 20;

pub struct Folder {
    root: PathBuf,
}

pub(super) fn is_disk_full(path: &Path) -> bool {
    let Ok(disk) = rustix::fs::statvfs(path) else { return false };
    disk.f_bavail.saturating_mul(disk.f_frsize) < FULL_BELOW_BYTES && disk.f_blocks > 0
}

impl Folder {
    pub fn new(root: PathBuf) -> Self {
        Self { root }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn archive(&self) -> PathBuf {
        self.root.join("archive")
    }

    pub fn logs(&self) -> PathBuf {
        self.root.join("logs")
    }

    /// Only its owner may enter it: it holds the servers' secrets, and the jobs' headers.
    pub fn state(&self) -> PathBuf {
        self.root.join("state")
    }

    pub fn spool(&self) -> PathBuf {
        self.state().join("spool")
    }

    /// A server that has stopped at a full disk cannot say so.
    pub fn lack_of_room(&self) -> Option<String> {
        is_disk_full(&self.root).then(|| format!("room on the disk of {}, which is full", self.root.display()))
    }

    /// Every child is handed this file, so the folder stays locked until the last of them is gone.
    pub async fn lock(&self) -> Result<File> {
        let unwritable = || format!("cannot use the folder {}: choose another with --dir", self.root.display());
        fs::create_dir_all(self.logs()).with_context(unwritable)?;
        DirBuilder::new().recursive(true).mode(0o700).create(self.state()).with_context(unwritable)?;
        let file =
            File::options().read(true).append(true).create(true).open(self.lock_path()).with_context(unwritable)?;
        let started = Instant::now();
        loop {
            match file.try_lock() {
                Ok(()) => {
                    // The last crawl's ports may be anyone's by now.
                    fs::remove_file(self.addresses_path()).ok();
                    return Ok(file);
                }
                Err(TryLockError::Error(error)) => return Err(error).with_context(unwritable),
                Err(_) if started.elapsed() < LOCK_PATIENCE => tokio::time::sleep(Duration::from_millis(20)).await,
                Err(_) => {
                    let dir = quoted(&self.root.display().to_string());
                    bail!(
                        "{dir} is in use by another seine: watch it with `seine status --dir {dir}`, or choose another --dir"
                    );
                }
            }
        }
    }

    pub fn publish(&self, addresses: &Addresses) -> Result<()> {
        Ok(fs::write(self.addresses_path(), serde_json::to_vec(addresses)?)?)
    }

    pub fn addresses_if_in_use(&self) -> Option<Addresses> {
        let is_in_use = File::open(self.lock_path()).ok()?.try_lock_shared().is_err();
        if !is_in_use {
            return None;
        }
        serde_json::from_slice(&fs::read(self.addresses_path()).ok()?).ok()
    }

    fn lock_path(&self) -> PathBuf {
        self.state().join("lock")
    }

    fn addresses_path(&self) -> PathBuf {
        self.state().join("servers.json")
    }
}
