//! XHTML, rewritten as the HTML that means the same, so that one scanner and one tree serve both.
//!
//! As HTML, `<script src="a.js"/>` would open a script that takes in the rest of the page.

use quick_xml::Reader;
use quick_xml::events::{BytesStart, Event};

const NAMESPACE: &str = "http://www.w3.org/1999/xhtml";
/// How far the root element is looked for.
const PROLOG_BYTES: usize = 4096;
const VOID_ELEMENTS: [&str; 14] =
    ["area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "param", "source", "track", "wbr"];

/// Whether the document's root is XHTML's `html`. A feed or a sitemap may name that namespace too.
pub fn has_html_root(body: &[u8]) -> bool {
    let start = encoding_rs::UTF_8.decode(&body[..body.len().min(PROLOG_BYTES)]).0;
    let mut reader = Reader::from_str(&start);
    loop {
        match reader.read_event() {
            Ok(Event::Start(root)) => return local_name(root.name().as_ref()) == "html" && root.contains(NAMESPACE),
            Ok(Event::Eof) | Err(_) => return false,
            Ok(_) => {}
        }
    }
}

/// `None` if the document is not well-formed. It is then most likely HTML under the wrong type.
pub fn to_html(xml: &str) -> Option<String> {
    let mut reader = Reader::from_str(xml);
    reader.config_mut().allow_dangling_amp = true;
    let mut html = String::with_capacity(xml.len() + xml.len() / 8);
    let mut is_in_raw_text = false;
    loop {
        match reader.read_event().ok()? {
            Event::Start(tag) => {
                is_in_raw_text = matches!(local_name(tag.name().as_ref()), "script" | "style");
                write_start(&mut html, &tag);
            }
            Event::Empty(tag) => {
                write_start(&mut html, &tag);
                write_end(&mut html, tag.name().as_ref());
            }
            Event::End(tag) => {
                is_in_raw_text = false;
                write_end(&mut html, tag.name().as_ref());
            }
            Event::Text(text) => html.push_str(&text),
            Event::GeneralRef(name) => html.extend(["&", &name, ";"]),
            // In HTML, only `</` can end a script or a style, and nothing in them is unescaped.
            Event::CData(text) if is_in_raw_text => html.push_str(&text.replace("</", "<\\/")),
            Event::CData(text) => html.push_str(&text.replace('&', "&amp;").replace('<', "&lt;")),
            Event::Eof => return Some(html),
            Event::Comment(_) | Event::Decl(_) | Event::PI(_) | Event::DocType(_) => {}
        }
    }
}

fn local_name(name: &str) -> &str {
    name.rsplit(':').next().unwrap_or(name)
}

fn write_start(html: &mut String, tag: &BytesStart) {
    let name = tag.name().into_inner();
    let attributes = &tag[name.len()..];
    html.extend(["<", local_name(name)]);
    if local_name(name) == "html" {
        html.push_str(&attributes.replace("xml:lang", "lang"));
    } else {
        html.push_str(attributes);
    }
    html.push('>');
}

/// HTML would take `</br>` for another line break.
fn write_end(html: &mut String, name: &str) {
    if !VOID_ELEMENTS.contains(&local_name(name)) {
        html.extend(["</", local_name(name), ">"]);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_differs_from_html_is_rewritten() {
        let xml = "<?xml version='1.0'?><h:html xml:lang='de'><h:script src='a.js'/><br/><p><![CDATA[1 < 2]]>&nbsp;</p>\
            <script><![CDATA[a < b</script>]]></script></h:html>";
        let html = "<html lang='de'><script src='a.js'></script><br><p>1 &lt; 2&nbsp;</p>\
            <script>a < b<\\/script></script></html>";
        assert_eq!(to_html(xml).as_deref(), Some(html));
        assert_eq!(to_html("<html><p>one<br>two</p></html>"), None);
    }

    #[test]
    fn a_feed_that_names_the_namespace_is_no_page() {
        assert!(has_html_root(format!("\u{feff}<?xml version='1.0'?><!-- a --><html xmlns='{NAMESPACE}'>").as_bytes()));
        assert!(!has_html_root(format!("<feed xmlns:x='{NAMESPACE}'><html xmlns='{NAMESPACE}'>").as_bytes()));
    }
}
