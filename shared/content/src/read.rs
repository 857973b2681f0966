//! From one page to its reading and its links. A pure function, so that a replay gives the same.

use std::borrow::Cow;

use seine_model::job::{Extract, JobOptions};
use seine_model::message::{BotWall, LinkGroup, Page};
use seine_model::row::{ParseResult, Reason, ReasonCode};
use seine_model::url::{self, Kind, Lineage, MAX_REDIRECT_HOPS};
use seine_rules::bot_walls;
use seine_rules::redirects::{self, NextHop};

use crate::body::content_of;
use crate::directives::Robots;
use crate::headers::HeaderLinks;
use crate::resolve::{Resolver, cut_if_too_long};
use crate::scan::{MAX_LINKS, Wanted, scan};
use crate::sniff::{self, Declared};
use crate::{assets, charset, extract, listing, rank};

/// So that any one reading fits in a message.
const MAX_TEXT_BYTES: usize = 960 * 1024;
/// RFC 5646, 4.4.1.
const MAX_LANGUAGE_BYTES: usize = 35;
const LINK_LIMIT: &str = "only the first 200,000 links, or 8 MiB of URLs, are followed";
const NESTING_LIMIT: &str = "too many elements are open at once, and the page is read only up to there";

/// What the settings and the page's job ask of a reading.
#[derive(Clone, Copy)]
pub struct ParseOptions {
    pub max_decoded: usize,
    pub sitemaps: bool,
    pub skip_hidden: bool,
    pub assets: bool,
}

impl ParseOptions {
    pub fn new(job: Option<&JobOptions>, max_decoded: usize) -> Self {
        let (sitemaps, skip_hidden, assets) =
            job.map(|it| (it.sitemaps, it.skip_hidden, it.assets)).unwrap_or_default();
        Self { max_decoded, sitemaps, skip_hidden, assets }
    }
}

pub fn read(page: &Page, terms: ParseOptions) -> (ParseResult, Vec<LinkGroup>) {
    let mut reading = ParseResult { capture: page.capture.clone(), ..ParseResult::default() };
    reading.redirect_to = page.redirect_to().map(cut_if_too_long);
    let groups = match reading.redirect_to.clone() {
        _ if page.lineage.kind == Kind::Robots || bot_wall(page).is_some() => Vec::new(),
        Some(target) => Vec::from_iter(redirect(page, target, &mut reading)),
        None if page.facts.is_redirect() => {
            reading.reason =
                Some(Reason::new(ReasonCode::BadRedirect, "there is no `Location` with an HTTP or HTTPS URL"));
            Vec::new()
        }
        None => read_listing(page, terms, &mut reading).unwrap_or_else(|| read_page(page, terms, &mut reading)),
    };
    (reading, groups)
}

/// The bot wall that answered in place of the site, if any did.
pub fn bot_wall(page: &Page) -> Option<BotWall> {
    bot_walls::detect(page, |limit| content_of(page, limit).ok())
}

fn redirect(page: &Page, target: String, reading: &mut ParseResult) -> Option<LinkGroup> {
    let NextHop { mut lineage, is_a_loop } = redirects::follow(page, &target);
    // A return replaces a row, whose kind must stay.
    let is_new = !lineage.is_redirect_revisit();
    // Sites send a sitemap that they lack to their home or login page, which must pass the rules for pages.
    if is_new && lineage.kind == Kind::Sitemap && !listing::is_named_like_one(&target) {
        lineage = (!page.lineage.is_guess()).then_some(Lineage { kind: Kind::Page, ..lineage })?;
    }
    // The same for a missing asset. The page would else have its place in the job as an asset.
    if is_new && lineage.kind == Kind::Asset && assets::leads_to_a_page(&page.url, &target) {
        lineage.kind = Kind::Page;
    }
    if is_a_loop {
        reading.reason =
            Some(Reason::new(ReasonCode::RedirectLoop, "it leads back to a URL of the same chain of redirects"));
    } else if lineage.hops > MAX_REDIRECT_HOPS {
        reading.reason =
            Some(Reason::new(ReasonCode::RedirectHops, format!("more than {MAX_REDIRECT_HOPS} redirects in a row")));
    }
    Some(LinkGroup::new(format!("redirect {} {}", lineage.hops, page.url), lineage, vec![target]))
}

/// `None` for a response that is to be read as a page.
fn read_listing(page: &Page, terms: ParseOptions, reading: &mut ParseResult) -> Option<Vec<LinkGroup>> {
    let body = (terms.sitemaps && listing::may_be_one(page)).then(|| decode(page, terms, reading)).flatten();
    let groups = body.as_ref().and_then(|body| listing::read(page, body, reading));
    if groups.is_none() && body.is_some() && page.lineage.kind == Kind::Sitemap {
        reading.reason = Some(Reason::new(ReasonCode::NoSitemap, "the body is neither a sitemap nor a feed"));
    }
    // A page that was named as a sitemap has its place in the job under that name. A guess only finds a soft 404.
    groups.or_else(|| page.lineage.is_guess().then(Vec::new))
}

fn read_page(page: &Page, terms: ParseOptions, reading: &mut ParseResult) -> Vec<LinkGroup> {
    let (mut groups, mut robots) = read_body(page, terms, reading).unwrap_or_default();
    let HeaderLinks { urls, canonical } = HeaderLinks::of(page);
    reading.canonical = reading.canonical.take().or(canonical);
    if !urls.is_empty() && page.lineage.kind != Kind::Asset {
        groups.extend(rank::in_headers(page, urls));
    }
    page.header_texts("x-robots-tag").for_each(|list| robots.add(list));
    reading.noindex = robots.noindex;
    let language = reading.language.as_deref().or_else(|| page.header_texts("content-language").next());
    reading.language =
        language.map(str::trim).filter(|tag| (1..=MAX_LANGUAGE_BYTES).contains(&tag.len())).map(str::to_owned);

    if robots.nofollow {
        reading.reason = Some(Reason::new(ReasonCode::Nofollow, "the page asks that its links not be followed"));
    }
    // An error page's links are its site's menu at best, and an endless trap at worst.
    groups.retain(|group| {
        (200..300).contains(&page.facts.status) && (!robots.nofollow || group.lineage.kind == Kind::Asset)
    });
    groups
}

fn decode<'a>(page: &'a Page, terms: ParseOptions, reading: &mut ParseResult) -> Option<Cow<'a, [u8]>> {
    let limit = terms.max_decoded;
    let decoded = content_of(page, limit.saturating_add(1));
    let mut content =
        decoded.map_err(|cause| reading.reason = Some(Reason::new(ReasonCode::ContentCoding, cause))).ok()?;
    if content.len() > limit {
        reading.reason = Some(Reason::new(
            ReasonCode::DecodedLimit,
            format!("only the first {limit} bytes of the decoded body are read"),
        ));
        content.to_mut().truncate(limit);
    }
    Some(content)
}

/// Fills in what the body says. Gives the links and robots directives of one that is HTML.
fn read_body(page: &Page, terms: ParseOptions, reading: &mut ParseResult) -> Option<(Vec<LinkGroup>, Robots)> {
    let content_type = page.facts.content_type.as_deref();
    let (declared, extract) = (sniff::declared(content_type), page.extract.filter(|_| page.lineage.kind == Kind::Page));
    let is_wanted = match declared {
        Declared::Html | Declared::Unknown => true,
        Declared::PlainText => extract.is_some(),
        Declared::Css => terms.assets,
        Declared::Other => false,
    };
    if !is_wanted {
        return None;
    }
    let body = decode(page, terms, reading)?;
    if declared == Declared::Unknown && !sniff::looks_like_html(&body) {
        return None;
    }
    if declared == Declared::Css {
        let (css, encoding, _) = charset::of_css(&body, content_type).decode(&body);
        let resolver = Resolver::new(url::parse(&page.url)?, None, encoding);
        let hrefs = assets::in_css(&css);
        let (groups, is_cut) = rank::assets(page, &hrefs[..hrefs.len().min(MAX_LINKS)], &resolver);
        note_limit(reading, is_cut || hrefs.len() > MAX_LINKS, ReasonCode::LinkLimit, LINK_LIMIT);
        return Some((groups, Robots::default()));
    }
    let encoding = charset::detect(&body, content_type);
    if declared == Declared::PlainText {
        set_text(reading, encoding.decode(&body).0.into_owned());
        return None;
    }

    // A missing asset that is answered with a page must not lead to that page's assets, and so on.
    let assets = terms.assets && page.lineage.kind != Kind::Asset;
    let scan = scan(&body, encoding, Wanted { regions: &rank::regions(page, terms.skip_hidden), assets });
    let resolver = Resolver::new(url::parse(&page.url)?, scan.base.as_deref(), encoding);
    match extract {
        Some(Extract::Text) => set_text(reading, extract::text(&encoding.decode(&body).0)),
        Some(Extract::Markdown) => set_text(reading, extract::markdown(&encoding.decode(&body).0, &resolver.base)),
        None => {}
    }
    reading.title = scan.title();
    reading.canonical = scan.canonical.as_deref().and_then(|href| resolver.resolve(href));
    reading.language.clone_from(&scan.language);
    let (links, has_more) = resolver.resolve_all(&scan.links);
    // Assets first, so that an image that is also linked to is admitted as one.
    let (mut groups, has_more_assets) = rank::assets(page, &scan.assets, &resolver);
    note_limit(reading, has_more || has_more_assets || scan.has_more_links, ReasonCode::LinkLimit, LINK_LIMIT);
    note_limit(reading, scan.is_too_deep, ReasonCode::NestingLimit, NESTING_LIMIT);
    groups.extend(rank::groups(page, &scan, &resolver, links));
    Some((groups, scan.robots))
}

fn note_limit(reading: &mut ParseResult, is_reached: bool, code: ReasonCode, detail: &str) {
    if is_reached {
        reading.reason = Some(Reason::new(code, detail));
    }
}

fn set_text(reading: &mut ParseResult, mut text: String) {
    if text.len() > MAX_TEXT_BYTES {
        reading.reason = Some(Reason::new(
            ReasonCode::TextLimit,
            format!("the text is cut at {MAX_TEXT_BYTES} of {} bytes", text.len()),
        ));
        text.truncate(text.floor_char_boundary(MAX_TEXT_BYTES));
    }
    reading.text = Some(text);
}

#[cfg(test)]
mod tests;
