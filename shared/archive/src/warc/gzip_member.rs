//! One gzip member (RFC 1952), put together from deflate blocks (RFC 1951).
//!
//! Nothing is compressed here. A body is already compressed, by its server or by the fetcher, and the headers around it
//! go into stored blocks.

use seine_content::body::{GZIP_HEADER, OpenBlocks, open_blocks};
use seine_model::message::Body;

pub(super) const RECORD_END: &[u8] = b"\r\n\r\n";
/// What comes before the first byte of a member that starts with a stored block.
pub(super) const BYTES_BEFORE_CONTENT: usize = GZIP_HEADER.len() + 5;
const FLAGS_AT: usize = 3;
const HAS_EXTRA_FIELD: u8 = 4;
/// The extra field's length, and its one subfield's name and length.
const EXTRA_FIELD_OVERHEAD: usize = 6;

/// What the member's trailer needs to know of the blocks so far.
#[derive(Default)]
pub(super) struct GzipMember {
    crc: crc32fast::Hasher,
    length: u32,
}

impl GzipMember {
    pub(super) fn begin(out: &mut Vec<u8>) -> Self {
        out.extend(GZIP_HEADER);
        Self::default()
    }

    /// Adds bytes without compressing them.
    pub(super) fn store(&mut self, out: &mut Vec<u8>, bytes: &[u8]) {
        for block in bytes.chunks(usize::from(u16::MAX)) {
            self.stored_block(out, block, false);
        }
    }

    pub(super) fn add_body(&mut self, out: &mut Vec<u8>, body: &Body) {
        let Some(blocks) = packed_blocks(body) else { return self.store(out, &body.data) };
        out.extend_from_slice(blocks.blocks);
        self.crc.combine(&crc32fast::Hasher::new_with_initial_len(blocks.crc, blocks.length.into()));
        self.length = self.length.wrapping_add(blocks.length);
    }

    /// Counts blocks that were written by themselves, and that lie right after these.
    pub(super) fn continue_with(&mut self, later: &Self) {
        self.crc.combine(&later.crc);
        self.length = self.length.wrapping_add(later.length);
    }

    /// Ends the WARC record too.
    pub(super) fn end(mut self, out: &mut Vec<u8>) {
        self.stored_block(out, RECORD_END, true);
        out.extend(self.crc.finalize().to_le_bytes());
        out.extend(self.length.to_le_bytes());
    }

    fn stored_block(&mut self, out: &mut Vec<u8>, block: &[u8], is_last: bool) {
        let length = block.len() as u16;
        out.push(is_last.into());
        out.extend(length.to_le_bytes());
        out.extend((!length).to_le_bytes());
        out.extend_from_slice(block);
        self.crc.update(block);
        self.length = self.length.wrapping_add(length.into());
    }
}

fn packed_blocks(body: &Body) -> Option<OpenBlocks<'_>> {
    if body.packed { open_blocks(body) } else { None }
}

/// The length of the body without our packing.
pub(super) fn payload_length(body: &Body) -> usize {
    packed_blocks(body).map_or(body.data.len(), |blocks| blocks.length as usize)
}

/// The same member in exactly `length` bytes, by an extra field that readers pass over. `None` if that cannot be done.
pub(super) fn padded(member: &[u8], length: usize) -> Option<Vec<u8>> {
    let padding = length.checked_sub(member.len() + EXTRA_FIELD_OVERHEAD)?;
    let mut out = GZIP_HEADER.to_vec();
    out[FLAGS_AT] = HAS_EXTRA_FIELD;
    out.extend(u16::try_from(padding + 4).ok()?.to_le_bytes());
    out.extend(b"pd");
    out.extend((padding as u16).to_le_bytes());
    out.resize(out.len() + padding, 0);
    out.extend_from_slice(member.strip_prefix(&GZIP_HEADER)?);
    Some(out)
}
