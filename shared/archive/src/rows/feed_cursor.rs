//! A place in the feed of a job's rows.

use std::fmt;
use std::str::FromStr;

/// It sorts after the name of any file, and stands for the rows that were not whole when their job ended.
pub(super) const END: &str = "end";

/// The files of a job are read in the order of their names, and a row comes at the line that makes it whole.
#[derive(Clone, Debug, PartialEq)]
pub struct FeedCursor {
    pub(super) stem: String,
    /// How many files had been read, this one included. If the archive has more up to this name, one came late.
    pub(super) files: usize,
    pub(super) line: usize,
}

impl fmt::Display for FeedCursor {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}.{}.{}", self.stem, self.files, self.line)
    }
}

impl FromStr for FeedCursor {
    type Err = String;

    fn from_str(written: &str) -> Result<Self, String> {
        let is_stem =
            |stem: &str| !stem.is_empty() && stem.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
        let read = || match written.trim().split('.').collect::<Vec<_>>()[..] {
            [stem, files, line] if is_stem(stem) => {
                Some(Self { stem: stem.to_owned(), files: files.parse().ok()?, line: line.parse().ok()? })
            }
            _ => None,
        };
        read().ok_or_else(|| "`cursor` must be the `cursor` of a row that was followed".to_owned())
    }
}
