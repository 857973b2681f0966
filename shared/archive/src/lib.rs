//! The archive: WARC segments, rows and manifests, in a folder or a bucket.
//!
//! Internal to Seine: this crate's API may change in any release.

mod blocks;
mod bucket;
mod folder;
mod manifest;
mod parked;
mod parts;
mod past;
mod paths;
mod records;
mod returns;
mod row_files;
mod rows;
mod segment;
mod sorter;
mod store;
mod warc;
mod warc_reader;

use anyhow::{Context, Result, ensure};
use seine_telemetry::Activity;
use serde::{Deserialize, Serialize};

pub use manifest::AddedSeeds;
pub use parts::PartsFile;
pub use past::{PreviousCaptureChunk, PreviousCaptureIndex};
pub use records::{RecordReader, page_in};
pub use returns::Returns;
pub use row_files::RowFile;
pub use segment::{FinishedFile, Segment};
pub use sorter::Sorter;
use store::Store;
pub use warc_reader::{RecordSummary, WarcReader};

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
}

#[derive(Clone)]
pub struct Archive {
    store: Store,
}

#[derive(Serialize, Deserialize)]
struct Marker {
    format: u32,
}

impl Archive {
    /// Opens an archive to read it. One that does not exist yet has no jobs.
    pub async fn open(settings: &ArchiveSettings, activity: Activity) -> Result<Self> {
        let archive = Self { store: Store::open(settings, activity).await? };
        archive.is_marked().await?;
        Ok(archive)
    }

    /// Opens an archive to write to it, and makes it if it is new.
    pub async fn create(settings: &ArchiveSettings, activity: Activity) -> Result<Self> {
        let archive = Self { store: Store::open(settings, activity).await? };
        archive.mark().await.map(|()| archive)
    }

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

    async fn is_marked(&self) -> Result<bool> {
        let Some(bytes) = self.store.get(paths::MARKER).await? else { return Ok(false) };
        let place = self.locate(paths::MARKER);
        let Marker { format } = serde_json::from_slice(&bytes).with_context(|| format!("{place} is damaged"))?;
        ensure!(format <= FORMAT, "{place} names format {format}, and this Seine reads {FORMAT}: upgrade Seine");
        Ok(true)
    }
}
