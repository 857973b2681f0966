//! A response body in transit. Its bytes are compressed at most once and inflated at most once.

use std::borrow::Cow;

use aws_lc_rs::digest::SHA256;
use bytes::Bytes;
use flate2::{Compress, Compression, FlushCompress};
use seine_model::message::{Body, Page};

pub use crate::codings::gunzip_at_once;
use crate::codings::{self, GZIP_TRAILER_LENGTH};

pub const GZIP_HEADER: [u8; 10] = [0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 0xff];
/// An empty stored block that ends a deflate stream.
const LAST_BLOCK: [u8; 5] = [1, 0, 0, 0xff, 0xff];
const WORTH_PACKING_BYTES: usize = 1024;

/// Makes a message's body of a payload, given its `Content-Encoding`. One that has no coding is gzipped.
pub fn wrap(payload: Bytes, coding: Option<&str>) -> Body {
    let is_encoded = coding.is_some_and(|coding| !coding.eq_ignore_ascii_case("identity"));
    let packed = if is_encoded || payload.len() < WORTH_PACKING_BYTES { None } else { pack(&payload) };
    match packed {
        Some(gzip) => Body { packed: true, offloaded: false, data: gzip.into() },
        None => Body { packed: false, offloaded: false, data: payload },
    }
}

/// The page's body without its codings, cut at `limit` bytes. `Err` says why it cannot be read.
pub fn content_of(page: &Page, limit: usize) -> Result<Cow<'_, [u8]>, String> {
    let codings = page.header_texts("content-encoding").chain(page.header_texts("transfer-encoding"));
    decode(&page.body, codings, limit)
}

/// The content, with our packing and the server's `codings` undone, cut at `limit` bytes.
///
/// A stream that is cut or damaged gives what could be read. `Err` says why nothing could.
pub fn decode<'a, 'c>(
    body: &'a Body,
    codings: impl Iterator<Item = &'c str>,
    limit: usize,
) -> Result<Cow<'a, [u8]>, String> {
    let our_packing = body.packed.then_some("gzip");
    codings::undo(&body.data, codings.flat_map(|list| list.split(',')).chain(our_packing), limit)
}

/// The deflate blocks of a packed body, which can be spliced into another gzip member as they are.
pub fn open_blocks(body: &Body) -> Option<OpenBlocks<'_>> {
    let (stream, trailer) = body.data.strip_prefix(&GZIP_HEADER)?.split_last_chunk::<GZIP_TRAILER_LENGTH>()?;
    Some(OpenBlocks {
        blocks: stream.strip_suffix(&LAST_BLOCK)?,
        crc: u32::from_le_bytes(*trailer.first_chunk()?),
        length: u32::from_le_bytes(*trailer.last_chunk()?),
    })
}

/// Deflate blocks that end on a byte boundary, none of them marked as the last.
pub struct OpenBlocks<'a> {
    pub blocks: &'a [u8],
    pub crc: u32,
    pub length: u32,
}

pub fn digest(payload: &[u8]) -> String {
    let mut digester = Digester::default();
    digester.add(payload);
    digester.finish()
}

/// The digest of bytes that come in pieces.
///
/// AWS-LC has assembly for processors without SHA instructions too, which `sha2` lacks.
#[derive(Clone)]
pub struct Digester(aws_lc_rs::digest::Context);

impl Default for Digester {
    fn default() -> Self {
        Self(aws_lc_rs::digest::Context::new(&SHA256))
    }
}

impl Digester {
    pub fn add(&mut self, bytes: &[u8]) {
        self.0.update(bytes);
    }

    pub fn finish(self) -> String {
        format!("sha256:{}", hex::encode(self.0.finish()))
    }
}

/// `None` if the payload would not shrink by a tenth.
fn pack(payload: &[u8]) -> Option<Vec<u8>> {
    let room = payload.len() / 10 * 9;
    let mut packed = Vec::with_capacity(room);
    packed.extend(GZIP_HEADER);
    let mut deflate = Compress::new(Compression::new(3), false);
    deflate.compress_vec(payload, &mut packed, FlushCompress::Sync).ok()?;
    if packed.len() >= room {
        return None;
    }
    packed.extend(LAST_BLOCK);
    packed.extend(crc32fast::hash(payload).to_le_bytes());
    packed.extend(u32::try_from(payload.len()).ok()?.to_le_bytes());
    Some(packed)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn text() -> Vec<u8> {
        (0..5000).flat_map(|n| format!("<p>line {n}</p>").into_bytes()).collect()
    }

    #[test]
    fn an_unencoded_body_is_packed_as_plain_gzip() {
        let body = wrap(text().into(), None);
        assert!(body.packed && body.data.len() < text().len() / 3);
        assert_eq!(std::io::read_to_string(flate2::read::GzDecoder::new(&body.data[..])).unwrap().as_bytes(), text());
        assert_eq!(decode(&body, [].into_iter(), usize::MAX).unwrap(), text());
    }

    #[test]
    fn noise_is_left_alone() {
        let noise: Vec<u8> = (0..50_000).map(|_| fastrand::u8(..)).collect();
        assert_eq!(wrap(noise.clone().into(), None), Body { packed: false, offloaded: false, data: noise.into() });
    }
}
