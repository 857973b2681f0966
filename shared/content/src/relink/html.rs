//! Which parts of HTML hold URLs, and which would keep a copy from loading its files.

use std::borrow::Cow;
use std::collections::HashSet;

use encoding_rs::UTF_8;
use seine_html::markup::{HtmlToken, Markup};

use super::{Edits, Relinker, Role};
use crate::assets;
use crate::directives::refresh_target;
use crate::scan::{StreamedTag, Tag, has_rel, names_only_a_host};
use crate::scripts::ScriptKind;

/// Of HTML within `<noscript>` or `srcdoc`.
const MAX_NESTING: u32 = 3;

pub(super) fn base_of(html: &str) -> Option<String> {
    Markup::new(html.as_bytes()).find_map(|token| match token {
        HtmlToken::Start(tag) if *tag.name == *b"base" => tag.get("href", UTF_8),
        _ => None,
    })
}

/// An element before the doctype would put the page into quirks mode. 0 if the page has none.
pub(super) fn end_of_doctype(html: &str) -> usize {
    // Comments may come before it.
    const SEARCHED_BYTES: usize = 8192;
    let start = html[..html.floor_char_boundary(SEARCHED_BYTES)].to_ascii_lowercase();
    start.find("<!doctype").and_then(|at| Some(at + start[at..].find('>')? + 1)).unwrap_or(0)
}

/// Whether the attribute would keep files on a disk from being used, or would have the browser ask a site.
fn must_go(element: &dyn Tag, attribute: &str) -> bool {
    match (element.name(), attribute) {
        // A file has no origin to share, and a changed one no longer has its hash.
        (_, "crossorigin" | "integrity" | "ping") | (b"base", "href") => true,
        (b"meta", "content") => has_http_equiv(element, "content-security-policy"),
        (b"link", "href") => element.get("rel").is_some_and(|rels| {
            let is_hint = names_only_a_host(&rels) || has_rel(&rels, "prefetch") || has_rel(&rels, "prerender");
            is_hint && !assets::is_loaded(&rels) && !has_rel(&rels, "next")
        }),
        _ => false,
    }
}

fn has_http_equiv(meta: &dyn Tag, name: &str) -> bool {
    meta.get("http-equiv").is_some_and(|given| given.trim().eq_ignore_ascii_case(name))
}

impl Relinker<'_> {
    pub(super) fn html(&mut self, html: &str, nesting: u32) -> Option<String> {
        let mut edits = Edits::of(html);
        // The element that has just started.
        let mut parent = Cow::<[u8]>::default();
        let mut script_kind = ScriptKind::Inline;
        for token in Markup::new(html.as_bytes()) {
            match token {
                HtmlToken::Start(tag) => {
                    let element = StreamedTag { tag: &tag, encoding: UTF_8 };
                    self.attributes(&element, &mut edits, nesting);
                    if element.name() == b"script" {
                        script_kind = ScriptKind::of_element(&element);
                    }
                    parent = tag.name;
                }
                HtmlToken::End(_) => parent = Cow::default(),
                HtmlToken::Text([]) | HtmlToken::RawText([]) => {}
                HtmlToken::Text(text) | HtmlToken::RawText(text) => {
                    let span = edits.span_of(text);
                    let text = &html[span.clone()];
                    let changed = match &*parent {
                        b"style" => self.css(text),
                        b"script" => self.script(text, script_kind),
                        b"noscript" if nesting < MAX_NESTING => self.html(text, nesting + 1),
                        _ => None,
                    };
                    if let Some(changed) = changed {
                        edits.replace(span, &changed);
                    }
                }
            }
        }
        edits.finish()
    }

    fn attributes(&mut self, element: &StreamedTag, edits: &mut Edits, nesting: u32) {
        let mut seen = HashSet::new();
        let asset_attributes = assets::attributes_of(element);
        for (name, value, whole) in element.tag.whole_attributes() {
            let name = String::from_utf8_lossy(name).to_ascii_lowercase();
            // A browser ignores a repeated attribute, but would not once the first is gone.
            if !seen.insert(name.clone()) || must_go(element, &name) {
                edits.replace(edits.span_of(whole), "");
                continue;
            }
            let value = htmlize::unescape_attribute(String::from_utf8_lossy(value));
            let changed = match (element.name(), name.as_str()) {
                (_, name) if asset_attributes.0.contains(&name) => self.href(&value, Role::Asset),
                (_, name) if asset_attributes.1.contains(&name) => self.srcset(&value),
                (b"frame" | b"iframe", "src") => self.href(&value, Role::Asset),
                (b"iframe", "srcdoc") if nesting < MAX_NESTING => self.html(&value, nesting + 1),
                (b"a" | b"area" | b"link", "href" | "xlink:href") | (b"form", "action") | (_, "formaction") => {
                    self.href(&value, Role::Link)
                }
                (b"meta", "content") if has_http_equiv(element, "refresh") => self.refresh(&value),
                (_, "style") => self.css(&value),
                _ => None,
            };
            if let Some(changed) = changed.filter(|changed| *changed != value) {
                edits.replace(edits.span_of(whole), &format!("{name}=\"{}\"", htmlize::escape_attribute(changed)));
            }
        }
    }

    fn srcset(&mut self, set: &str) -> Option<String> {
        let mut edits = Edits::of(set);
        for written in assets::in_srcset(set) {
            if let Some(href) = self.href(written, Role::Asset) {
                edits.replace(edits.span_of(written.as_bytes()), &href);
            }
        }
        edits.finish()
    }

    fn refresh(&mut self, content: &str) -> Option<String> {
        let target = refresh_target(content)?;
        let mut edits = Edits::of(content);
        edits.replace(edits.span_of(target.as_bytes()), &self.href(target, Role::Link)?);
        edits.finish()
    }
}
