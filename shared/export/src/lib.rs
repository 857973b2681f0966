//! A job's rows and records in other formats, and checking that they are whole.
//!
//! Internal to Seine: this crate's API may change in any release.

mod abortable;
mod cdxj;
mod columns;
pub mod copies;
mod expected_record;
mod files;
mod filter;
mod folder;
mod follow;
mod format;
mod gaps;
mod markdown_files;
mod output;
mod package;
mod page_list;
mod parquet;
pub mod safe;
mod selected_rows;
mod sitemap;
mod surt;
mod table_writer;
mod verify;
mod wacz;
mod warc;

use std::io::{BufWriter, Write};

use anyhow::Result;
use seine_archive::{Archive, BoxedWork};
use seine_model::job::JobStatus;
use seine_model::row::Row;

pub use crate::columns::Columns;
pub use crate::copies::Likeness;
pub use crate::files::{Files, unzip};
pub use crate::filter::{Filter, Selection};
pub use crate::follow::{Follow, Outlet, check_following};
pub use crate::format::Format;
pub use crate::gaps::{Gaps, NothingToExport, SomeUrls};
pub use crate::markdown_files::MarkdownFile;
use crate::output::ErrorKeepingWriter;
use crate::selected_rows::SelectedRows;
pub use crate::table_writer::TableWriter;
pub use crate::verify::{Flaw, Verification, verify};

const CHUNK_BYTES: usize = 64 << 10;

pub struct Exported {
    pub rows: u64,
    pub gaps: Gaps,
}

/// Hands over the rows that an export would have.
pub fn read_rows<'a>(
    archive: &'a Archive,
    jobs: &'a [JobStatus],
    selection: &'a Selection,
    each: &'a mut dyn FnMut(Row) -> Result<()>,
) -> BoxedWork<'a, Result<Exported>> {
    Box::pin(async move {
        let selected = SelectedRows::of(archive, jobs, selection).await?;
        Ok(Exported { rows: selected.read(each).await?, gaps: selected.gaps.take() })
    })
}

/// Writes a copy that opens from the disk.
pub fn export_folder<'a>(
    archive: &'a Archive,
    jobs: &'a [JobStatus],
    selection: &'a Selection,
    files: &'a mut dyn Files,
) -> BoxedWork<'a, Result<Exported>> {
    Box::pin(async move {
        let selected = SelectedRows::of(archive, jobs, selection).await?;
        Ok(Exported { rows: folder::write(&selected, files).await?, gaps: selected.gaps.take() })
    })
}

/// Several jobs are merged, and a URL gets the row of the newest. After an error, what was written is only a part.
pub fn export<'a>(
    archive: &'a Archive,
    jobs: &'a [JobStatus],
    format: Format,
    selection: &'a Selection,
    columns: &'a Columns,
    out: &'a mut (dyn Write + Send),
) -> BoxedWork<'a, Result<Exported>> {
    Box::pin(async move {
        let selected = SelectedRows::of(archive, jobs, selection).await?;
        let mut out = BufWriter::with_capacity(CHUNK_BYTES, ErrorKeepingWriter::new(out));
        let written = match format {
            Format::Jsonl | Format::Csv | Format::Parquet => write_table(&selected, format, columns, &mut out).await,
            Format::Markdown => markdown_files::write_zip(&selected, &mut out).await,
            Format::Cdxj => cdxj::write(&selected, &mut out).await,
            Format::Wacz => wacz::write(&selected, &mut out).await,
            Format::Warc => warc::write(&selected, &mut out).await,
            Format::Folder => folder::write_zip(&selected, &mut out).await,
            Format::Sitemap => sitemap::write(&selected, &mut out).await,
        };
        // It is flushed after an error too, so that a job which has lost rows still gives all the others. If the
        // flush fails, the writer keeps that error.
        out.flush().ok();
        let (writer, _unwritten) = out.into_parts();
        match writer.first_error {
            Some(error) => Err(anyhow::Error::from(error).context("cannot write the export")),
            None => Ok(Exported { rows: written?, gaps: selected.gaps.take() }),
        }
    })
}

async fn write_table(
    selected: &SelectedRows<'_>,
    format: Format,
    columns: &Columns,
    out: &mut dyn Write,
) -> Result<u64> {
    let mut table = TableWriter::begin(format, columns, out)?;
    let rows = selected.read(&mut |row| table.add(&row, out)).await?;
    table.finish(out)?;
    Ok(rows)
}
