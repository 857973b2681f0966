//! The scan in one pass over the tags, without a tree.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8};

use super::regions::{OpenElements, Regions};
use super::{ElementRole, Scan, Tag, Wanted};
use crate::assets::MAX_CSS_BYTES;
use seine_html::markup::{HtmlToken, Markup, StartTag};

/// Enough for the longest title that is kept, in character references.
const MAX_WRITTEN_TITLE_BYTES: usize = 256 << 10;
const MAX_NOSCRIPT_BYTES: usize = 4 << 20;

/// `None` if it `may_give_up`, and meets markup whose meaning depends on the tree.
pub fn scan(html: &[u8], encoding: &'static Encoding, wanted: Wanted, may_give_up: bool) -> Option<Scan> {
    if !encoding.is_ascii_compatible() {
        return scan(encoding.decode(html).0.as_bytes(), UTF_8, wanted, may_give_up);
    }
    let decode = |text| encoding.decode_without_bom_handling(text).0;
    let mut scan = Scan::default();
    let mut markup = Markup::new(html);
    let mut open = (!wanted.regions.is_empty()).then(OpenElements::default);
    // The element that has just started.
    let mut parent = Cow::<[u8]>::default();
    let mut is_parent_self_closed = false;
    let wants_all = open.is_some() || wanted.assets;
    while let Some(token) =
        if wants_all { markup.next() } else { markup.next_wanted(|name| ElementRole::of(name).is_some()) }
    {
        if let HtmlToken::RawText(text) = token {
            scan.has_unclosed_raw_text |= is_parent_self_closed && text.contains(&b'<');
        }
        match (token, &*parent) {
            (HtmlToken::Start(tag), _) => {
                let Some(regions) = open.as_mut().map_or(Some(Regions::default()), |open| open.open(&tag)) else {
                    scan.is_too_deep = true;
                    break;
                };
                scan.add_element(&StreamedTag { tag: &tag, encoding }, || regions, wanted);
                is_parent_self_closed = tag.is_self_closing;
                parent = tag.name;
            }
            (HtmlToken::End(name), _) => {
                if let Some(open) = &mut open {
                    open.close(&name);
                }
                parent = Cow::default();
            }
            (HtmlToken::RawText(text @ [_, ..]), b"title") => {
                let text = &text[..text.len().min(MAX_WRITTEN_TITLE_BYTES)];
                scan.title.get_or_insert_with(|| htmlize::unescape(decode(text)).into_owned());
            }
            (HtmlToken::RawText(text), b"noscript") => {
                let text = scan.start_of(text, MAX_NOSCRIPT_BYTES);
                scan.add_noscript(decode(text).into_owned(), wanted);
            }
            (HtmlToken::RawText(css) | HtmlToken::Text(css), b"style") if wanted.assets => {
                let css = scan.start_of(css, MAX_CSS_BYTES);
                scan.add_style(&decode(css));
            }
            (HtmlToken::RawText(script), b"script") if wanted.archival => scan.add_script(&decode(script)),
            _ => {}
        }
    }
    if markup.has_guessed && may_give_up { None } else { Some(scan) }
}

pub struct StreamedTag<'a> {
    pub tag: &'a StartTag<'a>,
    pub encoding: &'static Encoding,
}

impl Tag for StreamedTag<'_> {
    fn name(&self) -> &[u8] {
        &self.tag.name
    }

    fn value(&self, attribute: &str) -> Option<Cow<'_, str>> {
        self.tag.value(attribute, self.encoding)
    }
}
