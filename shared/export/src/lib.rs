//! A job's rows and records in other formats, and checking that they are whole.
//!
//! Internal to Seine: this crate's API may change in any release.

mod capture;
mod cdxj;
mod columns;
mod filter;
mod format;
mod package;
mod parquet;
pub mod safe;
mod source;
mod surt;
mod text;
mod verify;
mod wacz;

use std::io::{self, BufWriter, Write};

use anyhow::Result;
use seine_archive::Archive;
use seine_model::job::JobStatus;

pub use crate::filter::{Filter, Selection};
pub use crate::format::Format;
use crate::source::Source;
pub use crate::verify::{Flaw, Verification, verify};

const CHUNK_BYTES: usize = 64 << 10;

/// Gives the number of rows that went into it. After an error, what was written is only a part.
pub async fn export(
    archive: &Archive,
    job: &JobStatus,
    format: Format,
    selection: &Selection,
    out: impl Write + Send,
) -> Result<u64> {
    let source = Source { archive, job, selection };
    let mut out = BufWriter::with_capacity(CHUNK_BYTES, Watched { out, error: None });
    let written = match format {
        Format::Jsonl => text::write_jsonl(&source, &mut out).await,
        Format::Csv => text::write_csv(&source, &mut out).await,
        Format::Parquet => parquet::write(&source, &mut out).await,
        Format::Cdxj => cdxj::write(&source, &mut out).await,
        Format::Wacz => wacz::write(&source, &mut out).await,
    };
    // Also after an error, so that a job which has lost rows still gives all the others.
    out.flush().ok();
    match out.into_parts().0.error {
        Some(error) => Err(anyhow::Error::from(error).context("cannot write the export")),
        None => written,
    }
}

/// Keeps the output's error, which each format's crate would wrap in its own way.
struct Watched<W> {
    out: W,
    error: Option<io::Error>,
}

impl<W> Watched<W> {
    fn keep(&mut self, error: io::Error) -> io::Error {
        self.error.get_or_insert(error).kind().into()
    }
}

impl<W: Write> Write for Watched<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.out.write_all(bytes).map(|()| bytes.len()).map_err(|error| self.keep(error))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush().map_err(|error| self.keep(error))
    }
}
