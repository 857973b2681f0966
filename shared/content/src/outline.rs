//! What reports need of a page, and the crawl does not.

use encoding_rs::UTF_8;
use seine_model::message::Page;
use seine_model::url;

use crate::markup::{HtmlToken, Markup, StartTag};
use crate::resolve::{MAX_LINK_BYTES, Resolver};
use crate::scan::MAX_LINKS;
use crate::sniff::{self, Html};

const MAX_TEXT_CHARS: usize = 200;
/// How much of an anchor's text is kept before its white space is collapsed.
const MAX_RAW_TEXT_BYTES: usize = 4096;

#[derive(Debug, Default)]
pub struct Outline {
    /// Links and frames in the page's order, whether or not the crawl may follow them.
    pub anchors: Vec<Anchor>,
    /// The content of each `<meta name="generator">`.
    pub generators: Vec<String>,
    pub scripts: Vec<String>,
}

#[derive(Debug)]
pub struct Anchor {
    pub url: String,
    /// Its text, or else the words that replace it, such as its image's `alt`.
    pub text: Option<String>,
}

/// What the page says, with URLs as written.
#[derive(Default)]
struct RawOutline {
    base: Option<String>,
    anchors: Vec<RawAnchor>,
    /// The anchor that text belongs to.
    open: Option<usize>,
    generators: Vec<String>,
    scripts: Vec<String>,
}

struct RawAnchor {
    href: String,
    raw_text: String,
    label: Option<String>,
}

impl Outline {
    /// Empty unless the page is HTML that can be read.
    pub fn of(page: &Page, max_decoded: usize) -> Self {
        Self::of_html(page, max_decoded).unwrap_or_default()
    }

    fn of_html(page: &Page, max_decoded: usize) -> Option<Self> {
        let content_type = page.facts.content_type.as_deref();
        if !sniff::declared(content_type).may_be_html() {
            return None;
        }
        let html = Html::of(crate::body::content_of(page, max_decoded).ok()?, content_type)?;
        let raw = RawOutline::scan(&html.text());
        let resolver = Resolver::new(url::parse(&page.url)?, raw.base.as_deref(), html.page_encoding);
        // A long base makes each short link long.
        let mut bytes = 0;
        let mut resolve = |href: &str| {
            if bytes > MAX_LINK_BYTES {
                return None;
            }
            let url = resolver.resolve(href)?;
            bytes += url.len();
            Some(url)
        };
        let scripts = raw.scripts.iter().filter_map(|src| resolve(src)).collect();
        let mut anchors = Vec::new();
        for anchor in raw.anchors {
            if let Some(url) = resolve(&anchor.href) {
                anchors.push(Anchor { url, text: tidy(&htmlize::unescape(anchor.raw_text)).or(anchor.label) });
            }
        }
        Some(Self { anchors, generators: raw.generators, scripts })
    }
}

impl RawOutline {
    fn scan(html: &str) -> Self {
        let mut raw = Self::default();
        for token in Markup::new(html.as_bytes()) {
            if raw.anchors.len() + raw.scripts.len() + raw.generators.len() > MAX_LINKS {
                break;
            }
            match token {
                HtmlToken::Start(tag) => raw.add_element(&tag),
                HtmlToken::End(name) if *name == *b"a" => raw.open = None,
                HtmlToken::Text(text) => raw.add_text(&String::from_utf8_lossy(text)),
                HtmlToken::End(_) | HtmlToken::RawText(_) => {}
            }
        }
        raw
    }

    fn add_element(&mut self, tag: &StartTag) {
        let get = |name| tag.get(name, UTF_8);
        let label = || ["aria-label", "alt", "title"].into_iter().find_map(|name| tidy(&get(name)?));
        let anchor = |name| Some(RawAnchor { href: get(name)?, raw_text: String::new(), label: label() });
        let open = self.open.and_then(|at| self.anchors.get_mut(at));
        match (&*tag.name, open) {
            (b"a", _) => {
                let anchor = anchor("href");
                self.open = anchor.is_some().then_some(self.anchors.len());
                self.anchors.extend(anchor);
            }
            (b"area", _) => self.anchors.extend(anchor("href")),
            (b"frame" | b"iframe", _) => self.anchors.extend(anchor("src")),
            (b"img", Some(open)) => open.label = open.label.take().or_else(label),
            (b"br", Some(open)) => open.raw_text.push(' '),
            (b"base", _) => self.base = self.base.take().or_else(|| get("href")),
            (b"meta", _) if get("name").is_some_and(|name| name.trim().eq_ignore_ascii_case("generator")) => {
                self.generators.extend(get("content").as_deref().and_then(tidy));
            }
            (b"script", _) => self.scripts.extend(get("src")),
            _ => {}
        }
    }

    fn add_text(&mut self, text: &str) {
        if let Some(open) = self.open.and_then(|at| self.anchors.get_mut(at)) {
            let room = MAX_RAW_TEXT_BYTES.saturating_sub(open.raw_text.len());
            open.raw_text.push_str(&text[..text.floor_char_boundary(room)]);
        }
    }
}

fn tidy(text: &str) -> Option<String> {
    let words = text.split_whitespace().collect::<Vec<_>>().join(" ");
    (!words.is_empty()).then(|| words.chars().take(MAX_TEXT_CHARS).collect())
}
