//! The folder of an export, which appears only once it is whole.

use std::fs::{self, File, Permissions};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use seine_export::Files;
use tempfile::TempDir;

use crate::exit::Usage;

pub struct NewFolder {
    partial: TempDir,
    path: PathBuf,
    pub files: u64,
    /// The one that is being written.
    file: Option<File>,
}

impl NewFolder {
    pub fn begin(path: &Path) -> Result<Self> {
        // Files of an earlier export would pass for pages of this one.
        if path.exists() && !fs::read_dir(path).is_ok_and(|mut entries| entries.next().is_none()) {
            bail!(Usage(format!("{} is not an empty folder: name a new one with -o", path.display())));
        }
        let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
        let mut partial = tempfile::Builder::new();
        partial.prefix("seine-export-").suffix(".partial").permissions(Permissions::from_mode(0o777));
        Ok(Self { partial: partial.tempdir_in(path.parent().unwrap_or(&path))?, path, files: 0, file: None })
    }

    /// Gives the number of files.
    pub fn keep(self) -> Result<u64> {
        fs::rename(self.partial.path(), self.path)?;
        Ok(self.files)
    }
}

impl Files for NewFolder {
    fn create(&mut self, relative: &str) -> Result<&mut dyn Write> {
        let path = self.partial.path().join(relative);
        let file = fs::create_dir_all(path.parent().unwrap_or(&path)).and_then(|()| File::create_new(&path));
        self.files += 1;
        Ok(self.file.insert(file.with_context(|| format!("cannot write {}", self.path.join(relative).display()))?))
    }
}
