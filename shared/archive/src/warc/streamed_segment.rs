//! A segment with one large response, which is stored piece by piece while it arrives.
//!
//! A record's head has the length and the digests of its body, and so can only be written last. The file leaves room for
//! it at its start, and padding in the gzip header of the `warcinfo` takes up whatever the head does not.

use anyhow::{Context, Result};
use bytes::Bytes;
use seine_content::body::{self, Digester};
use seine_model::job::JobId;
use seine_model::message::{Body, Page};
use seine_model::row::{Part, WarcIndexEntry, WarcLocation};

use super::gzip_member::{GzipMember, padded};
use super::warcinfo::Provenance;
use super::writer::{RecordWriter, ResponseHead};
use crate::store::Upload;
use crate::upload::Object;
use crate::{Archive, PartsFile, boxed, paths};

/// Room for the WARC head without its URL, and for the framing of both heads.
const HEAD_ROOM_BYTES: usize = 1536;

/// Turns a body into the bytes of its segment. It does no I/O.
pub struct StreamedSegment {
    path: String,
    index: PartsFile,
    writer: RecordWriter,
    warcinfo: Vec<u8>,
    http_head: Vec<u8>,
    body_offset: usize,
    next_offset: u64,
    blocks: GzipMember,
    payload_length: u64,
    payload_digest: Digester,
    block_digest: Option<Digester>,
    /// Most large files are compressed already, so packing stops at the first piece that does not shrink.
    may_shrink: bool,
}

/// Bytes of a segment, and where in it they go.
pub struct Piece {
    offset: u64,
    bytes: Bytes,
}

/// What is left to store once the body has ended.
pub struct SegmentEnds {
    pub record: WarcLocation,
    start: Piece,
    end: Piece,
    index: Object,
}

/// The file that the pieces go into. If it is dropped before it is complete, it leaves nothing in the archive.
pub struct SegmentUpload {
    archive: Archive,
    upload: Upload,
}

impl StreamedSegment {
    pub fn new(provenance: &Provenance, url: &str, head: &ResponseHead) -> Self {
        let stem = paths::new_stem();
        let path = paths::warc(&provenance.job, &stem);
        let mut warcinfo = Vec::new();
        let writer = RecordWriter::begin(&mut warcinfo, &path, provenance);
        let http_head = head.to_bytes();
        let body_offset = warcinfo.len() + HEAD_ROOM_BYTES + url.len() + http_head.len();
        let mut block_digest = writer.has_block_digests.then(Digester::default);
        if let Some(digester) = &mut block_digest {
            digester.add(&http_head);
        }
        Self {
            path,
            index: PartsFile::at(paths::parts(&provenance.job, paths::INDEX, &stem)),
            writer,
            warcinfo,
            http_head,
            body_offset,
            next_offset: body_offset as u64,
            blocks: GzipMember::default(),
            payload_length: 0,
            payload_digest: Digester::default(),
            block_digest,
            may_shrink: true,
        }
    }

    /// Takes the next bytes of the body, as the server encoded them.
    pub fn add(&mut self, payload: Bytes) -> Piece {
        self.payload_length += payload.len() as u64;
        self.payload_digest.add(&payload);
        if let Some(digester) = &mut self.block_digest {
            digester.add(&payload);
        }
        let body = if self.may_shrink {
            body::wrap(payload, None)
        } else {
            Body { packed: false, offloaded: false, data: payload }
        };
        self.may_shrink = body.packed;

        let mut bytes = Vec::with_capacity(body.data.len() + 1024);
        self.blocks.add_body(&mut bytes, &body);
        let offset = self.next_offset;
        self.next_offset += bytes.len() as u64;
        Piece { offset, bytes: bytes.into() }
    }

    pub fn payload_length(&self) -> u64 {
        self.payload_length
    }

    pub fn payload_digest(&self) -> String {
        self.payload_digest.clone().finish()
    }

    /// `page` is the response, with the start of its body.
    pub fn finish(mut self, page: &Page) -> Result<SegmentEnds> {
        let block_digest = self.block_digest.map(Digester::finish);
        let block_length = self.http_head.len() as u64 + self.payload_length;
        let mut heads = Vec::new();
        let mut member = GzipMember::begin(&mut heads);
        member.store(&mut heads, &self.writer.response_head(page, block_digest.as_deref(), block_length));
        member.store(&mut heads, &self.http_head);
        let record_offset = self.body_offset.saturating_sub(heads.len());
        let mut start = padded(&self.warcinfo, record_offset).context("the record's head is longer than its room")?;
        start.extend(heads);

        let mut end = Vec::new();
        member.continue_with(&self.blocks);
        member.end(&mut end);
        let offset = record_offset as u64;
        let record = WarcLocation { file: self.path, offset, length: self.next_offset + end.len() as u64 - offset };
        self.writer.write_request(&mut end, page);

        self.index.append(&Part::WarcIndexEntry(WarcIndexEntry {
            capture: page.capture.clone(),
            warc_file: record.file.clone(),
            warc_offset: record.offset,
            warc_length: record.length,
        }))?;
        Ok(SegmentEnds {
            record,
            start: Piece { offset: 0, bytes: start.into() },
            end: Piece { offset: self.next_offset, bytes: end.into() },
            index: self.index.compress()?,
        })
    }
}

/// Each of these may be called again after a failure.
impl SegmentUpload {
    /// Pieces must come in their order.
    #[boxed]
    pub async fn write(&self, piece: &Piece) -> Result<()> {
        self.upload.write(piece.offset, piece.bytes.clone()).await
    }

    /// No reader sees the segment until `store_index` has followed.
    #[boxed]
    pub async fn complete(&self, ends: &SegmentEnds) -> Result<()> {
        self.write(&ends.end).await?;
        self.write(&ends.start).await?;
        self.upload.complete(ends.end.offset + ends.end.bytes.len() as u64).await
    }

    #[boxed]
    pub async fn store_index(&self, ends: &SegmentEnds) -> Result<()> {
        self.archive.store.put(&ends.index.path, ends.index.bytes.clone()).await
    }
}

impl Archive {
    #[boxed]
    pub async fn begin_upload(&self, segment: &StreamedSegment) -> Result<SegmentUpload> {
        Ok(SegmentUpload { archive: self.clone(), upload: self.store.begin_upload(&segment.path).await? })
    }

    /// Removes what fetchers that have died had stored of their segments. No download of the job may be under way.
    #[boxed]
    pub async fn clear_uploads(&self, job: &JobId) -> Result<()> {
        self.store.clear_uploads(&paths::in_job(job, paths::WARC)).await
    }
}
