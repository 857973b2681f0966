//! Sorting more than fits in memory: sorted runs in temporary files, and then one merge.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::io::{self, BufRead, BufReader, BufWriter, Seek, Write};
use std::marker::PhantomData;

use anyhow::Result;
use seine_model::failure::TransientError;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::SortedFile;

const RUN_BYTES: usize = 64 << 20;
/// What an item takes beyond its key and its value.
const ITEM_OVERHEAD_BYTES: usize = 80;

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Item {
    key: String,
    json: String,
}

/// Items in sorted order.
type Run = Box<dyn Iterator<Item = io::Result<Item>> + Send>;

pub struct Sorter<T> {
    run_bytes: usize,
    /// The items that are in no run yet.
    unsorted: Vec<Item>,
    unsorted_bytes: usize,
    runs: Vec<Run>,
    value: PhantomData<fn(T) -> T>,
}

impl<T> Default for Sorter<T> {
    fn default() -> Self {
        Self { run_bytes: RUN_BYTES, unsorted: Vec::new(), unsorted_bytes: 0, runs: Vec::new(), value: PhantomData }
    }
}

impl<T: Serialize + DeserializeOwned> Sorter<T> {
    /// The key must have no line break.
    pub fn push(&mut self, key: String, value: &T) -> Result<()> {
        let mut json = serde_json::to_string(value)?;
        json.shrink_to_fit();
        self.unsorted_bytes += key.capacity() + json.len() + ITEM_OVERHEAD_BYTES;
        self.unsorted.push(Item { key, json });
        if self.unsorted_bytes >= self.run_bytes {
            self.runs.push(write_run(&mut self.unsorted).map_err(no_room)?);
            self.unsorted_bytes = 0;
        }
        Ok(())
    }

    /// The keys and their values, sorted by the bytes of the keys.
    pub fn sorted(self) -> Result<impl Iterator<Item = Result<(String, T)>> + Send + use<T>> {
        let mut merge = Merge::new(self.runs, self.unsorted).map_err(unreadable)?;
        let mut next = move || {
            let Some(item) = merge.pop().map_err(unreadable)? else { return Ok(None) };
            Ok(Some((item.key, serde_json::from_str(&item.json)?)))
        };
        Ok(std::iter::from_fn(move || next().transpose()))
    }
}

impl<T> Sorter<T> {
    /// Keeps one value for each key.
    pub fn into_file(self) -> Result<SortedFile> {
        write_merged(self.runs, self.unsorted)
    }
}

fn write_merged(runs: Vec<Run>, unsorted: Vec<Item>) -> Result<SortedFile> {
    let mut merge = Merge::new(runs, unsorted).map_err(unreadable)?;
    let mut file = SortedFile::default();
    let mut last_key = None;
    while let Some(item) = merge.pop().map_err(unreadable)? {
        if last_key.as_ref() != Some(&item.key) {
            file.push(&item.key, &item.json).map_err(no_room)?;
            last_key = Some(item.key);
        }
    }
    Ok(file)
}

/// A full disk is transient, since an operator can make room while a stage waits.
pub(crate) fn no_room(error: io::Error) -> anyhow::Error {
    TransientError::mark(error).context("cannot write a temporary file: set TMPDIR to a larger disk")
}

/// A disk that fails is transient too, like one under the archive.
pub(crate) fn unreadable(error: impl Into<anyhow::Error>) -> anyhow::Error {
    TransientError::mark(error).context("cannot read a temporary file")
}

/// Sorts the items and moves them to a temporary file, with two lines for each.
fn write_run(items: &mut Vec<Item>) -> io::Result<Run> {
    items.sort_unstable();
    let mut file = BufWriter::new(tempfile::tempfile()?);
    for item in items.drain(..) {
        writeln!(file, "{}\n{}", item.key, item.json)?;
    }
    let mut file = file.into_inner()?;
    file.rewind()?;
    let mut lines = BufReader::new(file).lines();
    Ok(Box::new(std::iter::from_fn(move || {
        let key = lines.next()?;
        let json = lines.next()?;
        Some(key.and_then(|key| Ok(Item { key, json: json? })))
    })))
}

struct Merge {
    runs: Vec<Run>,
    /// The next item of each run, with the number of that run.
    heads: BinaryHeap<Reverse<(Item, usize)>>,
}

impl Merge {
    fn new(mut runs: Vec<Run>, mut in_memory: Vec<Item>) -> io::Result<Self> {
        in_memory.sort_unstable();
        runs.push(Box::new(in_memory.into_iter().map(Ok)));
        let mut merge = Self { runs, heads: BinaryHeap::new() };
        for run in 0..merge.runs.len() {
            merge.advance(run)?;
        }
        Ok(merge)
    }

    fn pop(&mut self) -> io::Result<Option<Item>> {
        let Some(Reverse((least, run))) = self.heads.pop() else { return Ok(None) };
        self.advance(run)?;
        Ok(Some(least))
    }

    fn advance(&mut self, run: usize) -> io::Result<()> {
        if let Some(item) = self.runs[run].next() {
            self.heads.push(Reverse((item?, run)));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn runs_on_disk_give_what_memory_would() {
        let mut expected: Vec<(String, String)> =
            (0..500).map(|n| (format!("{}", n * 7919 % 101), format!("a\n{n:03}"))).collect();
        let mut sorter = Sorter { run_bytes: 4000, ..Sorter::default() };
        for (key, value) in &expected {
            sorter.push(key.clone(), value).unwrap();
        }
        assert!(sorter.runs.len() > 5);
        expected.sort();
        assert_eq!(sorter.sorted().unwrap().collect::<Result<Vec<_>>>().unwrap(), expected);
    }
}
