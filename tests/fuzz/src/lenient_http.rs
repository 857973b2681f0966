//! The parsers of the fetcher's lenient client. They come by path, since their crate would bring TLS and NATS along.

#[allow(dead_code)]
#[path = "../../../stages/fetcher/src/lenient/body.rs"]
mod body;
#[allow(dead_code)]
#[path = "../../../stages/fetcher/src/lenient/head.rs"]
mod head;

use bytes::{Buf, BytesMut};

use self::body::{BodyParser, Step};
use self::head::HeadParser;

pub fn response(sent: &[u8]) {
    assert_eq!(read_in_pieces(sent, 1), read_in_pieces(sent, usize::MAX));
}

/// Gives the head as text, the body, and how the body ended. `None` if there is no head that can be used.
fn read_in_pieces(sent: &[u8], piece_length: usize) -> Option<(String, Vec<u8>, Step)> {
    let mut pieces = sent.chunks(piece_length);
    let mut received = BytesMut::new();
    let mut parser = HeadParser::default();
    let head = loop {
        received.extend_from_slice(pieces.next()?);
        if let Some((head, length)) = parser.parse(&received).ok()? {
            received.advance(length);
            break head;
        }
    };

    let mut parser = BodyParser::new(head.framing().ok()?, head.version);
    let mut body = Vec::new();
    loop {
        match parser.step(&mut received) {
            Step::Data(data) => body.extend_from_slice(&data),
            Step::NeedsMore if pieces.len() > 0 => received.extend_from_slice(pieces.next()?),
            last => return Some((format!("{head:?}"), body, last)),
        }
    }
}
