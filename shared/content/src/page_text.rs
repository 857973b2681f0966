//! A page's text, and the words and relations of its links. It takes a second pass, which few pages need.

use encoding_rs::Encoding;

use seine_html::markup::{HtmlToken, Markup};

/// Enough to tell two pages apart. It bounds the work on a huge one.
const MAX_TEXT_BYTES: usize = 256 * 1024;
const MAX_HTML_BYTES: usize = 8 << 20;
const MAX_ANCHORS: usize = 10_000;
const MAX_ANCHOR_TEXT_BYTES: usize = 200;

#[derive(Default)]
pub struct PageText {
    /// Its title and all its other text, with a space for each tag.
    pub text: String,
    pub anchors: Vec<WrittenLink>,
    /// The paths of its images, with a space after each.
    pub images: String,
}

/// An `a` or a `link` element.
pub struct WrittenLink {
    pub href: String,
    pub rels: String,
    pub text: String,
}

impl PageText {
    pub fn of(html: &[u8], encoding: &'static Encoding) -> Self {
        let html = encoding.decode(&html[..html.len().min(MAX_HTML_BYTES)]).0;
        let mut page = Self::default();
        let mut is_in_anchor = false;
        let mut is_in_title = false;
        for token in Markup::new(html.as_bytes()) {
            match token {
                HtmlToken::Start(tag) => {
                    is_in_title = *tag.name == *b"title";
                    let get = |name| tag.get(name, encoding_rs::UTF_8);
                    if *tag.name == *b"img"
                        && page.images.len() < MAX_TEXT_BYTES
                        && let Some(source) = get("src")
                    {
                        page.images.extend([source.split('?').next().unwrap_or_default(), " "]);
                    }
                    if matches!(&*tag.name, b"a" | b"link")
                        && page.anchors.len() < MAX_ANCHORS
                        && let Some(href) = get("href")
                    {
                        is_in_anchor = *tag.name == *b"a";
                        page.anchors.push(WrittenLink {
                            href,
                            rels: get("rel").unwrap_or_default(),
                            text: String::new(),
                        });
                    }
                }
                HtmlToken::End(name) if *name == *b"a" => is_in_anchor = false,
                HtmlToken::Text(text) => page.add_text(text, is_in_anchor),
                HtmlToken::RawText(text) if is_in_title => page.add_text(text, false),
                HtmlToken::End(_) | HtmlToken::RawText(_) => {}
            }
        }
        page
    }

    fn add_text(&mut self, written: &[u8], is_in_anchor: bool) {
        let written = written.trim_ascii();
        if written.is_empty() {
            return;
        }
        let text = htmlize::unescape(String::from_utf8_lossy(&written[..written.len().min(MAX_TEXT_BYTES)]));
        if self.text.len() < MAX_TEXT_BYTES {
            self.text.extend([&text, " "]);
        }
        if let Some(anchor) = self.anchors.last_mut()
            && is_in_anchor
            && anchor.text.len() < MAX_ANCHOR_TEXT_BYTES
        {
            anchor.text.extend([&text[..text.floor_char_boundary(MAX_ANCHOR_TEXT_BYTES)], " "]);
        }
    }
}
