//! Turning bytes into text: the one place where Seine guesses an encoding.
//!
//! `encoding_rs` does all the decoding, and lets a byte order mark overrule any encoding that is chosen here.

use std::borrow::Cow;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};
use seine_model::url;

const UTF_8_BOM: &[u8] = b"\xef\xbb\xbf";
/// How much of a file the detector reads.
const DETECTOR_BYTES: usize = 256 * 1024;

/// Decodes a file that a user wrote: seeds, settings or the blocklist. Every line of the result ends with `\n`.
///
/// The detector is told to expect a Western European file, as it would for a page under `.fr`. A list of domains gives
/// it little to go on, and without that hint it reads `œuvre.fr` in Windows-1252 as `śuvre.fr`.
pub fn decode_user_file(bytes: &[u8]) -> Cow<'_, str> {
    let encoding = match utf_16_without_bom(bytes) {
        Some(encoding) => encoding,
        None if str::from_utf8(bytes).is_ok() => UTF_8,
        None => detect_legacy_encoding(bytes, Some(b"fr")),
    };
    let (text, _, _) = encoding.decode(bytes);
    if text.contains('\r') { Cow::Owned(text.replace("\r\n", "\n").replace('\r', "\n")) } else { text }
}

/// Decodes a robots.txt to ASCII, in which every other byte is a percent-escape.
///
/// No encoding is guessed, because rules are compared with URLs byte by byte (RFC 9309, 2.2.2). A site that writes
/// `/café` in Windows-1252 forbids `/caf%E9`.
pub fn decode_robots(bytes: &[u8]) -> String {
    // Section 2.3 asks for UTF-8, but a site whose editor saved UTF-16 means its rules all the same.
    let decoded = match Encoding::for_bom(bytes) {
        Some((encoding, _)) if encoding != UTF_8 => Some(encoding.decode(bytes).0),
        _ => None,
    };
    let bytes = decoded.as_deref().map_or(bytes, str::as_bytes);
    // Google's parser also skips the first one or two bytes of a byte order mark, which `encoding_rs` does not.
    let bom_length = bytes.iter().zip(UTF_8_BOM).take_while(|(byte, mark)| byte == mark).count();
    url::escape_non_ascii(&bytes[bom_length..])
}

/// The encoding of a sitemap or a feed, from its first bytes (XML 1.0, appendix F).
///
/// A file that declares nothing is UTF-8. `chardetng` is not asked, because one bad byte would make it choose another
/// encoding, and that would garble every other URL in the file.
pub fn sitemap_encoding(head: &[u8]) -> &'static Encoding {
    // A response can hold anything, so it takes two ASCII characters in a row to show UTF-16.
    if let Some(start) = head.first_chunk::<4>()
        && start.is_ascii()
        && let Some(encoding) = utf_16_without_bom(start)
        && utf_16_without_bom(&start[2..]) == Some(encoding)
    {
        return encoding;
    }
    // A declaration that can be read as ASCII is not in UTF-16, whatever it says.
    in_xml_declaration(head).map_or(UTF_8, Encoding::output_encoding)
}

/// The last resort, for a page that names its encoding nowhere.
pub fn guess_page_encoding(page: &[u8]) -> &'static Encoding {
    // This is the browsers' default. It matters where a link's query has a character reference.
    if page.is_ascii() {
        return WINDOWS_1252;
    }
    // A character that is cut at the very end is still UTF-8.
    if str::from_utf8(page).err().is_none_or(|error| error.error_len().is_none()) {
        return UTF_8;
    }
    detect_legacy_encoding(page, None)
}

fn detect_legacy_encoding(bytes: &[u8], top_level_domain: Option<&[u8]>) -> &'static Encoding {
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(&bytes[..bytes.len().min(DETECTOR_BYTES)], false);
    detector.guess(top_level_domain, Utf8Detection::Deny)
}

/// Neither library detects UTF-16 without a byte order mark. Half of its first character is a zero byte.
fn utf_16_without_bom(bytes: &[u8]) -> Option<&'static Encoding> {
    match bytes {
        [1..=255, 0, ..] => Some(UTF_16LE),
        [0, 1..=255, ..] => Some(UTF_16BE),
        _ => None,
    }
}

/// Neither library reads `<?xml encoding="…"?>`. It need not come first, since servers print warnings before it.
fn in_xml_declaration(head: &[u8]) -> Option<&'static Encoding> {
    let mut tags = head.split(|&byte| byte == b'<').skip(1);
    let tag = tags.find(|tag| tag.get(..5).is_some_and(|start| start.trim_ascii().eq_ignore_ascii_case(b"?xml")))?;
    let tag = String::from_utf8_lossy(tag).to_ascii_lowercase();
    let (_, after_name) = tag.split_once("encoding")?;
    let label = after_name.split(['"', '\'']).nth(1)?;
    Encoding::for_label(label.as_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn little_endian(text: &str) -> Vec<u8> {
        text.encode_utf16().flat_map(u16::to_le_bytes).collect()
    }

    fn big_endian(text: &str) -> Vec<u8> {
        text.encode_utf16().flat_map(u16::to_be_bytes).collect()
    }

    #[test]
    fn a_users_file_reads_the_same_in_every_encoding() {
        // The last three are what a detector gets wrong, and what looks like UTF-8 that was cut short.
        for text in ["bücher.de", "café.fr", "é.fr", "œuvre.fr", "a.com/£5", "a.com/café"] {
            let with_bom = format!("\u{feff}{text}");
            for file in [
                WINDOWS_1252.encode(text).0.into_owned(),
                text.as_bytes().to_vec(),
                with_bom.as_bytes().to_vec(),
                little_endian(&with_bom),
                big_endian(&with_bom),
            ] {
                assert_eq!(decode_user_file(&file), text, "{}", file.escape_ascii());
            }
        }
        assert_eq!(decode_user_file(&little_endian("é.fr")), "é.fr");
        assert_eq!(decode_user_file(&big_endian("é.fr")), "é.fr");
    }

    #[test]
    fn any_one_western_letter_in_a_list_of_domains_is_read_as_windows_1252() {
        for letter in "àáâãäåæçèéêëìíîïðñòóôõöøùúûüýþÿßœšž".chars() {
            for text in [format!("{letter}.com"), format!("a.com\nb{letter}c.de\n"), format!("a.com/caf{letter}")] {
                assert_eq!(decode_user_file(&WINDOWS_1252.encode(&text).0), text);
            }
        }
    }

    #[test]
    fn a_spreadsheet_in_another_legacy_encoding_is_detected() {
        for (encoding, text) in [
            (encoding_rs::SHIFT_JIS, "名前,url\n東京の観光案内のページ,https://example.jp/観光\n"),
            (encoding_rs::WINDOWS_1251, "название,url\nГлавная страница магазина,https://пример.рф/каталог\n"),
        ] {
            assert_eq!(decode_user_file(&encoding.encode(text).0), text);
        }
    }

    #[test]
    fn every_line_ending_becomes_a_newline() {
        assert_eq!(decode_user_file(b"a\r\nb\rc\nd\r\r\ne"), "a\nb\nc\nd\n\ne");
    }

    #[test]
    fn a_robots_txt_keeps_its_bytes_and_loses_its_byte_order_mark() {
        for (file, expected) in [
            (&b"/caf\xe9"[..], "/caf%E9"),
            ("/café".as_bytes(), "/caf%C3%A9"),
            (&little_endian("\u{feff}/café"), "/caf%C3%A9"),
            (b"\xef\xbb\xbf/a", "/a"),
            (b"\xef\xbb/a", "/a"),
            (b"\xef/a", "/a"),
            (b"\xef\x11\xbf/a", "\x11%BF/a"),
        ] {
            assert_eq!(decode_robots(file), expected, "{}", file.escape_ascii());
        }
    }

    #[test]
    fn a_sitemap_is_utf_8_unless_it_shows_otherwise() {
        for (head, expected) in [
            (&b"<urlset>caf\xe9 cr\xe8me"[..], UTF_8),
            (b"a\0<urlset>", UTF_8),
            (b"<?xml version='1.0' encoding='UTF-16'?>", UTF_8),
            (b"<br>Warning <?XML version='1.0' Encoding = \"latin1\"?>", WINDOWS_1252),
            (&little_endian("<urlset>"), UTF_16LE),
            (&big_endian("<urlset>"), UTF_16BE),
        ] {
            assert_eq!(sitemap_encoding(head), expected, "{}", head.escape_ascii());
        }
    }
}
