//! The text of a PDF. The reader can hang, panic or fill the memory on a site's file, so it runs in a child process.
//!
//! The child is this same program with a hidden first argument. It takes the file on its standard input, and writes a
//! line of JSON for each page as it goes, so that what it has read is kept if it is killed.
//!
//! Internal to Seine: this crate's API may change in any release.

mod child;
mod paragraphs;
mod parent;

use std::time::Duration;

use serde::{Deserialize, Serialize};

pub use crate::child::become_reader_if_asked;
pub use crate::parent::read;

/// The limits follow it, in seconds and in bytes.
const FLAG: &str = "--read-pdf";

#[derive(Clone, Copy)]
pub struct Limits {
    /// Time on a processor, so that a busy machine gives the same text as an idle one.
    pub cpu_time: Duration,
    pub memory_bytes: u64,
}

/// A line that the child writes.
#[derive(Serialize, Deserialize)]
enum Progress {
    Locked,
    /// With the cause.
    Damaged(String),
    Opened(Properties),
    /// `None` for a page that cannot be read.
    Page(Option<String>),
    Done,
}

#[derive(Default, Serialize, Deserialize)]
struct Properties {
    pages: usize,
    title: Option<String>,
    author: Option<String>,
    subject: Option<String>,
    created_on: Option<String>,
}
