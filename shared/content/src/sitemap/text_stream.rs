//! A body as a stream of UTF-8, whatever its compression and encoding.

use std::cell::Cell;
use std::io::{self, BufRead, BufReader, Cursor, Read};

use encoding_rs::{Decoder, Encoding, UTF_8, UTF_16BE, UTF_16LE};
use flate2::bufread::GzDecoder;

use super::{Cut, MAX_BYTES};

/// RFC 1952, 2.3.1.
const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];
/// Servers compress a `.gz` file again. There is a limit because a gzip file can hold itself.
const MAX_GZIP_LAYERS: usize = 3;
const CHUNK_BYTES: usize = 8 << 10;

/// Never fails: at damage or at the limit it ends, and leaves the cause in `stopped`.
pub struct Source<'a> {
    bytes: Box<dyn Read + 'a>,
    /// `None` after the last chunk.
    decoder: Option<Decoder>,
    chunk: Vec<u8>,
    text: String,
    consumed: usize,
}

impl<'a> Source<'a> {
    pub fn new(body: &'a [u8], stopped: &'a Cell<Option<Cut>>) -> Self {
        let mut bytes: Box<dyn Read> = Box::new(Limited { inner: Some(body), left: MAX_BYTES, stopped });
        let mut chunk = Vec::with_capacity(CHUNK_BYTES);
        refill(&mut chunk, &mut bytes);
        for _ in 0..MAX_GZIP_LAYERS {
            if !chunk.starts_with(&GZIP_MAGIC) {
                break;
            }
            let members = Members(Some(GzDecoder::new(BufReader::new(Cursor::new(chunk.clone()).chain(bytes)))));
            // Each layer has the limit, as one can be huge and still inflate to nothing.
            bytes = Box::new(Limited { inner: Some(members), left: MAX_BYTES, stopped });
            refill(&mut chunk, &mut bytes);
        }
        Self { bytes, decoder: Some(encoding(&chunk).new_decoder()), chunk, text: String::new(), consumed: 0 }
    }
}

impl BufRead for Source<'_> {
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
            let _ = decoder.decode_to_string(&self.chunk, &mut self.text, is_last);
            self.chunk.clear();
            self.decoder.take_if(|_| is_last);
        }
        Ok(self.text.as_bytes().get(self.consumed..).unwrap_or_default())
    }

    fn consume(&mut self, count: usize) {
        self.consumed += count;
    }
}

impl Read for Source<'_> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let count = self.fill_buf()?.read(into)?;
        self.consume(count);
        Ok(count)
    }
}

/// Hands over, in pieces, what comes before the first byte that `is_end`. False if the source ends first.
pub fn pass_until(source: &mut impl BufRead, is_end: impl Fn(u8) -> bool, mut take: impl FnMut(&[u8])) -> bool {
    while let Ok(bytes @ [_, ..]) = source.fill_buf() {
        let end = bytes.iter().position(|&byte| is_end(byte));
        let count = end.unwrap_or(bytes.len());
        take(&bytes[..count]);
        source.consume(count);
        if end.is_some() {
            return true;
        }
    }
    false
}

fn refill(chunk: &mut Vec<u8>, bytes: &mut impl Read) {
    chunk.clear();
    // `Limited` has no errors.
    let _ = bytes.take(CHUNK_BYTES as u64).read_to_end(chunk);
}

/// XML 1.0, appendix F. The decoder lets a byte order mark overrule this.
fn encoding(head: &[u8]) -> &'static Encoding {
    match head {
        [1..=127, 0, 1..=127, 0, ..] => UTF_16LE,
        [0, 1..=127, 0, 1..=127, ..] => UTF_16BE,
        // A declaration that can be read as ASCII is not UTF-16, whatever it says.
        _ => declared(head).map_or(UTF_8, Encoding::output_encoding),
    }
}

fn declared(head: &[u8]) -> Option<&'static Encoding> {
    let mut tags = head.split(|&byte| byte == b'<').skip(1);
    let tag = tags.find(|tag| tag.get(..5).is_some_and(|start| start.trim_ascii().eq_ignore_ascii_case(b"?xml")))?;
    let tag = String::from_utf8_lossy(tag).to_ascii_lowercase();
    Encoding::for_label(tag.split_once("encoding")?.1.split(['"', '\'']).nth(1)?.as_bytes())
}

struct Limited<'a, R> {
    inner: Option<R>,
    left: u64,
    stopped: &'a Cell<Option<Cut>>,
}

impl<R: Read> Read for Limited<'_, R> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let Some(inner) = &mut self.inner else { return Ok(0) };
        // With nothing left, one more byte tells a file that just fits from one that does not.
        let cut = match inner.take(self.left.max(1)).read(into) {
            Ok(1..) if self.left == 0 => Cut::Bytes,
            Ok(count) => {
                self.left -= count as u64;
                return Ok(count);
            }
            Err(_) => Cut::Damaged,
        };
        self.stopped.set(self.stopped.get().or(Some(cut)));
        self.inner = None;
        Ok(0)
    }
}

/// A gzip file is a series of members (RFC 1952, 2.2). Unlike `MultiGzDecoder`, this allows junk after the last.
struct Members<R>(Option<GzDecoder<R>>);

impl<R: BufRead> Read for Members<R> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        while let Some(member) = &mut self.0 {
            let count = member.read(into)?;
            if count > 0 || into.is_empty() {
                return Ok(count);
            }
            let has_more = member.get_mut().fill_buf()?.starts_with(&GZIP_MAGIC[..1]);
            self.0 = self.0.take().filter(|_| has_more).map(|member| GzDecoder::new(member.into_inner()));
        }
        Ok(0)
    }
}
