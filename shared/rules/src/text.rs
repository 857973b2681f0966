//! Turning the bytes of a text file into text.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};

/// Decodes a text file as editors and spreadsheets save them: UTF-8 or UTF-16, else Windows-1252.
pub fn decode_text(bytes: &[u8]) -> Cow<'_, str> {
    let encoding: &'static Encoding = match bytes {
        [1..=255, 0, ..] => UTF_16LE,
        [0, 1..=255, ..] => UTF_16BE,
        _ if str::from_utf8(bytes).is_ok() => UTF_8,
        _ => WINDOWS_1252,
    };
    // A byte order mark overrides the guess.
    encoding.decode(bytes).0
}
