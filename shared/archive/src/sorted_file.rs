//! Sorted values in a temporary file, from which a page can be read without reading what comes before it.

use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::FileExt;

use anyhow::Result;

use crate::sorter::unreadable;

const BLOCK_BYTES: usize = 256 << 10;

/// Each value takes two lines: its key, and its JSON.
#[derive(Default)]
pub struct SortedFile {
    file: Option<File>,
    blocks: Vec<Block>,
    /// The lines after the last block. A small result has no others, and so needs no disk.
    tail: String,
}

struct Block {
    last_key: String,
    offset: u64,
    length: usize,
}

#[derive(Default)]
pub struct SortedPage {
    /// Each is JSON.
    pub values: Vec<String>,
    /// The last value's key, if more values follow.
    pub continues_after: Option<String>,
}

impl SortedFile {
    /// Keys must come in order.
    pub(crate) fn push(&mut self, key: &str, json: &str) -> io::Result<()> {
        self.tail.extend([key, "\n", json, "\n"]);
        if self.tail.len() < BLOCK_BYTES {
            return Ok(());
        }
        let file = match &mut self.file {
            Some(file) => file,
            None => self.file.insert(tempfile::tempfile()?),
        };
        file.write_all(self.tail.as_bytes())?;
        let offset = self.blocks.last().map_or(0, |block| block.offset + block.length as u64);
        self.blocks.push(Block { last_key: key.to_owned(), offset, length: self.tail.len() });
        self.tail.clear();
        Ok(())
    }

    /// The first `limit` values whose keys come after `after`.
    pub fn page(&self, after: &[u8], limit: usize) -> Result<SortedPage> {
        let first = self.blocks.partition_point(|block| block.last_key.as_bytes() <= after);
        let mut page = SortedPage::default();
        let mut last_key = String::new();
        for number in first..=self.blocks.len() {
            let text = self.read_block(number).map_err(unreadable)?;
            let mut lines = text.split('\n');
            while let (Some(key), Some(json)) = (lines.next(), lines.next()) {
                if key.as_bytes() <= after {
                    continue;
                }
                if page.values.len() == limit {
                    page.continues_after = Some(last_key);
                    return Ok(page);
                }
                page.values.push(json.to_owned());
                key.clone_into(&mut last_key);
            }
        }
        Ok(page)
    }

    /// The number after the last block's stands for the tail.
    fn read_block(&self, number: usize) -> Result<String> {
        let (Some(file), Some(block)) = (&self.file, self.blocks.get(number)) else { return Ok(self.tail.clone()) };
        let mut bytes = vec![0; block.length];
        file.read_exact_at(&mut bytes, block.offset)?;
        Ok(String::from_utf8(bytes)?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Sorter;

    #[test]
    fn pages_of_any_size_give_each_value_once() {
        let value = |n: usize| "x".repeat(n * BLOCK_BYTES / 60);
        let mut sorter = Sorter::default();
        for n in (0..30).rev().chain(0..30) {
            sorter.push(format!("{n:02}"), &value(n)).unwrap();
        }
        let file = sorter.into_file().unwrap();
        assert!(file.blocks.len() > 3);
        let expected: Vec<String> = (0..30).map(|n| format!("\"{}\"", value(n))).collect();
        for limit in [1, 7, 30, 31] {
            let mut values = Vec::new();
            let mut after = Some(String::new());
            while let Some(key) = after {
                let page = file.page(key.as_bytes(), limit).unwrap();
                assert!(!page.values.is_empty());
                values.extend(page.values);
                after = page.continues_after;
            }
            assert!(values == expected, "{limit}");
        }
    }
}
