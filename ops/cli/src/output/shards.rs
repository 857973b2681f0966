//! Rows in numbered files of about one size. `rows.csv.gz` gives `rows-00000.csv.gz` and so on.

use std::fs;
use std::io::BufWriter;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use seine_export::{Columns, Format, TableWriter};
use seine_model::row::Row;

use super::{FileName, Output};
use crate::exit::Usage;

pub struct Shards<'a> {
    path: &'a Path,
    format: Format,
    columns: &'a Columns,
    shard_bytes: u64,
    open: Option<(TableWriter, BufWriter<Output>)>,
    /// They are removed unless the whole export succeeds.
    written: Vec<PathBuf>,
}

impl<'a> Shards<'a> {
    pub fn begin(path: &'a Path, format: Format, columns: &'a Columns, shard_bytes: u64) -> Result<Self> {
        let mut shards = Self { path, format, columns, shard_bytes, open: None, written: Vec::new() };
        if path.is_dir() {
            bail!(Usage(format!("{0} is a folder: name the files too, as in -o {0}/rows.{format}", path.display())));
        }
        shards.open_next()?;
        Ok(shards)
    }

    pub fn add(&mut self, row: &Row) -> Result<()> {
        if self.open.as_ref().is_some_and(|(table, _)| table.bytes() >= self.shard_bytes) {
            self.close()?;
            self.open_next()?;
        }
        self.open.as_mut().map_or(Ok(()), |(table, output)| table.add(row, output))
    }

    /// Gives the files' paths.
    pub fn keep(mut self) -> Result<Vec<PathBuf>> {
        self.close()?;
        Ok(std::mem::take(&mut self.written))
    }

    fn next_path(&self) -> PathBuf {
        let name = self.path.file_name().unwrap_or_default().to_string_lossy();
        let extensions = if FileName::of(Some(self.path)).compression.is_some() { 2 } else { 1 };
        let stem_end = name.rmatch_indices('.').take(extensions).last().map_or(name.len(), |(at, _)| at);
        self.path.with_file_name(format!("{}-{:05}{}", &name[..stem_end], self.written.len(), &name[stem_end..]))
    }

    fn open_next(&mut self) -> Result<()> {
        let path = self.next_path();
        // If this export has fewer, the last shards of an earlier one would pass for its own.
        if path.exists() {
            bail!(Usage(format!("{} is there already: remove the old shards, or choose another name", path.display())));
        }
        let mut output = BufWriter::with_capacity(1 << 16, Output::open(Some(&path))?);
        self.open = Some((TableWriter::begin(self.format, self.columns, &mut output)?, output));
        Ok(())
    }

    fn close(&mut self) -> Result<()> {
        let Some((table, mut output)) = self.open.take() else { return Ok(()) };
        table.finish(&mut output)?;
        output.into_inner().map_err(std::io::Error::from)?.keep()?;
        self.written.push(self.next_path());
        Ok(())
    }
}

impl Drop for Shards<'_> {
    fn drop(&mut self) {
        for path in &self.written {
            fs::remove_file(path).ok();
        }
    }
}
