//! The archive: WARC segments, rows and manifests, in a folder or a bucket.
//!
//! Internal to Seine: this crate's API may change in any release.

mod audits;
mod error;
mod kept_responses;
mod manifest;
mod offloaded_bodies;
mod page_views;
mod paths;
mod recrawl;
mod rows;
mod screenshots;
mod seeds;
mod sorted_file;
mod sorter;
mod spill_blocks;
mod store;
mod upload;
mod warc;

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use seine_telemetry::Activity;
use serde::{Deserialize, Serialize};

// An async function is compiled again in every crate that polls it, and with it all that it awaits. This attribute boxes
// its future, so that it is compiled once, here.
use async_recursion::async_recursion as boxed;

pub use crate::error::MissingOrDamaged;
pub use crate::recrawl::{PreviousCaptureChunk, PreviousCaptureIndex};
pub use crate::rows::{DamagedFiles, FeedCursor, MergeCounts, PartsFile, RowFeed, RowFile, RowParts};
pub use crate::seeds::AddedSeeds;
pub use crate::sorted_file::{SortedFile, SortedPage};
pub use crate::sorter::Sorter;
use crate::store::Store;
pub use crate::upload::FinishedFile;
pub use crate::warc::{
    PageUse, Piece, Provenance, RecordDecoder, RecordReader, RecordSummary, ResponseHead, Segment, SegmentEnds,
    SegmentUpload, StreamedSegment, WarcReader,
};

/// Work on the archive that takes much CPU, and so runs on a thread that may be held up.
///
/// An `async fn` or a generic function is compiled again in each crate that uses it, at that crate's level of
/// optimisation. A plain function that returns this is compiled once, where it is written.
pub type BoxedWork<'a, T> = futures_util::future::LocalBoxFuture<'a, T>;

/// The version of the archive's layout and of the files in it.
const FORMAT: u32 = 1;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ArchiveSettings {
    /// A folder, or `s3://bucket/prefix`.
    pub url: Option<String>,
    pub endpoint: Option<String>,
    pub region: Option<String>,
    pub path_style: Option<bool>,
    pub create_bucket: bool,
    pub access_key_id: Option<String>,
    pub secret_access_key: Option<String>,
    pub session_token: Option<String>,
    pub checksums: Option<bool>,
}

#[derive(Clone)]
pub struct Archive {
    store: Store,
}

/// The file that marks a folder or a prefix as an archive.
#[derive(Serialize, Deserialize)]
struct Marker {
    format: u32,
}

impl Archive {
    /// Opens an archive to read it. One that does not exist yet has no jobs.
    #[boxed]
    pub async fn open(settings: &ArchiveSettings, activity: Activity) -> Result<Self> {
        let archive = Self { store: Store::open(settings, activity).await? };
        archive.is_marked().await?;
        Ok(archive)
    }

    /// Opens an archive to write to it, and makes it if it is new.
    #[boxed]
    pub async fn create(settings: &ArchiveSettings, activity: Activity) -> Result<Self> {
        let archive = Self { store: Store::open(settings, activity).await? };
        archive.mark().await?;
        Ok(archive)
    }

    /// Sets how long a read from a bucket is tried again while it gets no further.
    pub fn set_read_patience(&mut self, patience: Duration) {
        self.store.set_read_patience(patience);
    }

    /// Writes the marker file, unless it is there.
    #[boxed]
    pub async fn mark(&self) -> Result<()> {
        if !self.is_marked().await? {
            self.store.put(paths::MARKER, serde_json::to_vec(&Marker { format: FORMAT })?.into()).await?;
        }
        Ok(())
    }

    /// Where a path of this archive is, for people.
    pub fn locate(&self, path: &str) -> String {
        self.store.locate(path)
    }

    /// Fails if the archive has a format that this release cannot read.
    async fn is_marked(&self) -> Result<bool> {
        let Some(bytes) = self.store.get(paths::MARKER).await? else { return Ok(false) };
        let location = self.locate(paths::MARKER);
        let Marker { format } = serde_json::from_slice(&bytes).with_context(|| format!("{location} is damaged"))?;
        ensure!(format <= FORMAT, "{location} names format {format}, and this Seine reads {FORMAT}: upgrade Seine");
        Ok(true)
    }
}
