//! What HTML says to a crawler. One streaming pass reads it, and a tree takes over where that cannot be sure.

mod regions;
mod stream;
#[cfg(test)]
mod tests;
mod tree;

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8};
use seine_model::AGENT;
use seine_model::message::UrlList;
use seine_model::url::MAX_URL_LENGTH;

pub use self::regions::Region;
use self::regions::Regions;
pub use self::stream::StreamedTag;
use crate::assets;
use crate::directives::{RobotsDirectives, is_prompt_refresh, refresh_target};
use crate::scripts::{self, ScriptKind};

/// The limit on a page's links, and separately on its assets. Repeats count.
pub const MAX_LINKS: usize = 200_000;
const MAX_TITLE_BYTES: usize = 8192;
/// A tree takes many times the memory of its page. A larger page gets the stream's best guess.
const MAX_TREE_BYTES: usize = 4 << 20;
/// The same for all its `<noscript>` elements together.
const MAX_NOSCRIPT_TREE_BYTES: usize = 256 << 10;
/// A longer URL is dropped anyway, unless its fragment makes it so long.
const MAX_HREF_BYTES: usize = 8192;
/// The limit on a page's links and assets together, as they are written.
const MAX_WRITTEN_BYTES: usize = 24 << 20;
/// Each `<noscript>` takes a pass of its own.
const MAX_NOSCRIPTS: usize = 1000;
const FOLLOWED_RELS: [&str; 5] = ["canonical", "next", "prev", "previous", "alternate"];

/// An element, from the stream or from the tree.
pub trait Tag {
    /// In lower case.
    fn name(&self) -> &[u8];
    /// With its character references resolved.
    fn value(&self, attribute: &str) -> Option<Cow<'_, str>>;

    fn get(&self, attribute: &str) -> Option<String> {
        self.value(attribute).map(Cow::into_owned)
    }
}

/// What is looked for besides links.
#[derive(Clone, Copy, Default)]
pub struct Wanted<'a> {
    pub regions: &'a [Region],
    pub assets: bool,
    /// Frames, what scripts load, and the target of every `<link>`. It goes with `assets`.
    pub archival: bool,
}

/// What a page says, with character references resolved and URLs as written.
#[derive(Default)]
pub struct Scan {
    pub base: Option<String>,
    pub links: UrlList,
    /// Those of `links` that are in a region that was looked for.
    pub links_in_regions: Vec<(Region, String)>,
    /// If they were looked for.
    pub assets: Vec<String>,
    /// Those of `links` that are frames, if they were looked for.
    pub frames: Vec<String>,
    /// Strings in the page's scripts that look like the URL of a script or a style sheet, if they were looked for.
    pub likely_assets: Vec<String>,
    /// Feeds of one post's comments or of one archive, as WordPress names them. They list nothing that pages do not.
    pub minor_feeds: Vec<String>,
    /// Where a refresh sends the reader within seconds. Unless it is empty, it is among `links` too.
    pub moves_to: Option<String>,
    /// An element such as `<script/>` has taken in the markup after it, which it would not do in XML.
    pub has_unclosed_raw_text: bool,
    pub canonical: Option<String>,
    pub language: Option<String>,
    pub robots: RobotsDirectives,
    /// The content of the meta tag `tdm-reservation`.
    pub tdm_reservation: Option<String>,
    /// A limit has left some out.
    pub has_more_links: bool,
    /// It was read only up to where too many elements were open.
    pub is_too_deep: bool,
    title: Option<String>,
    written_bytes: usize,
    /// Of the last `<script>` that has started.
    script_kind: ScriptKind,
    /// The HTML within each `<noscript>` that may hold something that is looked for.
    noscripts: Vec<String>,
}

pub fn scan(html: &[u8], encoding: &'static Encoding, wanted: Wanted) -> Scan {
    let mut scan = pass(html, encoding, wanted, html.len() <= MAX_TREE_BYTES);
    let mut noscript_bytes = 0;
    // We run no scripts, so what a page offers in their place is meant for us. Its directives are not the page's.
    for inner_html in std::mem::take(&mut scan.noscripts) {
        noscript_bytes += inner_html.len();
        let may_build_tree = noscript_bytes <= MAX_NOSCRIPT_TREE_BYTES;
        let Scan { links, assets, frames, has_more_links, .. } =
            pass(inner_html.as_bytes(), UTF_8, Wanted { regions: &[], ..wanted }, may_build_tree);
        scan.has_more_links |= has_more_links;
        for link in links.iter() {
            scan.add_link(Some(link));
        }
        scan.add_assets(assets);
        for frame in frames {
            scan.add_frame(Some(frame));
        }
    }
    scan
}

fn pass(html: &[u8], encoding: &'static Encoding, wanted: Wanted, may_build_tree: bool) -> Scan {
    if may_build_tree {
        let certain = stream::scan(html, encoding, wanted, true);
        if let Some(scan) = certain.or_else(|| tree::scan(&encoding.decode(html).0, wanted)) {
            return scan;
        }
    }
    stream::scan(html, encoding, wanted, false).unwrap_or_default()
}

fn shortened(href: &str) -> &str {
    if href.len() <= MAX_HREF_BYTES {
        return href;
    }
    let href = href.trim_ascii();
    &href[..href.floor_char_boundary(MAX_HREF_BYTES)]
}

/// Whether a link with these relations leads to a page.
pub fn is_followed(rels: &str) -> bool {
    FOLLOWED_RELS.into_iter().any(|rel| has_rel(rels, rel)) && !has_rel(rels, "stylesheet")
}

/// Whether a link with these relations only has the browser open a connection early.
pub fn names_only_a_host(rels: &str) -> bool {
    has_rel(rels, "preconnect") || has_rel(rels, "dns-prefetch")
}

/// Whether an `alternate` of this type is the page again, as data for programs.
pub fn is_api_copy(content_type: &str) -> bool {
    let content_type = content_type.to_ascii_lowercase();
    content_type.contains("json") || content_type.contains("oembed")
}

fn is_minor_feed(href: &str, content_type: &str) -> bool {
    (content_type.contains("rss") || content_type.contains("atom"))
        && (href.ends_with("/feed/") || href.contains("?feed="))
}

pub fn has_rel(rels: &str, wanted: &str) -> bool {
    rels.split_ascii_whitespace().any(|rel| rel.eq_ignore_ascii_case(wanted))
}

/// What an element says to a crawler, assets aside.
enum ElementRole {
    Anchor,
    /// A link, in the attribute of this name.
    UrlAttribute(&'static str),
    Base,
    Root,
    Link,
    Meta,
}

impl ElementRole {
    #[inline]
    fn of(name: &[u8]) -> Option<Self> {
        Some(match name {
            b"a" => Self::Anchor,
            b"area" => Self::UrlAttribute("href"),
            b"frame" | b"iframe" => Self::UrlAttribute("src"),
            b"base" => Self::Base,
            b"html" => Self::Root,
            b"link" => Self::Link,
            b"meta" => Self::Meta,
            _ => return None,
        })
    }
}

impl Scan {
    /// Empty unless the region was looked for.
    pub fn links_in(&self, wanted: Region) -> impl Iterator<Item = &str> {
        self.links_in_regions.iter().filter(move |(region, _)| *region == wanted).map(|(_, href)| href.as_str())
    }

    pub fn title(&self) -> Option<String> {
        let title = self.title.as_deref()?;
        let words = title[..title.floor_char_boundary(MAX_TITLE_BYTES)].split_ascii_whitespace();
        Some(words.collect::<Vec<_>>().join(" ")).filter(|title| !title.is_empty())
    }

    #[inline]
    fn add_element(&mut self, tag: &impl Tag, regions: impl FnOnce() -> Regions, wanted: Wanted) {
        match ElementRole::of(tag.name()) {
            Some(ElementRole::Anchor) => self.add_anchor(tag, regions(), wanted),
            Some(ElementRole::UrlAttribute(attribute)) => self.add_link(tag.value(attribute).as_deref()),
            Some(ElementRole::Base) => self.base = self.base.take().or_else(|| tag.get("href")),
            Some(ElementRole::Root) => self.language = self.language.take().or_else(|| tag.get("lang")),
            Some(ElementRole::Link) => self.add_link_element(tag, wanted),
            Some(ElementRole::Meta) => self.add_meta(tag),
            None => {}
        }
        if wanted.assets {
            self.add_assets(assets::in_element(tag));
            match tag.name() {
                b"frame" | b"iframe" if wanted.archival => self.add_frame(tag.get("src")),
                b"script" if wanted.archival => self.script_kind = ScriptKind::of_element(tag),
                _ => {}
            }
        }
    }

    fn add_frame(&mut self, href: Option<String>) {
        if let Some(href) = href.as_deref().and_then(|href| self.within_limits(href, self.frames.len())) {
            self.frames.push(href.to_owned());
        }
    }

    fn add_script(&mut self, script: &str) {
        for url in scripts::urls_in(script, self.script_kind) {
            if url.is_import {
                self.add_assets(vec![url.href]);
            } else if let Some(href) = self.within_limits(&url.href, self.likely_assets.len()) {
                self.likely_assets.push(href.to_owned());
            }
        }
    }

    fn add_link(&mut self, href: Option<&str>) {
        if let Some(href) = href.and_then(|href| self.within_limits(href, self.links.len())) {
            self.links.push(href);
        }
    }

    /// Counts a URL that is to join `count` others. `None` if there is no room for it.
    fn within_limits<'a>(&mut self, href: &'a str, count: usize) -> Option<&'a str> {
        if count >= MAX_LINKS || self.written_bytes > MAX_WRITTEN_BYTES {
            self.has_more_links = true;
            return None;
        }
        let href = shortened(href);
        self.written_bytes += href.len();
        Some(href)
    }

    /// What lies beyond may hold links.
    fn start_of<'a>(&mut self, text: &'a [u8], most_bytes: usize) -> &'a [u8] {
        self.has_more_links |= text.len() > most_bytes;
        &text[..text.len().min(most_bytes)]
    }

    fn add_anchor(&mut self, anchor: &impl Tag, regions: Regions, wanted: Wanted) {
        let Some(href) = anchor.value("href") else { return self.add_link(anchor.value("xlink:href").as_deref()) };
        let Some(href) = self.within_limits(&href, self.links.len()) else { return };
        for &region in wanted.regions {
            if regions.has(region) {
                self.links_in_regions.push((region, href.to_owned()));
            }
        }
        self.links.push(href);
    }

    fn add_assets(&mut self, urls: Vec<String>) {
        for url in urls {
            // An image that is written into the page is no URL to fetch, and must not use up the room for those.
            if url.len() > MAX_URL_LENGTH && url.starts_with("data:") {
                continue;
            }
            if let Some(url) = self.within_limits(&url, self.assets.len()) {
                self.assets.push(url.to_owned());
            }
        }
    }

    fn add_style(&mut self, css: &str) {
        self.add_assets(assets::in_css(css));
    }

    fn add_noscript(&mut self, inner_html: String, wanted: Wanted) {
        // Every link comes with `href`, `frame` or `refresh`.
        let has = |word: &[u8; 4]| inner_html.as_bytes().windows(4).any(|window| window.eq_ignore_ascii_case(word));
        let is_wanted = inner_html.contains('<') && (wanted.assets || [b"href", b"fram", b"refr"].into_iter().any(has));
        if is_wanted && self.noscripts.len() < MAX_NOSCRIPTS {
            self.noscripts.push(inner_html);
        }
    }

    fn add_link_element(&mut self, tag: &dyn Tag, wanted: Wanted) {
        let Some(rels) = tag.value("rel") else { return };
        let is_archived = wanted.archival && !assets::is_loaded(&rels) && !names_only_a_host(&rels);
        if !is_followed(&rels) && !is_archived {
            return;
        }
        let href = tag.get("href");
        if has_rel(&rels, "canonical") && self.canonical.is_none() {
            self.canonical.clone_from(&href);
        }
        if has_rel(&rels, "alternate")
            && !wanted.archival
            && let Some(content_type) = tag.get("type")
        {
            if is_api_copy(&content_type) {
                return;
            }
            if let Some(feed) = href.as_ref().filter(|href| is_minor_feed(href, &content_type))
                && self.minor_feeds.len() < MAX_LINKS
            {
                let feed = self.within_limits(feed, self.minor_feeds.len());
                return self.minor_feeds.extend(feed.map(str::to_owned));
            }
        }
        self.add_link(href.as_deref());
    }

    fn add_meta(&mut self, tag: &dyn Tag) {
        let is = |value: &Option<Cow<str>>, wanted: &[&str]| {
            value.as_ref().is_some_and(|value| wanted.iter().any(|word| word.eq_ignore_ascii_case(value.trim())))
        };
        let content = || tag.get("content").unwrap_or_default();
        let name = tag.value("name");
        if is(&name, &["robots", AGENT]) {
            self.robots.add(&content());
        } else if is(&name, &["tdm-reservation"]) {
            self.tdm_reservation = Some(content());
        } else if is(&tag.value("http-equiv"), &["refresh"]) {
            let content = content();
            let target = refresh_target(&content);
            if self.moves_to.is_none() && is_prompt_refresh(&content) {
                // Without a URL, the page reloads itself.
                self.moves_to = Some(target.unwrap_or_default().to_owned());
            }
            self.add_link(target);
        }
    }
}
