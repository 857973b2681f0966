//! The pass over a page's markup that makes its outline.

use std::borrow::Cow;

use encoding_rs::UTF_8;

use super::{Detail, Outline, Reference, ReferenceKind};
use crate::assets::{self, MAX_CSS_BYTES};
use crate::directives::refresh_target;
use crate::scan::{MAX_LINKS, StreamedTag, Tag, has_rel, is_followed};
use seine_html::markup::{HtmlToken, Markup};

const MAX_TEXT_CHARS: usize = 200;
const MAX_DESCRIPTION_CHARS: usize = 1000;
/// How much of an anchor's text is kept before its white space is collapsed.
const MAX_RAW_TEXT_BYTES: usize = 4096;
/// The crawl's limits on links and on assets, together.
const MAX_REFERENCES: usize = 2 * MAX_LINKS;

#[derive(Default)]
pub struct OutlineScan {
    outline: Outline,
    base: Option<String>,
    open_anchor: Option<OpenAnchor>,
    /// An `<h1>` is open, and has had no content yet.
    is_in_empty_heading: bool,
    detail: Detail,
}

struct OpenAnchor {
    /// Its place among the references.
    place: usize,
    raw_text: String,
}

impl OutlineScan {
    pub fn new(detail: Detail) -> Self {
        Self { detail, ..Self::default() }
    }

    /// Gives the outline with its URLs as they are written, and the page's `<base>`.
    pub fn run(mut self, html: &str) -> (Outline, Option<String>) {
        self.add_markup(html.as_bytes(), false);
        self.close_anchor();
        (self.outline, self.base)
    }

    fn add_markup(&mut self, html: &[u8], is_in_noscript: bool) {
        // The element that has just started.
        let mut parent = Cow::<[u8]>::default();
        for token in Markup::new(html) {
            if self.outline.references.len() + self.outline.generators.len() + self.outline.anchors.len()
                > MAX_REFERENCES
            {
                break;
            }
            match token {
                HtmlToken::Start(tag) => {
                    // Most tags have no attribute, and only these mean anything without one.
                    if tag.may_have_attributes() || matches!(&*tag.name, b"a" | b"br" | b"h1" | b"img") {
                        self.add_element(&StreamedTag { tag: &tag, encoding: UTF_8 });
                    }
                    parent = tag.name;
                }
                HtmlToken::End(name) => match &*name {
                    b"a" => self.close_anchor(),
                    b"h1" => self.is_in_empty_heading = false,
                    _ => {}
                },
                HtmlToken::Text(text) => self.add_text(text),
                HtmlToken::RawText(inner) if *parent == *b"noscript" && !is_in_noscript => self.add_markup(inner, true),
                HtmlToken::RawText(css) if *parent == *b"style" => {
                    let css = String::from_utf8_lossy(&css[..css.len().min(MAX_CSS_BYTES)]);
                    self.add_assets(assets::in_css(&css), ReferenceKind::Asset);
                }
                HtmlToken::RawText(_) => {}
            }
        }
    }

    fn add_element(&mut self, tag: &impl Tag) {
        if self.detail == Detail::Anchors {
            self.outline.anchors.extend(tag.get("id"));
            if tag.name() == b"a" {
                self.outline.anchors.extend(tag.get("name"));
            }
        }
        let first_asset = self.outline.references.len();
        let urls = assets::in_element(tag);
        if !urls.is_empty() {
            self.add_assets(urls, asset_kind(tag));
        }
        match tag.name() {
            b"a" => {
                self.close_anchor();
                let place = self.outline.references.len();
                self.add_link(tag, "href", ReferenceKind::Link);
                if place < self.outline.references.len() && self.detail != Detail::Urls {
                    self.open_anchor = Some(OpenAnchor { place, raw_text: String::new() });
                }
            }
            b"area" => self.add_link(tag, "href", ReferenceKind::Link),
            b"frame" | b"iframe" => self.add_link(tag, "src", ReferenceKind::Frame),
            b"link" => self.add_link_element(tag),
            b"meta" => self.add_meta(tag),
            b"img" => self.add_image(tag, first_asset),
            b"br" => self.add_text(b" "),
            b"h1" => self.is_in_empty_heading = true,
            b"base" => self.base = self.base.take().or_else(|| tag.get("href")),
            _ => {}
        }
    }

    fn add_assets(&mut self, urls: Vec<String>, kind: ReferenceKind) {
        // An empty URL, or a fragment alone, would stand for the base.
        let urls = urls.into_iter().filter(|url| !url.trim().is_empty() && !url.starts_with('#'));
        // A placeholder that is written into the page must not be taken for the image.
        let urls = urls.filter(|url| !url.starts_with("data:"));
        self.outline.references.extend(urls.map(|url| Reference::new(url, kind)));
    }

    fn add_link(&mut self, tag: &impl Tag, attribute: &str, kind: ReferenceKind) {
        let Some(href) = tag.get(attribute) else { return };
        let (text, rel) = match self.detail {
            Detail::Urls => (None, None),
            _ => (label(tag), attribute_text(tag, "rel").map(|rel| rel.to_lowercase())),
        };
        let language = if kind == ReferenceKind::Hreflang { attribute_text(tag, "hreflang") } else { None };
        self.outline.references.push(Reference { text, rel, language, ..Reference::new(href, kind) });
    }

    fn add_link_element(&mut self, tag: &impl Tag) {
        let Some(rels) = tag.get("rel").filter(|rels| is_followed(rels)) else { return };
        let kind = if has_rel(&rels, "canonical") {
            ReferenceKind::Canonical
        } else if has_rel(&rels, "alternate") && tag.get("hreflang").is_some() {
            ReferenceKind::Hreflang
        } else {
            ReferenceKind::Related
        };
        self.add_link(tag, "href", kind);
    }

    fn add_meta(&mut self, tag: &impl Tag) {
        let is = |name, wanted: &str| tag.get(name).is_some_and(|value| value.trim().eq_ignore_ascii_case(wanted));
        let content = || tag.get("content").unwrap_or_default();
        if is("name", "generator") {
            self.outline.generators.extend(tidy(&content(), MAX_TEXT_CHARS));
        } else if is("name", "description") && self.outline.description.is_none() {
            self.outline.description = tidy(&content(), MAX_DESCRIPTION_CHARS);
        } else if is("http-equiv", "refresh")
            && let Some(target) = refresh_target(&content())
        {
            self.outline.references.push(Reference::new(target.to_owned(), ReferenceKind::Refresh));
        }
    }

    /// The image's URLs, if it has any, start at `place` among the references.
    fn add_image(&mut self, tag: &impl Tag, place: usize) {
        self.count_heading();
        if let Some(image) = self.outline.references.get_mut(place) {
            let is_decoration = tag.get("role").is_some_and(|role| matches!(role.trim(), "presentation" | "none"))
                || tag.get("aria-hidden").is_some_and(|hidden| hidden.trim() == "true");
            image.lacks_alt = tag.get("alt").is_none() && !is_decoration;
            image.text = attribute_text(tag, "alt");
        }
        if let Some(anchor) = self.open_anchor.as_ref().and_then(|open| self.outline.references.get_mut(open.place)) {
            anchor.text = anchor.text.take().or_else(|| label(tag));
        }
    }

    fn add_text(&mut self, text: &[u8]) {
        if self.is_in_empty_heading && !text.trim_ascii().is_empty() {
            self.count_heading();
        }
        if let Some(open) = &mut self.open_anchor {
            let text = String::from_utf8_lossy(text);
            let room = MAX_RAW_TEXT_BYTES.saturating_sub(open.raw_text.len());
            open.raw_text.push_str(&text[..text.floor_char_boundary(room)]);
        }
    }

    fn count_heading(&mut self) {
        self.outline.main_headings += usize::from(self.is_in_empty_heading);
        self.is_in_empty_heading = false;
    }

    fn close_anchor(&mut self) {
        if let Some(open) = self.open_anchor.take()
            && let Some(text) = tidy(&htmlize::unescape(open.raw_text), MAX_TEXT_CHARS)
            && let Some(anchor) = self.outline.references.get_mut(open.place)
        {
            anchor.text = Some(text);
        }
    }
}

fn asset_kind(tag: &impl Tag) -> ReferenceKind {
    let rels = || tag.get("rel").unwrap_or_default().to_ascii_lowercase();
    match tag.name() {
        b"img" | b"image" | b"input" => ReferenceKind::Image,
        // Only the sources of a `<picture>` have a `srcset`.
        b"source" if tag.get("src").is_none() => ReferenceKind::Image,
        b"source" | b"audio" | b"video" | b"track" | b"embed" | b"object" => ReferenceKind::Media,
        b"script" => ReferenceKind::Script,
        b"link" if rels().contains("stylesheet") => ReferenceKind::Style,
        b"link" if rels().contains("icon") => ReferenceKind::Image,
        _ => ReferenceKind::Asset,
    }
}

/// The words that stand for an element that has no text.
fn label(tag: &impl Tag) -> Option<String> {
    ["aria-label", "alt", "title"].into_iter().find_map(|name| attribute_text(tag, name))
}

fn attribute_text(tag: &impl Tag, name: &str) -> Option<String> {
    tidy(&tag.get(name)?, MAX_TEXT_CHARS)
}

/// With its white space collapsed. `None` if nothing is left.
fn tidy(text: &str, max_chars: usize) -> Option<String> {
    let mut words = String::with_capacity(text.len().min(max_chars));
    for word in text.split_whitespace().take(max_chars) {
        if !words.is_empty() {
            words.push(' ');
        }
        words.push_str(word);
    }
    if words.len() > max_chars
        && let Some((end, _)) = words.char_indices().nth(max_chars)
    {
        words.truncate(end);
    }
    (!words.is_empty()).then_some(words)
}
