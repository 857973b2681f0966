//! Whether a body is whole although its framing does not say so. Nothing here does I/O.

use std::io::{self, ErrorKind, Read};
use std::sync::Mutex;

use bytes::Bytes;
use flate2::bufread::{GzDecoder, ZlibDecoder};
use http::header::{CONTENT_ENCODING, LOCATION};
use seine_model::message::Body;

use crate::lenient::head::{Framing, Head};

/// A body that inflates to more is not judged, so that a compression bomb costs little.
const MAX_INFLATED_BYTES: u64 = 64 << 20;
const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wholeness {
    Whole,
    /// It is whole unless more comes.
    ProbablyWhole,
    Unknown,
    Cut,
}

/// What a head says of its body.
pub struct Expectation {
    status: u16,
    has_location: bool,
    length: Option<u64>,
    /// In lower case, and empty if there is none.
    codings: String,
}

impl Expectation {
    pub fn of(head: &Head) -> Self {
        let codings: Vec<_> = head.list(CONTENT_ENCODING).map(String::from_utf8_lossy).collect();
        Self {
            status: head.status,
            has_location: head.headers.contains_key(LOCATION),
            length: if let Ok(Framing::Length(length)) = head.framing() { Some(length) } else { None },
            codings: codings.join(",").to_ascii_lowercase(),
        }
    }

    pub fn judge(&self, body: &[u8]) -> Wholeness {
        // Browsers follow a redirect without reading its body.
        if matches!(self.status, 301..=303 | 307 | 308) && self.has_location {
            return Wholeness::Whole;
        }
        if body.is_empty() {
            let is_all_in_the_status = matches!(self.status, 204 | 205 | 300..);
            return if is_all_in_the_status { Wholeness::ProbablyWhole } else { Wholeness::Unknown };
        }
        let inflated = match self.codings.as_str() {
            "" => return Wholeness::Unknown,
            "gzip" | "x-gzip" | "deflate" if body.starts_with(&GZIP_MAGIC) => gzip_length(body),
            "deflate" if starts_as_zlib(body) => count(ZlibDecoder::new(body), MAX_INFLATED_BYTES),
            _ => return self.judge_by_decoded_length(body),
        };
        match inflated {
            // The server took the length before it compressed the body.
            Ok(length) if Some(length) == self.length => Wholeness::Whole,
            // Another gzip member might follow.
            Ok(_) => Wholeness::ProbablyWhole,
            Err(error) if error.kind() == ErrorKind::UnexpectedEof => Wholeness::Cut,
            Err(_) => Wholeness::Unknown,
        }
    }

    /// For the codings that we do not ask for, whose decoders do not tell whether a stream has ended.
    fn judge_by_decoded_length(&self, payload: &[u8]) -> Wholeness {
        let Some(length @ ..MAX_INFLATED_BYTES) = self.length else { return Wholeness::Unknown };
        // The decoded body is outside the budget for bodies, so there is only one at a time.
        static DECODING: Mutex<()> = Mutex::new(());
        let _turn = DECODING.lock();
        let body = Body { packed: false, offloaded: false, data: Bytes::copy_from_slice(payload) };
        match seine_content::body::decode(&body, [self.codings.as_str()].into_iter(), length as usize + 1) {
            Ok(content) if content.len() as u64 == length => Wholeness::ProbablyWhole,
            _ => Wholeness::Unknown,
        }
    }
}

/// The inflated length of all members. Anything else after them is ignored, as in browsers.
fn gzip_length(mut rest: &[u8]) -> io::Result<u64> {
    let mut length = 0;
    while rest.first() == GZIP_MAGIC.first() {
        length += count(GzDecoder::new(&mut rest), MAX_INFLATED_BYTES - length)?;
    }
    Ok(length)
}

/// RFC 1950, 2.2.
fn starts_as_zlib(body: &[u8]) -> bool {
    body.first_chunk().is_some_and(|&header| body[0] & 0x0f == 8 && u16::from_be_bytes(header).is_multiple_of(31))
}

fn count(decoder: impl Read, limit: u64) -> io::Result<u64> {
    let length = io::copy(&mut decoder.take(limit), &mut io::sink())?;
    if length < limit { Ok(length) } else { Err(ErrorKind::FileTooLarge.into()) }
}

#[cfg(test)]
mod tests {
    use flate2::Compression;
    use flate2::read::{DeflateEncoder, GzEncoder, ZlibEncoder};

    use super::*;

    const TEXT: &[u8] = b"one two one two one two one two one two one two one two one two";

    fn all(mut encoder: impl Read) -> Vec<u8> {
        let mut bytes = Vec::new();
        encoder.read_to_end(&mut bytes).unwrap();
        bytes
    }

    fn judge(coding: &str, length: usize, body: &[u8]) -> Wholeness {
        Expectation { status: 200, has_location: false, length: Some(length as u64), codings: coding.into() }
            .judge(body)
    }

    #[test]
    fn a_coded_body_is_whole_only_with_its_last_byte() {
        let gzip = all(GzEncoder::new(TEXT, Compression::fast()));
        let zlib = all(ZlibEncoder::new(TEXT, Compression::fast()));
        for (coding, body) in [("gzip", &gzip), ("deflate", &zlib)] {
            assert_eq!(judge(coding, TEXT.len(), body), Wholeness::Whole);
            assert_eq!(judge(coding, 1000, body), Wholeness::ProbablyWhole);
            for cut in 2..body.len() {
                assert_eq!(judge(coding, TEXT.len(), &body[..cut]), Wholeness::Cut, "{coding} at {cut}");
            }
        }
        assert_eq!(judge("gzip", 1000, &[&gzip[..], b"\r\n"].concat()), Wholeness::ProbablyWhole);
        assert_eq!(judge("gzip", 1000, &[&gzip[..], &gzip[..1]].concat()), Wholeness::Cut);
        assert_eq!(judge("gzip", 1000, TEXT), Wholeness::Unknown);
        let bare = all(DeflateEncoder::new(TEXT, Compression::fast()));
        assert_eq!(judge("deflate", TEXT.len(), &bare), Wholeness::ProbablyWhole);
        assert_eq!(judge("deflate", TEXT.len(), &bare[..5]), Wholeness::Unknown);
    }
}
