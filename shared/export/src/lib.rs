//! A job's rows and records in other formats, and checking that they are whole.
//!
//! Internal to Seine: this crate's API may change in any release.

mod cdxj;
mod columns;
mod expected_record;
mod filter;
mod format;
mod output;
mod package;
mod page_list;
mod parquet;
pub mod safe;
mod selected_rows;
mod sitemap;
mod surt;
mod text;
mod verify;
mod wacz;

use std::io::{BufWriter, Write};

use anyhow::Result;
use seine_archive::{Archive, BoxedWork};
use seine_model::job::JobStatus;

pub use crate::filter::{Filter, Selection};
pub use crate::format::Format;
use crate::output::ErrorKeepingWriter;
use crate::selected_rows::SelectedRows;
pub use crate::verify::{Flaw, Verification, verify};

const CHUNK_BYTES: usize = 64 << 10;

/// Gives the number of rows that went into it. After an error, what was written is only a part.
pub fn export<'a>(
    archive: &'a Archive,
    job: &'a JobStatus,
    format: Format,
    selection: &'a Selection,
    out: &'a mut (dyn Write + Send),
) -> BoxedWork<'a, Result<u64>> {
    Box::pin(async move {
        let selected = SelectedRows { archive, job, selection };
        let mut out = BufWriter::with_capacity(CHUNK_BYTES, ErrorKeepingWriter::new(out));
        let written = match format {
            Format::Jsonl => text::write_jsonl(&selected, &mut out).await,
            Format::Csv => text::write_csv(&selected, &mut out).await,
            Format::Parquet => parquet::write(&selected, &mut out).await,
            Format::Cdxj => cdxj::write(&selected, &mut out).await,
            Format::Wacz => wacz::write(&selected, &mut out).await,
            Format::Sitemap => sitemap::write(&selected, &mut out).await,
        };
        // It is flushed after an error too, so that a job which has lost rows still gives all the others. If the
        // flush fails, the writer keeps that error.
        out.flush().ok();
        let (writer, _unwritten) = out.into_parts();
        match writer.first_error {
            Some(error) => Err(anyhow::Error::from(error).context("cannot write the export")),
            None => written,
        }
    })
}
