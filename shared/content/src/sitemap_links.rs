//! From a response that is a sitemap or a feed to its links.

use encoding_rs::UTF_8;
use seine_model::message::{LinkGroup, Page};
use seine_model::row::ParseResult;
use seine_model::url::{self, Kind, Lineage, SITEMAP_URL_PRIORITY, Source};

use crate::resolve::Resolver;
use crate::sitemap::{self, Format};

/// A sitemap that a page links to, or that is a seed, is admitted as a page. It is read all the same.
pub fn may_be_one(page: &Page) -> bool {
    let content_type = page.facts.content_type.as_deref().unwrap_or_default().to_ascii_lowercase();
    let is_candidate = !content_type.contains("html") && (page.lineage.is_seed() || content_type.contains("xml"));
    (200..300).contains(&page.facts.status) && (page.lineage.kind == Kind::Sitemap || is_candidate)
}

pub fn is_named_like_one(url: &str) -> bool {
    let path = url::split_origin(url).1.split('?').next().unwrap_or_default().to_ascii_lowercase();
    ["sitemap", "feed", "rss", "atom"].iter().any(|word| path.contains(word))
        || [".xml", ".gz", ".txt"].iter().any(|extension| path.ends_with(extension))
}

/// `None` if the body is no sitemap.
pub fn read(page: &Page, body: &[u8], result: &mut ParseResult) -> Option<Vec<LinkGroup>> {
    let own_url = url::parse(&page.url)?;
    let mut sitemap = sitemap::read(body, &own_url)?;
    result.reason = sitemap.cut.map(|cut| cut.reason());
    if sitemap.format == Format::Text && page.facts.truncated.is_some() {
        // The last line may be half a URL.
        sitemap.pages.pop();
    }
    let resolver = Resolver::new(own_url, None, UTF_8);
    let resolve = |urls: Vec<String>| urls.iter().filter_map(|url| resolver.resolve(url)).collect();
    // A sitemap's depth is its level of nesting, and a page's is its distance from a seed.
    let is_sitemap = page.lineage.kind == Kind::Sitemap;
    let depth = if is_sitemap { 1 } else { page.lineage.depth + 1 };
    let nesting = if is_sitemap { page.lineage.depth + 1 } else { 2 };
    let listed =
        Lineage { source: Source::Sitemap, depth, priority: SITEMAP_URL_PRIORITY, ..page.lineage.link_from(&page.url) };
    let nested = Lineage::sitemap(Source::Sitemap, &page.url, nesting);
    let mut groups = LinkGroup::split(&page.url, &listed, resolve(sitemap.pages));
    groups.extend(LinkGroup::split(&format!("index {}", page.url), &nested, resolve(sitemap.sitemaps)));
    Some(groups)
}
