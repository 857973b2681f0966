//! Taking one of our own records apart while its bytes pass by, so that it need not fit in memory.
//!
//! `tests/fuzz` includes this file by its path, so it must use nothing of this crate but `reader`.

use std::io::{self, ErrorKind, Write};

use anyhow::{Context, Result, anyhow, ensure};
use flate2::write::GzDecoder;
use seine_content::body::Digester;

use super::reader::{Head, MAX_HEAD_BYTES};

const RECORD_END: &[u8] = b"\r\n\r\n";

/// What a record says of itself, and what it holds.
pub struct RecordSummary {
    pub kind: String,
    pub url: String,
    pub declared_digest: String,
    /// Computed from what follows the HTTP head.
    pub digest: String,
}

/// Takes the record's gzip member, and writes its payload to `W`.
pub struct RecordDecoder<W: Write> {
    gzip: GzDecoder<Splitter<W>>,
    first_error: Option<io::Error>,
}

struct Splitter<W> {
    out: W,
    /// The record's start, until that is sure to hold its heads.
    start: Vec<u8>,
    block: Option<Block>,
    /// What has come after the block.
    end: Vec<u8>,
}

struct Block {
    head: Head,
    missing_bytes: u64,
    payload_digest: Digester,
    /// Only if the head declares one.
    block_digest: Option<Digester>,
}

impl<W: Write> RecordDecoder<W> {
    pub fn new(out: W) -> Self {
        let splitter = Splitter { out, start: Vec::new(), block: None, end: Vec::new() };
        Self { gzip: GzDecoder::new(splitter), first_error: None }
    }

    /// Any error waits for `finish`.
    pub fn add(&mut self, bytes: &[u8]) {
        if self.first_error.is_none() {
            self.first_error = self.gzip.write_all(bytes).err();
        }
    }

    pub fn finish(self) -> Result<RecordSummary> {
        match self.first_error {
            // The decoder takes nothing after its member's end.
            Some(error) if error.kind() == ErrorKind::WriteZero => {
                return Err(anyhow!("more than one record is there"));
            }
            Some(error) => return Err(error.into()),
            None => {}
        }
        let mut splitter = self.gzip.finish()?;
        if splitter.block.is_none() {
            splitter.read_heads()?;
        }
        let Block { head, payload_digest, block_digest, .. } = splitter.block.context("no record is there")?;
        ensure!(splitter.end == RECORD_END, "the record does not have the length that it declares");
        let block_digest = block_digest.map(Digester::finish);
        ensure!(block_digest.as_deref() == head.text("warc-block-digest"), "the record does not have its block digest");
        let text = |name| head.text(name).unwrap_or_default().to_owned();
        Ok(RecordSummary {
            kind: text("warc-type"),
            url: text("warc-target-uri"),
            declared_digest: text("warc-payload-digest"),
            digest: payload_digest.finish(),
        })
    }
}

impl<W: Write> Splitter<W> {
    fn read_heads(&mut self) -> io::Result<()> {
        let start = std::mem::take(&mut self.start);
        let mut rest = &start[..];
        let head = Head::read(&mut rest)?.filter(|head| head.first_line.starts_with("WARC/"));
        let head = head.ok_or_else(|| io::Error::other("it does not start with `WARC/`"))?;
        let length = head.text("content-length").and_then(|text| text.parse::<u64>().ok());
        let length = length.ok_or_else(|| io::Error::other("it has no Content-Length"))?;

        let block = &rest[..length.min(rest.len() as u64) as usize];
        let mut after_http_head = block;
        if head.text("content-type").is_some_and(|name| name.starts_with("application/http")) {
            Head::read(&mut after_http_head)?;
        }
        let (http_head, rest) = rest.split_at(block.len() - after_http_head.len());
        let mut block_digest = head.text("warc-block-digest").map(|_| Digester::default());
        if let Some(digester) = &mut block_digest {
            digester.add(http_head);
        }
        let missing_bytes = length - http_head.len() as u64;
        self.block = Some(Block { head, missing_bytes, payload_digest: Digester::default(), block_digest });
        self.write_all(rest)
    }
}

impl<W: Write> Write for Splitter<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let Some(block) = &mut self.block else {
            self.start.extend_from_slice(bytes);
            if self.start.len() as u64 >= 2 * MAX_HEAD_BYTES {
                self.read_heads()?;
            }
            return Ok(bytes.len());
        };
        let (payload, end) = bytes.split_at(block.missing_bytes.min(bytes.len() as u64) as usize);
        block.missing_bytes -= payload.len() as u64;
        block.payload_digest.add(payload);
        if let Some(digester) = &mut block.block_digest {
            digester.add(payload);
        }
        self.out.write_all(payload)?;
        self.end.extend_from_slice(end);
        if self.end.len() > RECORD_END.len() {
            return Err(io::Error::other("the record is longer than it declares"));
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
