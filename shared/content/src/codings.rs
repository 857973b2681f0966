//! Undoing content codings (RFC 9110, 8.4), as servers send them and whether or not we asked.

use std::borrow::Cow;
use std::cell::Cell;
use std::io::{self, Read};

use flate2::read::{DeflateDecoder, MultiGzDecoder, ZlibDecoder};

pub const GZIP_TRAILER_LENGTH: usize = 8;
/// Undoing each coding can take as much work as the limit on the body allows, so their number is limited too.
const MAX_CODINGS: usize = 5;
/// Deflate cannot expand data by more than this factor.
const MAX_DEFLATE_RATIO: usize = 1032;
const BUFFER_BYTES: usize = 32 << 10;
const MAX_SPARE_BYTES: usize = 4 << 20;

thread_local! {
    static SPARE_BUFFER: Cell<Vec<u8>> = const { Cell::new(Vec::new()) };
}

/// Gives up to so many bytes, or `None` if not one can be read.
type Decoder = fn(&[u8], usize) -> Option<Vec<u8>>;

/// Browsers ignore any other name, such as `none` or `utf-8`.
const DECODERS: [(&str, Decoder); 6] = [
    ("gzip", gunzip),
    ("x-gzip", gunzip),
    ("deflate", inflate),
    ("br", |data, limit| read_what_is_there(brotli_decompressor::Decompressor::new(data, BUFFER_BYTES), limit)),
    ("zstd", |data, limit| read_what_is_there(zstd::Decoder::with_buffer(data).ok()?, limit)),
    // No browser reads it.
    ("compress", |_, _| None),
];

/// `codings` are in the order in which they were applied.
pub fn undo<'a, 'c>(
    data: &'a [u8],
    codings: impl Iterator<Item = &'c str>,
    limit: usize,
) -> Result<Cow<'a, [u8]>, String> {
    let known = codings.filter_map(|coding| DECODERS.iter().find(|(name, _)| name.eq_ignore_ascii_case(coding.trim())));
    let known: Vec<_> = known.collect();
    if known.len() > MAX_CODINGS {
        return Err(format!("the body has more than {MAX_CODINGS} codings"));
    }
    let mut content = Cow::Borrowed(data);
    for (name, decode) in known.into_iter().rev() {
        match decode(&content, limit) {
            Some(decoded) => content = Cow::Owned(decoded),
            // Servers name a coding twice, or name one and send the content as it is.
            None if looks_like_text(&content) => {}
            None => return Err(format!("the body cannot be read as `{name}`")),
        }
    }
    Ok(match content {
        Cow::Borrowed(content) => Cow::Borrowed(&content[..content.len().min(limit)]),
        decoded => decoded,
    })
}

/// MIME Sniffing, 7.2: it has a byte order mark, or no binary byte near its start.
fn looks_like_text(content: &[u8]) -> bool {
    encoding_rs::Encoding::for_bom(content).is_some()
        || !content.iter().take(1445).any(|byte| matches!(byte, 0..=8 | 0x0b | 0x0e..=0x1a | 0x1c..=0x1f))
}

fn gunzip(gzip: &[u8], limit: usize) -> Option<Vec<u8>> {
    gunzip_at_once(gzip, limit).or_else(|| read_what_is_there(MultiGzDecoder::new(gzip), limit))
}

/// libdeflate is twice as fast, but needs one whole member and its length beforehand.
pub fn gunzip_at_once(gzip: &[u8], limit: usize) -> Option<Vec<u8>> {
    let (stream, trailer) = after_gzip_header(gzip)?.split_last_chunk::<GZIP_TRAILER_LENGTH>()?;
    let length = usize::try_from(u32::from_le_bytes(*trailer.last_chunk()?)).ok()?;
    if length > limit.min(gzip.len().saturating_mul(MAX_DEFLATE_RATIO)) {
        return None;
    }
    let mut content = SPARE_BUFFER.take();
    content.resize(length, 0);
    let written = libdeflater::Decompressor::new().deflate_decompress(stream, &mut content).ok()?;
    // The checksum also tells a first member from a last one of the same length.
    (written == length && trailer.starts_with(&crc32fast::hash(&content).to_le_bytes())).then_some(content)
}

/// Lets this thread inflate its next body into the same memory, which needs no zeroing and is still in the CPU's cache.
pub fn reuse_buffer(content: Cow<[u8]>) {
    if let Cow::Owned(buffer) = content
        && buffer.capacity() <= MAX_SPARE_BYTES
    {
        SPARE_BUFFER.set(buffer);
    }
}

/// RFC 1952, 2.3. `None` if it has any optional field but the file's name.
fn after_gzip_header(gzip: &[u8]) -> Option<&[u8]> {
    match gzip.split_first_chunk::<10>()? {
        ([0x1f, 0x8b, 8, 0, ..], rest) => Some(rest),
        ([0x1f, 0x8b, 8, 8, ..], rest) => rest.splitn(2, |&byte| byte == 0).nth(1),
        _ => None,
    }
}

/// RFC 9110, 8.4.1.2: `deflate` means zlib, but some servers send the bare stream, and some gzip.
fn inflate(data: &[u8], limit: usize) -> Option<Vec<u8>> {
    read_what_is_there(ZlibDecoder::new(data), limit)
        .or_else(|| gunzip(data, limit))
        .or_else(|| read_what_is_there(DeflateDecoder::new(data), limit))
}

fn read_what_is_there(decoder: impl Read, limit: usize) -> Option<Vec<u8>> {
    let mut content = Vec::new();
    // On an error, `content` keeps what came before it.
    let result: io::Result<usize> = decoder.take(limit as u64).read_to_end(&mut content);
    (result.is_ok() || !content.is_empty()).then_some(content)
}

#[cfg(test)]
mod tests {
    use flate2::read::{DeflateEncoder, GzEncoder, ZlibEncoder};
    use flate2::{Compression, GzBuilder};

    use super::*;

    fn all(encoder: impl Read) -> Vec<u8> {
        read_what_is_there(encoder, usize::MAX).unwrap()
    }

    fn gzip(content: &[u8]) -> Vec<u8> {
        all(GzEncoder::new(content, Compression::fast()))
    }

    fn zstd(content: &[u8]) -> Vec<u8> {
        zstd::encode_all(content, 1).unwrap()
    }

    fn decode(data: &[u8], codings: &str, limit: usize) -> Result<Vec<u8>, String> {
        undo(data, codings.split(','), limit).map(Cow::into_owned)
    }

    #[test]
    fn what_servers_send() {
        let text = &b"<html>one, two"[..];
        for (codings, data) in [
            ("GZIP", gzip(text)),
            ("gzip", all(GzBuilder::new().filename("a.html").read(text, Compression::fast()))),
            ("gzip", all(GzBuilder::new().comment("a").read(text, Compression::fast()))),
            ("gzip", [gzip(&text[..7]), gzip(&text[7..])].concat()),
            ("x-gzip", [gzip(&text[..4]), gzip(&text[4..]), b"\r\n".to_vec()].concat()),
            ("gzip, gzip", gzip(&gzip(text))),
            ("gzip, gzip", gzip(text)),
            ("deflate", all(ZlibEncoder::new(text, Compression::fast()))),
            ("deflate", all(DeflateEncoder::new(text, Compression::fast()))),
            ("deflate", gzip(text)),
            ("zstd, identity, gzip", gzip(&zstd(text))),
            ("none, utf-8,", text.to_vec()),
            ("gzip", text.to_vec()),
            ("deflate", text.to_vec()),
            ("br", text.to_vec()),
            ("zstd", text.to_vec()),
        ] {
            assert_eq!(decode(&data, codings, 1000).as_deref(), Ok(text), "{codings}: {}", data.escape_ascii());
        }
    }

    #[test]
    fn what_cannot_be_read_is_named() {
        assert!(decode(b"\x1f\x9d\x90<", "compress", 1000).unwrap_err().contains("`compress`"));
        assert!(decode(b"\x1f\x8b\0\0", "gzip", 1000).unwrap_err().contains("`gzip`"));
        assert!(decode(b"", &"gzip,".repeat(6), 1000).unwrap_err().contains("more than 5"));
    }

    #[test]
    fn a_cut_stream_gives_its_start_and_a_bomb_stops_at_the_limit() {
        let text: Vec<u8> = (0..40_000).flat_map(|n| format!("<p>line {n}</p>").into_bytes()).collect();
        for (coding, data) in [("gzip", gzip(&text)), ("zstd", zstd(&text))] {
            let start = decode(&data[..data.len() * 3 / 4], coding, usize::MAX).unwrap();
            assert!(start.len() > text.len() / 4 && text.starts_with(&start), "{coding}");
            assert_eq!(decode(&data, coding, 1000).unwrap(), text[..1000], "{coding}");
        }
    }
}
