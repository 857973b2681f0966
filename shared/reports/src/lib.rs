//! Answers about a job, from its archive: reports, and what became of one URL.
//!
//! Internal to Seine: this crate's API may change in any release.

mod crawl;
mod error;
mod find;
mod fingerprints;
mod graph;
mod groups;
mod redirect_paths;
mod references;
mod render;
mod report;
mod requests;
mod table;
pub mod why;
pub mod words;

pub use crawl::Crawl;
pub use error::{Error, Result};
pub use find::find_archived;
pub use graph::Via;
pub use render::Format;
pub use report::{AUDIT_SCORES, CompareBy, Comparison, GOOD_SCORE, Name};
pub use table::{Cursor, PagedTable, ReportPage, Table};

/// The header in which the API says, as `true` or `false`, whether a whole report has findings.
pub const FINDINGS_HEADER: &str = "seine-has-findings";
