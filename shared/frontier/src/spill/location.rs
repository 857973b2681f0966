//! Where a spill block lies among its job's files of blocks.

use std::fmt;

#[derive(Clone, Debug)]
pub struct BlockLocation {
    pub file: String,
    pub offset: u64,
    pub length: u64,
    pub urls: usize,
}

/// This is the stored form. It is short, since Redis keeps one for every block.
impl fmt::Display for BlockLocation {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{} {} {} {}", self.file, self.offset, self.length, self.urls)
    }
}

impl BlockLocation {
    pub(super) fn parse(text: &str) -> Option<Self> {
        let words: Vec<&str> = text.split(' ').collect();
        let [file, offset, length, urls] = words[..] else { return None };
        Some(Self {
            file: file.to_owned(),
            offset: offset.parse().ok()?,
            length: length.parse().ok()?,
            urls: urls.parse().ok()?,
        })
    }
}
