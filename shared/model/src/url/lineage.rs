//! How a URL was found, and what it is fetched for.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::url::{BrowserRequest, RedirectChain};

pub const MAX_REDIRECT_HOPS: u8 = 10;
/// The sitemap protocol's limit on one file, uncompressed.
pub const MAX_SITEMAP_BYTES: u64 = 50 << 20;

/// A link has this share of its page's priority.
const LINK_PRIORITY_FACTOR: f64 = 0.9;
pub const SITEMAP_URL_PRIORITY: f64 = 0.1;
/// Sitemap files rank below the URLs in them, so that crawling starts with the first file and not after the last.
const SITEMAP_FILE_PRIORITY: f64 = 0.09;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Page,
    Asset,
    Sitemap,
    Robots,
    /// With `check_links`, a URL that is only checked. Its body is not read.
    Link,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Source {
    Seed,
    Sitemap,
    Link,
    Redirect,
}

/// How a URL was found, and what for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Lineage {
    pub kind: Kind,
    pub source: Source,
    pub source_url: Option<String>,
    /// Links from a seed. A seed and its redirects have depth 0.
    pub depth: u32,
    pub priority: f64,
    /// Redirects in a row that led here.
    pub hops: u8,
    /// A bare domain, to be tried over HTTP if HTTPS gives no response.
    pub try_http: bool,
    /// For a redirect's target. It holds cookies, and so must not be stored as it is.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub chain: Option<Box<RedirectChain>>,
    /// For an asset that a rendered page has asked for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub request: Option<Box<BrowserRequest>>,
    /// For an asset that is a frame: 1 in a page, 2 in such a frame, and so on.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub frames: u8,
}

fn is_zero(number: &u8) -> bool {
    *number == 0
}

impl Lineage {
    pub fn seed(try_http: bool) -> Self {
        Self {
            kind: Kind::Page,
            source: Source::Seed,
            source_url: None,
            depth: 0,
            priority: 1.0,
            hops: 0,
            try_http,
            chain: None,
            request: None,
            frames: 0,
        }
    }

    /// A seed, or where its redirects lead.
    #[inline]
    pub fn is_seed(&self) -> bool {
        self.kind == Kind::Page && self.depth == 0
    }

    /// A second request for a URL, to which its own redirects have led back with new cookies.
    #[inline]
    pub fn is_redirect_revisit(&self) -> bool {
        self.chain.as_ref().is_some_and(|chain| chain.is_redirect_revisit)
    }

    /// The body, in Base64, if the URL is to be requested by POST.
    pub fn post_body(&self) -> Option<&str> {
        self.request.as_ref()?.post_body.as_deref()
    }

    /// See [`BrowserRequest::variant`].
    pub fn variant(&self) -> u64 {
        self.request.as_ref().map_or(0, |request| request.variant)
    }

    /// The lineage without the cookies and URLs of its chain of redirects, and without what a browser has sent.
    pub fn for_the_archive(&self) -> Self {
        let chain = self.chain.as_deref().and_then(RedirectChain::without_secrets).map(Box::new);
        let request = self
            .request
            .as_ref()
            .map(|request| BrowserRequest { variant: request.variant, ..Default::default() }.into());
        Self { chain, request, source_url: self.source_url.clone(), ..*self }
    }

    /// A sitemap that no robots.txt has named, and that we try at one of the usual paths.
    pub fn is_guess(&self) -> bool {
        self.kind == Kind::Sitemap && self.source == Source::Seed
    }

    /// The lineage of a sitemap file that `url` leads to. Its `depth` is its level of nesting, from 1.
    pub fn sitemap(source: Source, url: &str, depth: u32) -> Self {
        let source_url = Some(url.to_owned());
        Self { kind: Kind::Sitemap, source, source_url, depth, priority: SITEMAP_FILE_PRIORITY, ..Self::seed(false) }
    }

    /// The lineage of a link on the page at `url`, which has this lineage.
    pub fn link_from(&self, url: &str) -> Self {
        Self {
            kind: Kind::Page,
            source: Source::Link,
            source_url: Some(url.to_owned()),
            depth: self.depth.saturating_add(1),
            priority: self.priority * LINK_PRIORITY_FACTOR,
            hops: 0,
            try_http: false,
            chain: None,
            request: None,
            frames: 0,
        }
    }

    /// The lineage of an asset of the page at `url`, which has this lineage.
    pub fn asset_of(&self, url: &str) -> Self {
        Self { kind: Kind::Asset, priority: self.priority, ..self.link_from(url) }
    }

    /// The lineage of a frame of the page at `url`, which has this lineage, if that frame is only kept.
    pub fn frame_of(&self, url: &str) -> Self {
        Self { frames: self.frames.saturating_add(1), ..self.asset_of(url) }
    }

    pub fn is_frame(&self) -> bool {
        self.frames > 0
    }

    /// The lineage of the target that `url`, which has this lineage, redirects to.
    pub fn redirect_from(&self, url: &str) -> Self {
        let hops = self.hops.saturating_add(1);
        let source_url = Some(url.to_owned());
        Self { source: Source::Redirect, source_url, hops, try_http: false, chain: None, request: None, ..*self }
    }
}
