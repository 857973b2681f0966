//! A page's character encoding, by the HTML standard's order: BOM, header, markup, and then a guess.

use encoding_rs::{Encoding, UTF_8, WINDOWS_1252, X_USER_DEFINED};
use seine_rules::text::guess_page_encoding;

use seine_html::markup::{HtmlToken, Markup, StartTag};

/// The standard's prescan reads 1024 bytes, but browsers also honour a later declaration in the head.
const PRESCAN_BYTES: usize = 16 * 1024;
const STANDARD_PRESCAN_BYTES: usize = 1024;
const RAW_TEXT_TAGS: [&str; 6] = ["<script", "<style", "<title", "<noscript", "<textarea", "<iframe"];

pub fn detect(html: &[u8], content_type: Option<&str>) -> &'static Encoding {
    let by_bom = Encoding::for_bom(html).map(|(encoding, _)| encoding);
    by_bom
        .or_else(|| in_content_type(content_type?))
        .or_else(|| in_markup(html, content_type))
        .unwrap_or_else(|| guess_page_encoding(html))
}

pub fn in_markup(html: &[u8], content_type: Option<&str>) -> Option<&'static Encoding> {
    // XML 1.0, 4.3.3: XHTML is UTF-8 unless its declaration says otherwise.
    if content_type.is_some_and(|content_type| content_type.contains("xml")) {
        return Some(in_xml_declaration(html).unwrap_or(UTF_8));
    }
    in_meta(html).or_else(|| in_raw_text(html)).or_else(|| in_xml_declaration(html))
}

/// The standard's prescan does not know that some elements hold text, and so finds a `meta` within them too.
fn in_raw_text(html: &[u8]) -> Option<&'static Encoding> {
    let mut start = String::from_utf8_lossy(&html[..html.len().min(STANDARD_PRESCAN_BYTES)]).to_ascii_lowercase();
    if !start.contains("charset") {
        return None;
    }
    for tag in RAW_TEXT_TAGS {
        start = start.replace(tag, "<b");
    }
    in_meta(start.as_bytes())
}

/// As in browsers, a page's declaration counts only at its very start.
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
    for token in Markup::new(&html[..html.len().min(PRESCAN_BYTES)]) {
        if let HtmlToken::Start(tag) = token
            && *tag.name == *b"meta"
            && let Some(encoding) = named_by_meta(&tag)
        {
            // A declaration that could be read as ASCII is not in UTF-16, whatever it says.
            return Some(if encoding == X_USER_DEFINED { WINDOWS_1252 } else { encoding.output_encoding() });
        }
    }
    None
}

fn named_by_meta(meta: &StartTag) -> Option<&'static Encoding> {
    if let Some(label) = meta.get("charset", WINDOWS_1252) {
        return Encoding::for_label(label.as_bytes());
    }
    let content = meta.get("content", WINDOWS_1252)?;
    if !meta.get("http-equiv", WINDOWS_1252)?.eq_ignore_ascii_case("content-type") {
        return None;
    }
    in_content_type(&content)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_order_of_the_sources() {
        let meta = &b"<meta charset=koi8-r>"[..];
        let xml = &b"<?xml version='1.0' encoding='gbk'?>"[..];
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
    #[ignore = "needs the public test sets in SEINE_TEST_DATA"]
    fn the_public_set_of_encodings() {
        let data = std::env::var_os("SEINE_TEST_DATA").expect("SEINE_TEST_DATA is not set");
        let mut cases = 0;
        let mut wrong = Vec::new();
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
