//! A response's head, and how to read one of HTTP/1 as loosely as Chromium does. Nothing here does I/O.

use http::header::{CONNECTION, CONTENT_LENGTH, TRANSFER_ENCODING};
use http::{HeaderMap, HeaderName, HeaderValue, Version};

pub const MAX_HEADERS: usize = 500;
pub const MAX_HEADER_BYTES: usize = 256 * 1024;
/// The limit on a head as it is sent, with its status line, its spaces and its line ends.
const MAX_HEAD_BYTES: usize = MAX_HEADER_BYTES + 16 * 1024;
/// Chromium looks this far for the start of a status line.
const MAX_JUNK_BYTES: usize = 4;

#[derive(Debug)]
pub struct Head {
    pub status: u16,
    pub version: Version,
    pub headers: HeaderMap,
}

/// Where a body ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Framing {
    Length(u64),
    Chunked,
    UntilClose,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum HeadError {
    #[error("the response is not HTTP")]
    NotHttp,
    #[error("the response's head is too large")]
    TooLarge,
    #[error("the response has several lengths that differ")]
    LengthsDiffer,
}

impl Head {
    /// RFC 9112, 6.3, except that a length which is no number counts as none.
    pub fn framing(&self) -> Result<Framing, HeadError> {
        if matches!(self.status, 100..200 | 204 | 304) {
            return Ok(Framing::Length(0));
        }
        if self.lists(TRANSFER_ENCODING, "chunked") {
            return Ok(Framing::Chunked);
        }
        let mut lengths = self.list(CONTENT_LENGTH);
        let Some(first) = lengths.next() else { return Ok(Framing::UntilClose) };
        // Nobody can tell which one holds, and the difference may be an attack on a cache.
        if lengths.any(|other| other != first) {
            return Err(HeadError::LengthsDiffer);
        }
        Ok(number(first, 10).map_or(Framing::UntilClose, Framing::Length))
    }

    pub fn keeps_connection_open(&self) -> bool {
        self.version == Version::HTTP_11 && self.status >= 200 && !self.lists(CONNECTION, "close")
    }

    /// The items of a header, which may be there several times, and have commas.
    pub fn list(&self, name: HeaderName) -> impl Iterator<Item = &[u8]> {
        let values = self.headers.get_all(name).into_iter();
        values.flat_map(|value| value.as_bytes().split(|&byte| byte == b',')).map(<[u8]>::trim_ascii)
    }

    fn lists(&self, name: HeaderName, item: &str) -> bool {
        self.list(name).any(|listed| listed.eq_ignore_ascii_case(item.as_bytes()))
    }
}

/// Digits alone, with no sign, and no more than a signed 64-bit number holds.
pub fn number(digits: &[u8], radix: u32) -> Option<u64> {
    if !digits.first()?.is_ascii_alphanumeric() {
        return None;
    }
    i64::from_str_radix(str::from_utf8(digits).ok()?, radix).ok()?.try_into().ok()
}

/// Reads one head from bytes that arrive in pieces.
#[derive(Default)]
pub struct HeadParser {
    /// Where the status line starts, once that is known.
    start: Option<usize>,
    /// What comes before this has been searched already.
    searched: usize,
}

impl HeadParser {
    /// `received` is all that has come so far. Gives the head and its length in bytes, or `None` if more is needed.
    pub fn parse(&mut self, received: &[u8]) -> Result<Option<(Head, usize)>, HeadError> {
        let allowed = &received[..received.len().min(MAX_HEAD_BYTES)];
        if self.start.is_none() {
            self.start = self.find_start(allowed)?;
        }
        if let Some(start) = self.start
            && let Some(end) = self.find_end(allowed)
        {
            return Ok(Some((read_head(&allowed[start..end])?, end)));
        }
        if allowed.len() == MAX_HEAD_BYTES { Err(HeadError::TooLarge) } else { Ok(None) }
    }

    /// Skips blank lines, and then a little junk, such as a byte order mark.
    fn find_start(&mut self, received: &[u8]) -> Result<Option<usize>, HeadError> {
        let rest = received[self.searched..].trim_ascii_start();
        self.searched = received.len() - rest.len();
        let mut words = rest.windows(4).take(MAX_JUNK_BYTES + 1);
        if let Some(junk) = words.position(|word| word.eq_ignore_ascii_case(b"http")) {
            self.searched += junk;
            return Ok(Some(self.searched));
        }
        if rest.len() >= MAX_JUNK_BYTES + 4 { Err(HeadError::NotHttp) } else { Ok(None) }
    }

    /// A head ends with an empty line. A line may end with LF alone.
    fn find_end(&mut self, received: &[u8]) -> Option<usize> {
        while self.searched < received.len() {
            self.searched += 1;
            let so_far = &received[..self.searched];
            if so_far.ends_with(b"\n\n") || so_far.ends_with(b"\n\r\n") {
                return Some(self.searched);
            }
        }
        None
    }
}

fn read_head(head: &[u8]) -> Result<Head, HeadError> {
    let mut lines = head.split(|byte| matches!(byte, b'\r' | b'\n')).filter(|line| !line.is_empty());
    let (version, status) = read_status_line(lines.next().unwrap_or_default())?;

    let mut fields: Vec<Vec<u8>> = Vec::new();
    for line in lines {
        // RFC 9112, 5.2: a line that starts with a space continues the one before.
        if !matches!(line[0], b' ' | b'\t') {
            fields.push(line.to_vec());
        } else if let Some(field) = fields.last_mut() {
            field.push(b' ');
            field.extend_from_slice(line.trim_ascii());
        }
        if fields.len() > MAX_HEADERS {
            return Err(HeadError::TooLarge);
        }
    }
    let mut headers = HeaderMap::new();
    for (name, value) in fields.iter().filter_map(|field| read_field(field)) {
        headers.try_append(name, value).map_err(|_| HeadError::TooLarge)?;
    }
    Ok(Head { status, version, headers })
}

/// As in Chromium, an unknown version is 1.0, and a missing status is 200.
fn read_status_line(line: &[u8]) -> Result<(Version, u16), HeadError> {
    let mut words = line.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty());
    let version = match words.next().unwrap_or_default() {
        [_, _, _, _, b'/', b'1', b'.', b'1'..=b'9', ..] | [_, _, _, _, b'/', b'2'..=b'9', ..] => Version::HTTP_11,
        _ => Version::HTTP_10,
    };
    let word = words.next().unwrap_or_default();
    // IIS sends statuses such as `401.2`.
    let digits = word.iter().take_while(|byte| byte.is_ascii_digit()).count();
    match number(&word[..digits], 10) {
        Some(status @ 100..1000) => Ok((version, status as u16)),
        _ if digits == 0 => Ok((version, 200)),
        _ => Err(HeadError::NotHttp),
    }
}

/// `None` for a line that is no header, which is skipped.
fn read_field(line: &[u8]) -> Option<(HeaderName, HeaderValue)> {
    let colon = line.iter().position(|&byte| byte == b':')?;
    let name = HeaderName::from_bytes(line[..colon].trim_ascii()).ok()?;
    let value = HeaderValue::from_bytes(line[colon + 1..].trim_ascii()).ok()?;
    Some((name, value))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Result<Head, HeadError> {
        let mut parser = HeadParser::default();
        for received in 0..=text.len() {
            if let Some((head, length)) = parser.parse(&text.as_bytes()[..received])? {
                assert_eq!(length, text.len());
                return Ok(head);
            }
        }
        panic!("{text:?} has no end");
    }

    #[test]
    fn status_lines() {
        for (line, expected) in [
            ("HTTP/1.1  404  Not Found", Ok((Version::HTTP_11, 404))),
            ("\r\n\r\n\u{feff}http/1.0 301", Ok((Version::HTTP_10, 301))),
            ("HTTP/2 401.2 Unauthorized", Ok((Version::HTTP_11, 401))),
            ("HTTP OK", Ok((Version::HTTP_10, 200))),
            ("HTTP/1.1 20 OK", Err(HeadError::NotHttp)),
            ("HTTP/1.1 99999999999999999999", Err(HeadError::NotHttp)),
            ("<html>HTTP/1.1 200 OK", Err(HeadError::NotHttp)),
        ] {
            assert_eq!(parse(&format!("{line}\n\n")).map(|head| (head.version, head.status)), expected, "{line}");
        }
    }

    #[test]
    fn lengths() {
        for (headers, expected) in [
            ("Content-Length : 5, 5\r\ncontent-length:5", Ok(Framing::Length(5))),
            ("no header\nContent-Length:\n 5\nTransfer-Encoding: none", Ok(Framing::Length(5))),
            ("Content-Length: 5\nContent-Length: 6", Err(HeadError::LengthsDiffer)),
            ("Content-Length: 5, 6\nTransfer-Encoding: gzip, Chunked", Ok(Framing::Chunked)),
            ("Content-Length: +5", Ok(Framing::UntilClose)),
            ("Content-Length:", Ok(Framing::UntilClose)),
            ("Content-Length: 9223372036854775808", Ok(Framing::UntilClose)),
        ] {
            assert_eq!(parse(&format!("HTTP/1.1 200\n{headers}\r\n\r\n")).unwrap().framing(), expected, "{headers}");
        }
    }

    #[test]
    fn a_head_is_bounded() {
        for endless in ["\n".repeat(MAX_HEAD_BYTES), format!("HTTP/1.1 200 {}", "a".repeat(MAX_HEAD_BYTES))] {
            assert_eq!(parse(&endless).unwrap_err(), HeadError::TooLarge);
        }
    }
}
