//! A body as a stream of UTF-8, whatever its compression and encoding.

use std::cell::Cell;
use std::io::{self, BufRead, BufReader, Cursor, Read};

use encoding_rs::Decoder;
use flate2::bufread::GzDecoder;
use seine_rules::text::sitemap_encoding;

use super::{MAX_BYTES, Truncation};

/// RFC 1952, 2.3.1.
const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];
/// Servers compress a `.gz` file again. There is a limit because a gzip file can hold itself.
const MAX_GZIP_LAYERS: usize = 3;
pub const CHUNK_BYTES: usize = 8 << 10;

/// Never fails: at damage or at the limit it ends, and leaves the cause in `stopped`.
pub struct TextStream<'a> {
    bytes: Box<dyn Read + 'a>,
    /// `None` after the last chunk.
    decoder: Option<Decoder>,
    chunk: Vec<u8>,
    text: String,
    consumed: usize,
}

impl<'a> TextStream<'a> {
    pub fn new(body: &'a [u8], stopped: &'a Cell<Option<Truncation>>) -> Self {
        let mut bytes: Box<dyn Read> = Box::new(LimitedReader { inner: Some(body), left: MAX_BYTES, stopped });
        let mut chunk = Vec::with_capacity(CHUNK_BYTES);
        refill(&mut chunk, &mut bytes);
        for _ in 0..MAX_GZIP_LAYERS {
            if !chunk.starts_with(&GZIP_MAGIC) {
                break;
            }
            let members = GzipMembers(Some(GzDecoder::new(BufReader::new(Cursor::new(chunk.clone()).chain(bytes)))));
            // Each layer has the limit, as one can be huge and still inflate to nothing.
            bytes = Box::new(LimitedReader { inner: Some(members), left: MAX_BYTES, stopped });
            refill(&mut chunk, &mut bytes);
        }
        Self { bytes, decoder: Some(sitemap_encoding(&chunk).new_decoder()), chunk, text: String::new(), consumed: 0 }
    }
}

impl BufRead for TextStream<'_> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        while self.consumed >= self.text.len()
            && let Some(decoder) = &mut self.decoder
        {
            // Only the first chunk is read beforehand.
            if self.chunk.is_empty() {
                refill(&mut self.chunk, &mut self.bytes);
            }
            let is_last = self.chunk.is_empty();
            self.consumed = 0;
            self.text.clear();
            self.text.reserve(decoder.max_utf8_buffer_length(self.chunk.len()).unwrap_or_default());
            // The text has room for the whole chunk, and a bad byte becomes U+FFFD, so the result says nothing new.
            let _ = decoder.decode_to_string(&self.chunk, &mut self.text, is_last);
            self.chunk.clear();
            if is_last {
                self.decoder = None;
            }
        }
        Ok(self.text.as_bytes().get(self.consumed..).unwrap_or_default())
    }

    fn consume(&mut self, count: usize) {
        self.consumed += count;
    }
}

impl Read for TextStream<'_> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let count = self.fill_buf()?.read(into)?;
        self.consume(count);
        Ok(count)
    }
}

/// Hands over, in pieces, what comes before the first byte that `is_end`. False if the stream ends first.
pub fn pass_until(stream: &mut impl BufRead, is_end: impl Fn(u8) -> bool, mut take: impl FnMut(&[u8])) -> bool {
    while let Ok(bytes @ [_, ..]) = stream.fill_buf() {
        let end = bytes.iter().position(|&byte| is_end(byte));
        let count = end.unwrap_or(bytes.len());
        take(&bytes[..count]);
        stream.consume(count);
        if end.is_some() {
            return true;
        }
    }
    false
}

fn refill(chunk: &mut Vec<u8>, bytes: &mut impl Read) {
    chunk.clear();
    // `LimitedReader` has no errors.
    let _ = bytes.take(CHUNK_BYTES as u64).read_to_end(chunk);
}

/// Ends at damage or after `left` bytes, and leaves the cause in `stopped`.
struct LimitedReader<'a, R> {
    inner: Option<R>,
    left: u64,
    stopped: &'a Cell<Option<Truncation>>,
}

impl<R: Read> Read for LimitedReader<'_, R> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let Some(inner) = &mut self.inner else { return Ok(0) };
        // With nothing left, one more byte tells a file that just fits from one that does not.
        let cut = match inner.take(self.left.max(1)).read(into) {
            Ok(1..) if self.left == 0 => Truncation::Bytes,
            Ok(count) => {
                self.left -= count as u64;
                return Ok(count);
            }
            Err(_) => Truncation::Damaged,
        };
        self.stopped.set(self.stopped.get().or(Some(cut)));
        self.inner = None;
        Ok(0)
    }
}

/// A gzip file is a series of members (RFC 1952, 2.2). Unlike `MultiGzDecoder`, this allows junk after the last.
struct GzipMembers<R>(Option<GzDecoder<R>>);

impl<R: BufRead> Read for GzipMembers<R> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        while let Some(member) = &mut self.0 {
            let count = member.read(into)?;
            if count > 0 || into.is_empty() {
                return Ok(count);
            }
            let has_more = member.get_mut().fill_buf()?.starts_with(&GZIP_MAGIC[..1]);
            if let Some(finished) = self.0.take()
                && has_more
            {
                self.0 = Some(GzDecoder::new(finished.into_inner()));
            }
        }
        Ok(0)
    }
}
