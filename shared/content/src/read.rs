//! From one page to its parse result and its links. A pure function, so that a replay gives the same.

use std::borrow::Cow;

use encoding_rs::UTF_8;
use seine_model::job::{Extract, Extraction, JobOptions};
use seine_model::message::{BotWall, LinkGroup, Page};
use seine_model::row::{ParseResult, Reason, ReasonCode};
use seine_model::url::{self, Kind, Lineage, MAX_REDIRECT_HOPS};
use seine_rules::bot_walls;
use seine_rules::redirects::{self, NextHop};

use crate::body::content_of;
use crate::directives::RobotsDirectives;
use crate::extraction::{Extractor, PdfReader};
use crate::headers::HeaderLinks;
use crate::resolve::{Resolver, cut_if_too_long};
use crate::scan::{MAX_LINKS, Scan, Wanted, scan};
use crate::scripts::{self, ScriptKind};
use crate::sniff::{self, DeclaredType, Html};
use crate::trap_signs::{ScannedPage, TrapSigns};
use crate::{assets, charset, codings, findings, link_groups, opt_outs, shell, sitemap_links, xhtml};

/// RFC 5646, 4.4.1.
const MAX_LANGUAGE_BYTES: usize = 35;
const LINK_LIMIT: &str = "only the first 200,000 links, or 8 MiB of URLs, are followed";
const NESTING_LIMIT: &str = "too many elements are open at once, and the page is read only up to there";

/// What the settings and the page's job ask of the parser.
#[derive(Clone, Copy)]
pub struct ParseOptions {
    pub max_decoded: usize,
    pub sitemaps: bool,
    pub skip_hidden: bool,
    pub assets: bool,
    pub archival: bool,
    pub has_default_depth: bool,
    /// Whether a link such as `#/about` leads to a page of its own.
    pub routes: bool,
}

impl ParseOptions {
    pub fn new(job: Option<&JobOptions>, max_decoded: usize) -> Self {
        Self {
            max_decoded,
            sitemaps: job.is_some_and(|job| job.sitemaps),
            skip_hidden: job.is_some_and(|job| job.skip_hidden),
            assets: job.is_some_and(|job| job.fetches_assets() || job.check_links),
            archival: job.is_some_and(|job| job.archival),
            has_default_depth: job.is_some_and(JobOptions::has_default_depth),
            routes: job.is_some_and(JobOptions::renders),
        }
    }
}

/// What a body says that its headers can say too.
#[derive(Default)]
struct BodyLinks {
    groups: Vec<LinkGroup>,
    robots: RobotsDirectives,
    tdm_reservation: Option<String>,
    moves_to: Option<String>,
}

/// A PDF gets no text.
pub fn read(page: &Page, options: ParseOptions) -> (ParseResult, Vec<LinkGroup>) {
    read_with_pdfs(page, options, None)
}

pub fn read_with_pdfs(
    page: &Page,
    options: ParseOptions,
    read_pdf: Option<PdfReader>,
) -> (ParseResult, Vec<LinkGroup>) {
    let mut result = ParseResult { capture: page.capture.clone(), ..ParseResult::default() };
    result.redirect_to = page.redirect_to().map(cut_if_too_long);
    let extractor = Extractor::of(page, read_pdf, &mut result);
    let mut groups = read_response(page, options, extractor.as_ref(), &mut result);
    if let Some(rendering) = &page.rendering {
        result.reason = rendering.fault.clone().or(result.reason);
        result.rendering = Some(rendering.clone());
    }
    groups.extend(findings::group_for(page, &result));
    (result, groups)
}

fn read_response(
    page: &Page,
    options: ParseOptions,
    extractor: Option<&Extractor>,
    result: &mut ParseResult,
) -> Vec<LinkGroup> {
    if page.lineage.kind == Kind::Robots || bot_wall(page).is_some() {
        return Vec::new();
    }
    if let Some(target) = result.redirect_to.clone() {
        // A browser follows the redirects of its own requests, and knows which headers go along.
        if page.lineage.request.is_some() {
            return Vec::new();
        }
        // As in a browser, a route goes along.
        let target = match url::route(&page.url) {
            Some(route) => format!("{target}#{route}"),
            None => target,
        };
        return read_redirect(page, target, result);
    }
    if page.facts.is_redirect() {
        result.reason = Some(Reason::new(ReasonCode::BadRedirect, "there is no `Location` with an HTTP or HTTPS URL"));
        return Vec::new();
    }
    // Only a style sheet among a browser's requests leads to more. The rest is data for its scripts.
    let is_css = || sniff::declared(page.facts.content_type.as_deref()) == DeclaredType::Css;
    if page.lineage.kind == Kind::Link || (page.lineage.request.is_some() && !is_css()) {
        return Vec::new();
    }
    if let Some(groups) = read_sitemap(page, options, result) {
        return groups;
    }
    // A guessed path that holds no sitemap has only found a soft 404.
    if page.lineage.is_guess() {
        return Vec::new();
    }
    // A page that was named as a sitemap has been admitted under that name, and would not be admitted again as a page.
    read_page(page, options, extractor, result)
}

/// What `--extract text` gives of a page. `None` if it is neither HTML nor plain text.
pub fn main_text(page: &Page, max_decoded: usize) -> Option<String> {
    let mut result = ParseResult::default();
    let extraction = Extraction { form: Some(Extract::Text), rules: None };
    let page = Page { lineage: Lineage::seed(false), ..page.clone() }.with_extraction(extraction);
    let extractor = Extractor::of(&page, None, &mut result);
    read_body(&page, ParseOptions::new(None, max_decoded), extractor.as_ref(), &mut result);
    result.text
}

/// Whether more than the start of this body would be read. The start must be there to tell.
pub fn is_readable(page: &Page) -> bool {
    let content_type = page.facts.content_type.as_deref();
    let wants_text = page.extract.is_some() || page.extract_rules.is_some();
    let is_named_as_sitemap = page.lineage.kind == Kind::Sitemap
        || page.url.contains("sitemap")
        || content_type.is_some_and(|name| name.contains("xml"));
    if (is_named_as_sitemap && sitemap_links::may_be_one(page)) || (wants_text && sniff::is_pdf(page)) {
        return true;
    }
    match sniff::declared(content_type) {
        DeclaredType::Html | DeclaredType::Xhtml | DeclaredType::Xml => true,
        DeclaredType::Css | DeclaredType::Script | DeclaredType::Svg => true,
        DeclaredType::PlainText => wants_text,
        DeclaredType::Unknown => sniff::identified_type(page).is_some_and(|name| name == "text/html"),
        DeclaredType::Other => false,
    }
}

/// The bot wall that answered in place of the site, if any did.
pub fn bot_wall(page: &Page) -> Option<BotWall> {
    bot_walls::detect(page, |limit| content_of(page, limit).ok())
}

fn read_redirect(page: &Page, target: String, result: &mut ParseResult) -> Vec<LinkGroup> {
    let NextHop { mut lineage, is_a_loop } = redirects::follow(page, &target);
    // A redirect revisit replaces a row, and the kind of that row must stay.
    let is_new = !lineage.is_redirect_revisit();
    // Sites send a sitemap that they lack to their home or login page, which must pass the rules for pages.
    if is_new && lineage.kind == Kind::Sitemap && !sitemap_links::is_named_like_one(&target) {
        if page.lineage.is_guess() {
            return Vec::new();
        }
        lineage.kind = Kind::Page;
    }
    // They do the same with a missing asset. The page would otherwise be admitted as an asset, and never as a page.
    if is_new && lineage.kind == Kind::Asset && !lineage.is_frame() && assets::leads_to_a_page(&page.url, &target) {
        lineage.kind = Kind::Page;
    }
    if is_a_loop {
        result.reason =
            Some(Reason::new(ReasonCode::RedirectLoop, "it leads back to a URL of the same chain of redirects"));
    } else if lineage.hops > MAX_REDIRECT_HOPS {
        result.reason =
            Some(Reason::new(ReasonCode::RedirectHops, format!("more than {MAX_REDIRECT_HOPS} redirects in a row")));
    }
    let abandoned = url::parse(&target).and_then(|target| redirects::abandoned_url(page, &target));
    let mut groups = vec![LinkGroup::new(format!("redirect {} {}", lineage.hops, page.url), lineage, vec![target])];
    groups.extend(abandoned.and_then(|url| link_groups::revisit(page, url)));
    groups
}

/// `None` if the response is no sitemap, or the job reads none.
fn read_sitemap(page: &Page, options: ParseOptions, result: &mut ParseResult) -> Option<Vec<LinkGroup>> {
    if !options.sitemaps || !sitemap_links::may_be_one(page) {
        return None;
    }
    let body = decode(page, options, result)?;
    let groups = sitemap_links::read(page, &body, result);
    if groups.is_none() && page.lineage.kind == Kind::Sitemap {
        result.reason = Some(Reason::new(ReasonCode::NoSitemap, "the body is neither a sitemap nor a feed"));
    }
    groups
}

fn read_page(
    page: &Page,
    options: ParseOptions,
    extractor: Option<&Extractor>,
    result: &mut ParseResult,
) -> Vec<LinkGroup> {
    let BodyLinks { mut groups, mut robots, tdm_reservation, moves_to } =
        read_body(page, options, extractor, result).unwrap_or_default();
    let in_headers = HeaderLinks::of(page);
    result.canonical = result.canonical.take().or(in_headers.canonical);
    if !in_headers.urls.is_empty() && page.lineage.kind != Kind::Asset {
        groups.extend(link_groups::in_headers(page, in_headers.urls));
    }
    for list in page.header_texts("x-robots-tag") {
        robots.add(list);
    }
    result.noindex = robots.noindex;
    opt_outs::note(page, robots, tdm_reservation.as_deref(), result);
    let language = result.language.as_deref().or_else(|| page.header_texts("content-language").next());
    result.language =
        language.map(str::trim).filter(|tag| (1..=MAX_LANGUAGE_BYTES).contains(&tag.len())).map(str::to_owned);

    if robots.nofollow {
        // A shell's own reason says more of why nothing was found.
        if !result.reason.as_ref().is_some_and(|reason| reason.is(ReasonCode::NeedsJavascript)) {
            result.reason = Some(Reason::new(ReasonCode::Nofollow, "the page asks that its links not be followed"));
        }
        for group in &mut groups {
            group.nofollow = group.lineage.kind != Kind::Asset;
        }
    }
    let moves_to = in_headers.moves_to.or(moves_to);
    // A page that only sets a cookie and reloads itself is a gate.
    let has_no_other_link = || groups.iter().flat_map(|group| group.urls.iter()).all(|url| url == page.url);
    if moves_to.as_ref() == Some(&page.url) && !page.lineage.is_redirect_revisit() && has_no_other_link() {
        groups.extend(link_groups::revisit(page, &page.url));
    } else if page.lineage.is_seed()
        && let Some(moved) = moves_to.and_then(|target| link_groups::moved_seed(page, target))
    {
        for group in &mut groups {
            group.urls = group.urls.iter().filter(|url| Some(*url) != moved.urls.first()).collect();
        }
        groups.insert(0, moved);
    }
    // An error page's links are its site's menu at best, and an endless trap at worst.
    if !(200..300).contains(&page.facts.status) {
        groups.clear();
    }
    groups
}

fn decode<'a>(page: &'a Page, options: ParseOptions, result: &mut ParseResult) -> Option<Cow<'a, [u8]>> {
    let limit = options.max_decoded;
    let mut content = match content_of(page, limit.saturating_add(1)) {
        Ok(content) => content,
        Err(cause) => {
            result.reason = Some(Reason::new(ReasonCode::ContentCoding, cause));
            return None;
        }
    };
    if content.len() > limit {
        result.reason = Some(Reason::new(
            ReasonCode::DecodedLimit,
            format!("only the first {limit} bytes of the decoded body are read"),
        ));
        match &mut content {
            Cow::Borrowed(bytes) => *bytes = &bytes[..limit],
            Cow::Owned(bytes) => bytes.truncate(limit),
        }
    }
    Some(content)
}

/// Fills in what the body says. Gives the links of one that is HTML, CSS, SVG or a script.
fn read_body(
    page: &Page,
    options: ParseOptions,
    extractor: Option<&Extractor>,
    result: &mut ParseResult,
) -> Option<BodyLinks> {
    let content_type = page.facts.content_type.as_deref();
    if let Some(extractor) = extractor
        && let Some(read_pdf) = extractor.read_pdf
        && (200..300).contains(&page.facts.status)
        && sniff::is_pdf(page)
    {
        extractor.pdf(read_pdf(&decode(page, options, result)?), result);
        return None;
    }
    match sniff::declared(content_type) {
        DeclaredType::Css if options.assets => read_css(page, &decode(page, options, result)?, result),
        DeclaredType::Script if options.archival => read_script(page, &decode(page, options, result)?, result),
        DeclaredType::Svg if options.archival => read_svg(page, &decode(page, options, result)?, result),
        DeclaredType::PlainText => {
            extractor?.plain_text(&decode(page, options, result)?, content_type, result);
            None
        }
        declared if declared.may_be_html() => {
            let html = Html::of(decode(page, options, result)?, content_type)?;
            read_html(page, html, extractor, options, result)
        }
        _ => None,
    }
}

fn read_css(page: &Page, body: &[u8], result: &mut ParseResult) -> Option<BodyLinks> {
    let start = &body[..body.len().min(assets::MAX_CSS_BYTES)];
    let (css, encoding, _) = charset::of_css(start, page.facts.content_type.as_deref()).decode(start);
    let resolver = Resolver::new(url::parse(&page.url)?, None, encoding);
    let hrefs = assets::in_css(&css);
    let (groups, is_cut) = link_groups::assets(page, &hrefs[..hrefs.len().min(MAX_LINKS)], &resolver);
    let has_more = is_cut || hrefs.len() > MAX_LINKS || start.len() < body.len();
    note_limit(result, has_more, ReasonCode::LinkLimit, LINK_LIMIT);
    Some(BodyLinks { groups, ..BodyLinks::default() })
}

fn read_svg(page: &Page, body: &[u8], result: &mut ParseResult) -> Option<BodyLinks> {
    let encoding = charset::detect(body, page.facts.content_type.as_deref());
    let scan = scan(body, encoding, Wanted { assets: true, ..Wanted::default() });
    let (groups, is_cut) =
        link_groups::assets(page, &scan.assets, &Resolver::new(url::parse(&page.url)?, None, encoding));
    note_limit(result, scan.has_more_links || is_cut, ReasonCode::LinkLimit, LINK_LIMIT);
    Some(BodyLinks { groups, ..BodyLinks::default() })
}

fn read_script(page: &Page, body: &[u8], result: &mut ParseResult) -> Option<BodyLinks> {
    // A module is always in UTF-8.
    let urls = scripts::urls_in(&UTF_8.decode(body).0, ScriptKind::File);
    let has_more = urls.len() > MAX_LINKS;
    let hrefs: Vec<String> = urls.into_iter().take(MAX_LINKS).map(|url| url.href).collect();
    let (groups, is_cut) = link_groups::assets(page, &hrefs, &Resolver::new(url::parse(&page.url)?, None, UTF_8));
    note_limit(result, has_more || is_cut, ReasonCode::LinkLimit, LINK_LIMIT);
    Some(BodyLinks { groups, ..BodyLinks::default() })
}

fn read_html(
    page: &Page,
    mut html: Html,
    extractor: Option<&Extractor>,
    options: ParseOptions,
    result: &mut ParseResult,
) -> Option<BodyLinks> {
    // A missing asset that is answered with a page must not lead to that page's assets, and so on.
    let assets = options.assets && (page.lineage.kind != Kind::Asset || page.lineage.is_frame());
    let regions = link_groups::regions(page, options.skip_hidden);
    let wanted = Wanted { regions: &regions, assets, archival: assets && options.archival };
    let mut scanned = scan(&html.bytes, html.encoding, wanted);
    // It was written as XHTML, and is served as HTML.
    if scanned.has_unclosed_raw_text
        && xhtml::has_html_root(&html.bytes)
        && let Some(rewritten) = html.read_as_xml()
    {
        html = rewritten;
        scanned = scan(&html.bytes, html.encoding, wanted);
    }
    // On a seed they are the site's own feeds.
    if page.lineage.is_seed() {
        for feed in &scanned.minor_feeds {
            scanned.links.push(feed);
        }
    }
    // Those of other origins are mostly trackers.
    let origin = url::split_origin(&page.url).0;
    scanned.assets.extend(scanned.likely_assets.drain(..).filter(|href| url::split_origin(href).0 == origin));
    let scan = scanned;

    let resolver = Resolver::new(url::parse(&page.url)?, scan.base.as_deref(), html.page_encoding);
    let lack_of_text = extractor.and_then(|extractor| extractor.html(&html, &resolver.base, result));
    if page.lineage.kind == Kind::Page && (200..300).contains(&page.facts.status) && result.reason.is_none() {
        result.reason = why_empty(page, &html, &scan, lack_of_text);
    }
    result.title = scan.title();
    result.canonical = scan.canonical.as_deref().and_then(|href| resolver.resolve(href));
    result.language.clone_from(&scan.language);

    let (mut links, has_more) = resolver.resolve_all(scan.links.iter());
    if options.routes || page.is_dom() {
        links.extend(resolver.routes(scan.links.iter()));
    }
    // Assets first, so that an image that is also linked to is admitted as one.
    let (mut groups, has_more_assets) = link_groups::assets(page, &scan.assets, &resolver);
    note_limit(result, has_more || has_more_assets || scan.has_more_links, ReasonCode::LinkLimit, LINK_LIMIT);
    note_limit(result, scan.is_too_deep, ReasonCode::NestingLimit, NESTING_LIMIT);
    let scanned = ScannedPage { page, html: &html.bytes, encoding: html.encoding, scan: &scan, resolver: &resolver };
    let signs = TrapSigns::of(&scanned, &links, options.has_default_depth);
    if !page.lineage.is_frame() {
        groups.extend(link_groups::in_body(page, &scan, &resolver, links, &signs));
    }
    groups.extend(link_groups::frames(page, &scan.frames, &resolver));
    let moves_to = scan.moves_to.as_deref().and_then(|href| resolver.resolve(href));
    codings::reuse_buffer(html.bytes);
    Some(BodyLinks { groups, robots: scan.robots, tdm_reservation: scan.tdm_reservation, moves_to })
}

fn why_empty(page: &Page, html: &Html, scan: &Scan, lack_of_text: Option<Reason>) -> Option<Reason> {
    // The script of a rendered page that moves on has done all that it was to do.
    let has_moved = page.is_dom() && scan.moves_to.is_some();
    if scan.links.len() <= shell::MAX_LINKS && !has_moved && shell::is_shell(&html.bytes) {
        let detail = if page.is_dom() {
            "the page is empty although its scripts ran"
        } else {
            "the page is empty until a script runs"
        };
        return Some(Reason::new(ReasonCode::NeedsJavascript, detail));
    }
    lack_of_text.filter(|_| scan.moves_to.is_none())
}

fn note_limit(result: &mut ParseResult, is_reached: bool, code: ReasonCode, detail: &str) {
    if is_reached {
        result.reason = Some(Reason::new(code, detail));
    }
}

#[cfg(test)]
mod tests;
