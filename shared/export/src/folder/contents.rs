//! What a file of a copy holds: its response's body, decoded, and with its links changed if it has any.

use std::io::{self, Write};

use anyhow::{Context, Result, ensure};
use flate2::write::MultiGzDecoder;
use seine_archive::{Archive, PageUse, RecordDecoder, RecordReader};
use seine_content::body::{GZIP_HEADER, content_of, digest};
use seine_content::relink::{Syntax, relink};
use seine_model::job::JobId;
use seine_model::message::Page;
use seine_model::url::Url;

use super::layout::PathsFrom;
use crate::expected_record::ExpectedRecord;
use crate::output::ErrorKeepingWriter;

/// A longer body is copied piece by piece, and keeps its links.
const MAX_RELINKED_BYTES: usize = 64 << 20;
/// Such a body is cut where it has grown by this factor, so that a site cannot fill the disk with a small file.
const MAX_INFLATION: u64 = 100;
const COMPRESSED_EXTENSIONS: [&str; 3] = ["gz", "tgz", "svgz"];

/// How much of what its record holds a file has got.
#[derive(PartialEq)]
pub(super) enum Written {
    All,
    Start,
}

pub(super) struct Contents<'a> {
    archive: &'a Archive,
    records: RecordReader<'a>,
    job: &'a JobId,
}

impl<'a> Contents<'a> {
    pub(super) fn new(archive: &'a Archive, job: &'a JobId) -> Self {
        Self { archive, records: archive.record_reader(), job }
    }

    pub(super) async fn write(
        &mut self,
        record: &ExpectedRecord,
        mut paths: PathsFrom<'_>,
        out: &mut dyn Write,
    ) -> Result<Written> {
        let extension = paths.file.rsplit('.').next().unwrap_or_default().to_ascii_lowercase();
        let syntax = syntax_of(&extension);
        let mut page = self.records.page(self.job, &record.location, PageUse::Reading).await?;
        if syntax.is_some() {
            page = self.archive.with_large_body(page, MAX_RELINKED_BYTES).await?;
        }
        // Many servers name the compression of a `.tar.gz` as its coding, and it must keep that.
        let is_gzip = |bytes: &[u8]| bytes.starts_with(&GZIP_HEADER[..2]);
        let keeps_coding = COMPRESSED_EXTENSIONS.contains(&&*extension)
            && is_gzip(&page.body.data)
            && !content_of(&page, 2).is_ok_and(|start| is_gzip(&start));

        if page.whole_body.is_none()
            && !keeps_coding
            && let Ok(content) = content_of(&page, MAX_RELINKED_BYTES + 1)
            && content.len() <= MAX_RELINKED_BYTES
        {
            ensure!(digest(&page.body.data) == record.digest, record.describe_damage(self.archive));
            match syntax {
                Some(syntax) => {
                    let url = Url::parse(&page.url)?;
                    out.write_all(&relink(&content, syntax, record.content_type.as_deref(), &url, &mut paths))?;
                }
                None => out.write_all(&content)?,
            }
            return Ok(Written::All);
        }

        let mut out = ErrorKeepingWriter::new(out);
        let copied = if !keeps_coding && has_gzip_coding(&page) && is_gzip(&page.body.data) {
            let room = (page.facts.bytes * MAX_INFLATION).max(MAX_RELINKED_BYTES as u64);
            let mut inflater =
                Inflater { gzip: MultiGzDecoder::new(Limited { out: &mut out, room }), has_failed: false };
            self.copy(record, &mut inflater).await.map(|()| inflater.finish())
        } else {
            self.copy(record, &mut out).await.map(|()| true)
        };
        out.first_error.map_or(Ok(()), Err)?;
        // A response that was cut has been counted by its row.
        Ok(if copied? || page.facts.truncated.is_some() { Written::All } else { Written::Start })
    }

    async fn copy(&mut self, record: &ExpectedRecord, out: &mut dyn Write) -> Result<()> {
        let mut decoder = RecordDecoder::new(out);
        let mut decode = |bytes: &[u8]| {
            decoder.add(bytes);
            Ok(())
        };
        self.records.read(&record.location.file, record.range(), &mut decode).await?;
        decoder.finish().and_then(|found| record.check(found)).with_context(|| record.describe_damage(self.archive))
    }
}

/// On a disk, the extension decides how a browser reads a file.
fn syntax_of(extension: &str) -> Option<Syntax> {
    match extension {
        "html" | "htm" => Some(Syntax::Html),
        "xhtml" | "svg" => Some(Syntax::Xml),
        "css" => Some(Syntax::Css),
        "js" | "mjs" => Some(Syntax::Script),
        _ => None,
    }
}

fn has_gzip_coding(page: &Page) -> bool {
    page.header_texts("content-encoding").any(|coding| coding.to_ascii_lowercase().contains("gzip"))
}

/// A body that is cut or damaged gives what can be read of it, since the site has sent it so.
struct Inflater<W: Write> {
    gzip: MultiGzDecoder<W>,
    has_failed: bool,
}

impl<W: Write> Inflater<W> {
    /// Says whether all was read.
    fn finish(mut self) -> bool {
        self.gzip.try_finish().is_ok() && !self.has_failed
    }
}

impl<W: Write> Write for Inflater<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.has_failed = self.has_failed || self.gzip.write_all(bytes).is_err();
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Fails once its room is used up.
struct Limited<W> {
    out: W,
    room: u64,
}

impl<W: Write> Write for Limited<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.room = self.room.checked_sub(bytes.len() as u64).ok_or(io::ErrorKind::FileTooLarge)?;
        self.out.write_all(bytes)?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}
