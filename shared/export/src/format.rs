//! The formats that a job can be exported in.

use std::fmt;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
pub enum Format {
    /// Rows as JSON Lines
    #[default]
    Jsonl,
    /// Rows for a spreadsheet
    Csv,
    /// Rows in typed columns
    Parquet,
    /// A sorted index of the WARC records
    Cdxj,
    /// The records, their index and a list of pages, in one file for replay
    Wacz,
    /// An XML sitemap of the pages that search engines may index
    Sitemap,
    /// A folder with a Markdown file for each page that has text. The API gives it as a ZIP file
    Markdown,
    /// The records in one WARC file
    Warc,
    /// A copy of the site that opens from the disk. The API gives it as a ZIP file
    Folder,
}

impl Format {
    /// Whether it has rows, and so can have a choice of columns.
    pub fn is_table(self) -> bool {
        matches!(self, Self::Jsonl | Self::Csv | Self::Parquet)
    }

    pub fn is_binary(self) -> bool {
        matches!(self, Self::Parquet | Self::Wacz | Self::Warc)
    }

    pub fn has_many_files(self) -> bool {
        matches!(self, Self::Markdown | Self::Folder)
    }

    pub fn media_type(self) -> &'static str {
        match self {
            Self::Jsonl => "application/x-ndjson",
            Self::Csv => "text/csv; charset=utf-8",
            Self::Parquet => "application/vnd.apache.parquet",
            Self::Cdxj => "text/x-cdxj; charset=utf-8",
            Self::Wacz => "application/wacz",
            Self::Sitemap => "application/xml",
            Self::Markdown | Self::Folder => "application/zip",
            Self::Warc => "application/gzip",
        }
    }

    pub fn extension(self) -> String {
        match self {
            Self::Sitemap => "xml".to_owned(),
            Self::Markdown | Self::Folder => "zip".to_owned(),
            Self::Warc => "warc.gz".to_owned(),
            _ => self.to_string(),
        }
    }
}

impl fmt::Display for Format {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(out)
    }
}
