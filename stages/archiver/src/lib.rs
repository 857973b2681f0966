//! The archiver stage: packs pages into WARC segments and row parts into files, and acknowledges each
//! message only once its file is stored.
//!
//! Internal to Seine: this crate's API may change in any release.

mod file_builder;
mod open_files;
mod packer;
mod settings;

use anyhow::Result;
use seine_archive::{PartsFile, Segment};
use seine_model::topology::{DOMS, PAGES, RECORDS};
use seine_runtime::{Context, StageFuture};

use crate::open_files::Limits;
use crate::packer::Meters;

pub use crate::settings::ArchiverSettings;

/// Files of row parts stay small, since a reader holds several at once.
const MAX_PARTS_BYTES: u64 = 16 << 20;

pub fn run(context: &Context, settings: ArchiverSettings) -> StageFuture<'_> {
    Box::pin(async move { work(context, &settings).await })
}

async fn work(context: &Context, settings: &ArchiverSettings) -> Result<()> {
    let archive = context.archive().await?;
    let nats = &context.settings.nats;
    let file_bytes = settings.segment_size.as_u64();
    let age = settings.segment_age.duration();
    // What is not acknowledged cannot leave its stream, so a replica holds at most a quarter of it.
    let pages = Limits { file_bytes, total_bytes: nats.pages_size.as_u64() / 4, age };
    let records =
        Limits { file_bytes: file_bytes.min(MAX_PARTS_BYTES), total_bytes: nats.stream_size.as_u64() / 4, age };
    let doms = Limits { file_bytes, ..records };
    let meters = Meters {
        bytes: context.metrics.single("seine_archived_bytes", "Bytes stored in the archive"),
        files: context.metrics.single("seine_archived_files", "Segments and files of row parts stored"),
    };
    tokio::try_join!(
        packer::run::<Segment>(context, &archive, &meters, &PAGES, pages),
        packer::run::<PartsFile>(context, &archive, &meters, &RECORDS, records),
        packer::run::<Segment>(context, &archive, &meters, &DOMS, doms),
    )?;
    Ok(())
}
