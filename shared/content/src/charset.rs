//! A page's character encoding, by the HTML standard's order: BOM, header, markup, and then a guess.

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8, WINDOWS_1252, X_USER_DEFINED};

use crate::markup::{Markup, Token};

/// The standard's prescan reads 1024 bytes, but browsers also honour a later declaration in the head.
const PRESCAN_BYTES: usize = 16 * 1024;
const STANDARD_PRESCAN_BYTES: usize = 1024;
const RAW_TEXT_TAGS: [&str; 6] = ["<script", "<style", "<title", "<noscript", "<textarea", "<iframe"];
const GUESS_BYTES: usize = 256 * 1024;

pub fn detect(html: &[u8], content_type: Option<&str>) -> &'static Encoding {
    let by_bom = Encoding::for_bom(html).map(|(encoding, _)| encoding);
    by_bom
        .or_else(|| in_content_type(content_type?))
        .or_else(|| in_markup(html, content_type))
        .unwrap_or_else(|| guess(html))
}

fn in_markup(html: &[u8], content_type: Option<&str>) -> Option<&'static Encoding> {
    // XML 1.0, 4.3.3: XHTML is UTF-8 unless its declaration says otherwise.
    if content_type.is_some_and(|it| it.contains("xhtml")) {
        return Some(in_xml_declaration(html).unwrap_or(UTF_8));
    }
    in_meta(html).or_else(|| in_raw_text(html)).or_else(|| in_xml_declaration(html))
}

/// The standard's prescan does not know that some elements hold text, and so finds a `meta` within them too.
fn in_raw_text(html: &[u8]) -> Option<&'static Encoding> {
    let start = String::from_utf8_lossy(&html[..html.len().min(STANDARD_PRESCAN_BYTES)]).to_ascii_lowercase();
    let start = Some(start).filter(|start| start.contains("charset"))?;
    in_meta(RAW_TEXT_TAGS.iter().fold(start, |start, tag| start.replace(tag, "<b")).as_bytes())
}

fn in_xml_declaration(html: &[u8]) -> Option<&'static Encoding> {
    let declaration = html.strip_prefix(b"<?xml")?.split(|&byte| byte == b'>').next()?;
    let label = str::from_utf8(declaration).ok()?.split_once("encoding")?.1.split(['"', '\'']).nth(1)?;
    Some(Encoding::for_label(label.as_bytes())?.output_encoding())
}

/// CSS Syntax, 3.2: the header, `@charset`, and else UTF-8. Decoding heeds a BOM first.
pub fn of_css(css: &[u8], content_type: Option<&str>) -> &'static Encoding {
    let by_rule = || Encoding::for_label(css.strip_prefix(b"@charset \"")?.split(|&byte| byte == b'"').next()?);
    content_type.and_then(in_content_type).or_else(|| Some(by_rule()?.output_encoding())).unwrap_or(UTF_8)
}

/// HTML's "extracting a character encoding from a meta element", which does for a header too.
fn in_content_type(content_type: &str) -> Option<&'static Encoding> {
    let lower = content_type.to_ascii_lowercase();
    let value = lower.split("charset").skip(1).find_map(|rest| rest.trim_start().strip_prefix('='))?.trim_start();
    let label = match value.chars().next()? {
        quote @ ('"' | '\'') => value[1..].split_once(quote)?.0,
        _ => value.split(|c: char| c.is_ascii_whitespace() || c == ';' || c == ',').next()?,
    };
    Encoding::for_label(label.as_bytes())
}

fn in_meta(html: &[u8]) -> Option<&'static Encoding> {
    let found = Markup::new(&html[..html.len().min(PRESCAN_BYTES)]).find_map(|token| {
        let Token::Start(meta) = token else { return None };
        let get = |name| (*meta.name == *b"meta").then(|| meta.get(name, WINDOWS_1252))?;
        let is_pragma = || get("http-equiv").is_some_and(|name| name.eq_ignore_ascii_case("content-type"));
        match get("charset") {
            Some(label) => Encoding::for_label(label.as_bytes()),
            None => in_content_type(&get("content").filter(|_| is_pragma())?),
        }
    });
    // A declaration that could be read as ASCII is not in UTF-16, whatever it says.
    found.map(|encoding| if encoding == X_USER_DEFINED { WINDOWS_1252 } else { encoding.output_encoding() })
}

fn guess(html: &[u8]) -> &'static Encoding {
    // The browsers' default. It shows where a link's query has a character reference.
    if html.is_ascii() {
        return WINDOWS_1252;
    }
    // A character that is cut at the very end is still UTF-8.
    if str::from_utf8(html).err().is_none_or(|error| error.error_len().is_none()) {
        return UTF_8;
    }
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(&html[..html.len().min(GUESS_BYTES)], false);
    detector.guess(None, Utf8Detection::Deny)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_order_of_the_sources() {
        let (meta, xml) = (&b"<meta charset=koi8-r>"[..], &b"<?xml version='1.0' encoding='gbk'?>"[..]);
        for (html, content_type, expected) in [
            ([b"\xef\xbb\xbf", meta].concat(), "text/html; charset=big5", "UTF-8"),
            (meta.to_vec(), "text/html;Charset=\"big5\"", "Big5"),
            (meta.to_vec(), "text/html; charset=nonsense", "KOI8-R"),
            ([xml, meta].concat(), "text/html", "KOI8-R"),
            ([xml, meta].concat(), "application/xhtml+xml", "GBK"),
            (xml.to_vec(), "text/html", "GBK"),
            ([b"<NOSCRIPT>", meta].concat(), "text/html", "KOI8-R"),
            ([b"<script>'<meta charset=gbk>'</script>", meta].concat(), "text/html", "KOI8-R"),
            ("café".into(), "text/html", "UTF-8"),
            (b"un caf\xe9 au lait".to_vec(), "text/html", "windows-1252"),
        ] {
            assert_eq!(detect(&html, Some(content_type)).name(), expected, "{}", html.escape_ascii());
        }
    }

    #[test]
    fn public_cases() {
        let Some(data) = std::env::var_os("SEINE_TEST_DATA") else {
            return println!("skipped: SEINE_TEST_DATA is not set");
        };
        let (mut cases, mut wrong) = (0, Vec::new());
        for name in ["tests1.dat", "tests2.dat", "test-yahoo-jp.dat"] {
            let file = std::fs::read(std::path::Path::new(&data).join("encoding").join(name)).unwrap();
            // One character a byte, so that the bytes come back as they were.
            let file = encoding_rs::mem::decode_latin1(&file);
            for (number, case) in file.split("#data\n").enumerate().skip(1) {
                let (html, label) = case.split_once("\n#encoding\n").unwrap();
                let found = detect(&encoding_rs::mem::encode_latin1_lossy(html), None);
                cases += 1;
                if Encoding::for_label(label.as_bytes()) != Some(found) {
                    wrong.push(format!("{name} {number}: {} for {case:.300}", found.name()));
                }
            }
        }
        assert_eq!((cases, wrong), (82, Vec::new()));
    }
}
