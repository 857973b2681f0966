//! Where inline SVG and MathML end (HTML, 13.2.6.5). In them, a `<script>` or a `<title>` holds markup and not text.

use std::borrow::Cow;

use super::StartTag;

const MAX_OPEN: usize = 256;

pub enum Namespace<'a> {
    Html,
    /// With the open elements, all of them foreign.
    Foreign(Vec<Cow<'a, [u8]>>),
    /// HTML and foreign elements are mixed. It lasts until so many more `svg` or `math` have been closed.
    Unknown(usize),
}

impl<'a> Namespace<'a> {
    pub fn is_foreign(&self) -> bool {
        matches!(self, Self::Foreign(_))
    }

    pub fn is_unknown(&self) -> bool {
        matches!(self, Self::Unknown(_))
    }

    #[inline]
    pub fn open(&mut self, tag: &StartTag<'a>) {
        let opens_a_root = || is_root(&tag.name) && !tag.is_self_closing;
        match self {
            Self::Html if opens_a_root() => *self = Self::Foreign(vec![tag.name.clone()]),
            Self::Html => {}
            Self::Unknown(roots) => *roots += usize::from(opens_a_root()),
            Self::Foreign(open) if may_be_html(tag, open) => {
                *self = Self::Unknown(roots_in(open) + usize::from(opens_a_root()));
            }
            Self::Foreign(open) => {
                if !tag.is_self_closing {
                    open.push(tag.name.clone());
                }
            }
        }
    }

    #[inline]
    pub fn close(&mut self, name: &[u8]) {
        match self {
            Self::Html => {}
            Self::Unknown(1) if is_root(name) => *self = Self::Html,
            Self::Unknown(roots) => *roots -= usize::from(is_root(name)),
            Self::Foreign(open) => match open.iter().rposition(|element| **element == *name) {
                Some(0) => *self = Self::Html,
                Some(at) => open.truncate(at),
                // It may close an HTML element around them all.
                None => *self = Self::Unknown(roots_in(open)),
            },
        }
    }
}

fn may_be_html(tag: &StartTag, open: &[Cow<[u8]>]) -> bool {
    open.len() >= MAX_OPEN || breaks_out(&tag.name) || open.last().is_some_and(|parent| holds_html(parent))
}

fn holds_html(name: &[u8]) -> bool {
    matches!(name, b"foreignobject" | b"desc" | b"title" | b"annotation-xml")
        || matches!(name, b"mi" | b"mo" | b"mn" | b"ms" | b"mtext")
}

/// Whether it ends whatever foreign elements are open. `font` does only with certain attributes.
fn breaks_out(name: &[u8]) -> bool {
    matches!(name, b"b" | b"big" | b"blockquote" | b"body" | b"br" | b"center" | b"code" | b"dd" | b"div" | b"dl")
        || matches!(name, b"dt" | b"em" | b"embed" | b"font" | [b'h', b'1'..=b'6'] | b"head" | b"hr" | b"i" | b"img")
        || matches!(name, b"li" | b"listing" | b"menu" | b"meta" | b"nobr" | b"ol" | b"p" | b"pre" | b"ruby" | b"s")
        || matches!(name, b"small" | b"span" | b"strong" | b"strike" | b"sub" | b"sup" | b"table" | b"tt" | b"u")
        || matches!(name, b"ul" | b"var")
}

#[inline]
pub fn is_root(name: &[u8]) -> bool {
    matches!(name, b"svg" | b"math")
}

fn roots_in(open: &[Cow<[u8]>]) -> usize {
    open.iter().filter(|name| is_root(name)).count()
}
