//! A folder of Markdown files, which appears only once it is whole.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use seine_export::MarkdownFile;
use seine_model::row::Row;
use tempfile::TempDir;

use crate::exit::Usage;

pub struct MarkdownFolder {
    partial: TempDir,
    path: PathBuf,
    files: u64,
}

impl MarkdownFolder {
    pub fn begin(path: &Path) -> Result<Self> {
        // Files of an earlier export would pass for pages of this one.
        if path.exists() && !fs::read_dir(path).is_ok_and(|mut entries| entries.next().is_none()) {
            bail!(Usage(format!("{} is not an empty folder: name a new one with -o", path.display())));
        }
        let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
        let mut partial = tempfile::Builder::new();
        partial.prefix("seine-export-").suffix(".partial").permissions(Permissions::from_mode(0o777));
        Ok(Self { partial: partial.tempdir_in(path.parent().unwrap_or(&path))?, path, files: 0 })
    }

    pub fn add(&mut self, row: &Row) -> Result<()> {
        let Some(file) = MarkdownFile::of(row)? else { return Ok(()) };
        let path = self.partial.path().join(file.path);
        fs::create_dir_all(path.parent().unwrap_or(&path))?;
        fs::write(path, file.content)?;
        self.files += 1;
        Ok(())
    }

    /// Gives the number of files.
    pub fn keep(self) -> Result<u64> {
        if self.files == 0 {
            bail!(
                "no row of this export has text: crawl with --extract markdown, or add it with `seine replay pages --extract markdown`"
            );
        }
        fs::rename(self.partial.path(), self.path)?;
        Ok(self.files)
    }
}
