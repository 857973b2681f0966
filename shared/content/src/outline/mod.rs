//! What reports need of a page, and the crawl does not.

mod scan;

use seine_model::message::Page;
use seine_model::url;

use self::scan::OutlineScan;
use crate::headers::HeaderLinks;
use crate::resolve::{MAX_LINK_BYTES, Resolver};
use crate::sniff::Html;

#[derive(Debug, Default)]
pub struct Outline {
    /// In the page's order, whether or not the crawl may follow them.
    pub references: Vec<Reference>,
    /// The content of each `<meta name="generator">`.
    pub generators: Vec<String>,
    /// The content of the first `<meta name="description">` that has any.
    pub description: Option<String>,
    /// How many `<h1>` have a text or an image.
    pub main_headings: usize,
    /// Each `id`, and each `name` of an `<a>`, which a link's fragment can name. Only if they were asked for.
    pub anchors: Vec<String>,
}

/// A URL that a response names.
#[derive(Debug)]
pub struct Reference {
    pub url: String,
    pub kind: ReferenceKind,
    /// As it is written, without its `#`.
    pub fragment: Option<String>,
    /// A link's text, or else the words that replace it, such as its image's `alt`.
    pub text: Option<String>,
    pub rel: Option<String>,
    /// The `hreflang` of a translation.
    pub language: Option<String>,
    /// It is an `<img>` that has no `alt`, and does not say in another way that it is only decoration.
    pub lacks_alt: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ReferenceKind {
    Link,
    Frame,
    Refresh,
    Canonical,
    Hreflang,
    /// Any other `<link>` or `Link` header that leads to a page or a feed, such as `next`.
    Related,
    Image,
    Style,
    Script,
    Media,
    /// Anything else that is loaded for display, such as a font.
    Asset,
    /// A URL that a sitemap lists, or a sitemap that a robots.txt or an index names.
    Sitemap,
    /// An entry of a feed.
    Feed,
    Redirect,
}

impl ReferenceKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Link => "link",
            Self::Frame => "frame",
            Self::Refresh => "refresh",
            Self::Canonical => "canonical",
            Self::Hreflang => "hreflang",
            Self::Related => "related",
            Self::Image => "image",
            Self::Style => "style",
            Self::Script => "script",
            Self::Media => "media",
            Self::Asset => "asset",
            Self::Sitemap => "sitemap",
            Self::Feed => "feed",
            Self::Redirect => "redirect",
        }
    }

    /// Whether it takes a visitor of the page to its target.
    pub fn leads_on(self) -> bool {
        matches!(self, Self::Link | Self::Frame | Self::Refresh)
    }

    /// Whether a browser requests it to display the page.
    pub fn is_loaded(self) -> bool {
        matches!(self, Self::Frame | Self::Image | Self::Style | Self::Script | Self::Media | Self::Asset)
    }
}

impl Reference {
    pub fn new(url: String, kind: ReferenceKind) -> Self {
        Self { url, kind, fragment: None, text: None, rel: None, language: None, lacks_alt: false }
    }
}

/// How much an outline has. Each has all that the one before has, and takes longer to make.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Detail {
    Urls,
    /// The links' `text` and `rel`.
    #[default]
    Texts,
    /// The page's `anchors`.
    Anchors,
}

impl Outline {
    /// `None` unless the page is HTML that can be read.
    pub fn of(page: &Page, max_decoded: usize) -> Option<Self> {
        Self::with_detail(page, max_decoded, Detail::default())
    }

    pub fn with_detail(page: &Page, max_decoded: usize, detail: Detail) -> Option<Self> {
        let html = Html::of_page(page, max_decoded)?;
        let (mut outline, base) = OutlineScan::new(detail).run(&html.text());
        let resolver = Resolver::new(url::parse(&page.url)?, base.as_deref(), html.page_encoding);
        // A long base makes each short link long. As in the crawl, links and assets have a limit each.
        let mut link_bytes = 0;
        let mut asset_bytes = 0;
        outline.references.retain_mut(|reference| {
            let bytes = if reference.kind.is_loaded() { &mut asset_bytes } else { &mut link_bytes };
            if *bytes > MAX_LINK_BYTES {
                return false;
            }
            let route = || resolver.routes(std::iter::once(&*reference.url)).pop();
            let route = if page.is_dom() && reference.kind.leads_on() { route() } else { None };
            let Some(url) = route.or_else(|| resolver.resolve(&reference.url)) else { return false };
            *bytes += url.len();
            reference.fragment = reference.url.split_once('#').map(|(_, fragment)| fragment.trim_end().to_owned());
            reference.url = url;
            true
        });
        outline.add_header_links(page);
        Some(outline)
    }

    fn add_header_links(&mut self, page: &Page) {
        let HeaderLinks { urls, canonical, .. } = HeaderLinks::of(page);
        for url in urls {
            let kind = if canonical.as_ref() == Some(&url) { ReferenceKind::Canonical } else { ReferenceKind::Related };
            // Many pages say the same in a `<link>`, and with more detail.
            if !self.references.iter().any(|known| known.url == url && known.kind != ReferenceKind::Link) {
                self.references.push(Reference::new(url, kind));
            }
        }
    }
}

#[cfg(test)]
mod tests;
