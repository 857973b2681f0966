//! Parts of a page whose links are treated differently.

use std::borrow::Cow;

use seine_html::markup::StartTag;

const MAX_OPEN: usize = 500_000;
/// How far out an end tag's element is looked for. Browsers nest no deeper.
const MAX_SEARCH_DEPTH: usize = 512;
/// After a page's end tags have passed over this many elements in vain, only the innermost are looked at.
const MAX_VAIN_STEPS: usize = 10_000_000;
const SHALLOW_SEARCH_DEPTH: usize = 4;
const MAX_STYLE_BYTES: usize = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Region {
    Header,
    Footer,
    Hidden,
}

/// A set of regions, with one bit for each.
#[derive(Clone, Copy, Default)]
pub struct Regions(u8);

impl Regions {
    pub fn has(self, region: Region) -> bool {
        self.0 & (1 << region as u8) != 0
    }

    /// The regions within an element, given that these are the regions around it.
    pub fn within<'a>(self, name: &[u8], attributes: impl Iterator<Item = (&'a [u8], &'a [u8])>) -> Self {
        let begun = landmark(name).into_iter().chain(attributes.filter_map(|(name, value)| marked_by(name, value)));
        Self(begun.fold(self.0, |bits, region| bits | (1 << region as u8)))
    }
}

fn landmark(name: &[u8]) -> Option<Region> {
    match name {
        b"header" => Some(Region::Header),
        b"footer" => Some(Region::Footer),
        _ => None,
    }
}

fn marked_by(name: &[u8], value: &[u8]) -> Option<Region> {
    let is = |wanted: &str| name.eq_ignore_ascii_case(wanted.as_bytes());
    if is("id") {
        return landmark(value);
    }
    if is("role") {
        return match value {
            b"banner" => Some(Region::Header),
            b"contentinfo" => Some(Region::Footer),
            _ => None,
        };
    }
    let is_hidden = (is("hidden") && value != b"until-found")
        || (is("aria-hidden") && value.eq_ignore_ascii_case(b"true"))
        || (is("style") && hides(value));
    is_hidden.then_some(Region::Hidden)
}

fn hides(style: &[u8]) -> bool {
    let style = &style[..style.len().min(MAX_STYLE_BYTES)];
    let style = String::from_utf8_lossy(style).to_ascii_lowercase().replace(": ", ":");
    ["display:none", "visibility:hidden"].iter().any(|rule| style.contains(rule))
}

/// The elements that are open in a stream of tags, each with the regions within it.
#[derive(Default)]
pub struct OpenElements<'a> {
    stack: Vec<(Cow<'a, [u8]>, Regions)>,
    vain_steps: usize,
}

impl<'a> OpenElements<'a> {
    /// Gives the regions of the element, or `None` if too many are open.
    pub fn open(&mut self, tag: &StartTag<'a>) -> Option<Regions> {
        if matches!(&*tag.name, b"a" | b"p" | b"li" | b"dt" | b"dd" | b"td" | b"th" | b"option") {
            self.stack.pop_if(|(name, _)| *name == tag.name);
        }
        let regions =
            self.stack.last().map_or(Regions::default(), |(_, outer)| *outer).within(&tag.name, tag.attributes());
        if !tag.is_self_closing && !is_void(&tag.name) {
            self.stack.push((tag.name.clone(), regions));
        }
        (self.stack.len() <= MAX_OPEN).then_some(regions)
    }

    pub fn close(&mut self, name: &[u8]) {
        let depth = if self.vain_steps < MAX_VAIN_STEPS { MAX_SEARCH_DEPTH } else { SHALLOW_SEARCH_DEPTH };
        match self.stack.iter().rev().take(depth).position(|(open, _)| **open == *name) {
            Some(inner) => self.stack.truncate(self.stack.len() - inner - 1),
            None => self.vain_steps += depth.min(self.stack.len()),
        }
    }
}

fn is_void(name: &[u8]) -> bool {
    matches!(name, b"area" | b"base" | b"br" | b"col" | b"embed" | b"frame" | b"hr" | b"img" | b"input")
        || matches!(name, b"link" | b"meta" | b"param" | b"source" | b"track" | b"wbr")
}
