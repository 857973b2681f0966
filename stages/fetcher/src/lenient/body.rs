//! Takes an HTTP/1 body out of its framing, as loosely as browsers do. Nothing here does I/O.

use bytes::{Buf, Bytes, BytesMut};
use http::Version;

use super::head::{Framing, number};

/// The limit on a chunk's size with its extensions.
const MAX_LINE_BYTES: usize = 16 * 1024;

pub struct BodyParser {
    state: State,
    /// HTTP/1.0 has no chunks. Some servers send them all the same, and others only pass on the header.
    may_lack_chunks: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    /// So many bytes are left. With 0, the body has ended, whatever its framing was.
    Length(u64),
    UntilClose,
    ChunkSize,
    ChunkData(u64),
    ChunkEnd,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Step {
    Data(Bytes),
    NeedsMore,
    End,
    Malformed,
}

impl BodyParser {
    pub fn new(framing: Framing, version: Version) -> Self {
        let state = match framing {
            Framing::Length(length) => State::Length(length),
            Framing::Chunked => State::ChunkSize,
            Framing::UntilClose => State::UntilClose,
        };
        Self { state, may_lack_chunks: version == Version::HTTP_10 }
    }

    pub fn has_ended(&self) -> bool {
        self.state == State::Length(0)
    }

    pub fn ends_at_close(&self) -> bool {
        self.state == State::UntilClose
    }

    /// Takes what it can use from the start of `received`. Trailers are left there.
    pub fn step(&mut self, received: &mut BytesMut) -> Step {
        loop {
            match self.state {
                State::Length(0) => return Step::End,
                State::ChunkData(0) => self.state = State::ChunkEnd,
                _ if received.is_empty() => return Step::NeedsMore,
                State::UntilClose => return Step::Data(received.split().freeze()),
                State::Length(left) => return self.take_data(received, left, State::Length),
                State::ChunkData(left) => return self.take_data(received, left, State::ChunkData),
                State::ChunkEnd => {
                    match received[..] {
                        [b'\r'] => return Step::NeedsMore,
                        [b'\r', b'\n', ..] => received.advance(2),
                        [b'\n', ..] => received.advance(1),
                        _ => return Step::Malformed,
                    }
                    self.state = State::ChunkSize;
                }
                State::ChunkSize => {
                    match take_chunk_size(received) {
                        Ok(None) => return Step::NeedsMore,
                        Ok(Some(0)) => self.state = State::Length(0),
                        Ok(Some(size)) => self.state = State::ChunkData(size),
                        Err(NoChunk) if self.may_lack_chunks => self.state = State::UntilClose,
                        Err(NoChunk) => return Step::Malformed,
                    }
                    self.may_lack_chunks = false;
                }
            }
        }
    }

    fn take_data(&mut self, received: &mut BytesMut, left: u64, next_state: fn(u64) -> State) -> Step {
        let length = left.min(received.len() as u64);
        self.state = next_state(left - length);
        Step::Data(received.split_to(length as usize).freeze())
    }
}

struct NoChunk;

/// `None` until the whole line has come. A line that is no size is left where it is.
fn take_chunk_size(received: &mut BytesMut) -> Result<Option<u64>, NoChunk> {
    if !received.first().is_some_and(u8::is_ascii_hexdigit) {
        return Err(NoChunk);
    }
    let Some(end) = received.iter().take(MAX_LINE_BYTES).position(|&byte| byte == b'\n') else {
        return if received.len() < MAX_LINE_BYTES { Ok(None) } else { Err(NoChunk) };
    };
    let digits = received[..end].split(|&byte| byte == b';').next().unwrap_or_default();
    let size = number(digits.trim_ascii(), 16).ok_or(NoChunk)?;
    received.advance(end + 1);
    Ok(Some(size))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn chunks_that_come_a_byte_at_a_time() {
        for (version, sent, expected_body, expected_step) in [
            (Version::HTTP_11, "2 \r\nab\r\n1;x=y\nc\n000\n", "abc", Step::End),
            (Version::HTTP_11, "2\r\nab\r\n", "ab", Step::NeedsMore),
            (Version::HTTP_11, "2\r\nabc\r\n0\r\n", "ab", Step::Malformed),
            (Version::HTTP_11, "0x2\r\nab", "", Step::Malformed),
            (Version::HTTP_11, "ffffffffffffffffff\r\n", "", Step::Malformed),
            (Version::HTTP_10, "<p>", "<p>", Step::NeedsMore),
            (Version::HTTP_10, "1\r\na\r\n<p>", "a", Step::Malformed),
        ] {
            let mut parser = BodyParser::new(Framing::Chunked, version);
            let mut received = BytesMut::new();
            let mut body = Vec::new();
            for byte in sent.bytes() {
                received.extend([byte]);
                while let Step::Data(data) = parser.step(&mut received) {
                    body.extend(data);
                }
            }
            assert_eq!((&body[..], parser.step(&mut received)), (expected_body.as_bytes(), expected_step), "{sent:?}");
        }
    }
}
