//! From links as a page wrote them to URLs.

use std::borrow::Cow;
use std::collections::HashSet;

use encoding_rs::{EncoderResult, Encoding, UTF_8};
use seine_model::url::{self, MAX_URL_LENGTH, Url};

/// The limit on all the URLs of one page together: about 100,000 ordinary ones.
pub const MAX_LINK_BYTES: usize = 8 << 20;
/// Each link is queued with the URL of its page, and this is the limit on those copies together.
const MAX_SOURCE_BYTES: usize = 32 << 20;
const MAX_ROUTES: usize = 4000;

/// Keeps enough for dedup to see that the URL is too long, and to count it.
pub fn cut_if_too_long(url: Url) -> String {
    let url = String::from(url);
    if url.len() > MAX_URL_LENGTH { url[..url.floor_char_boundary(MAX_URL_LENGTH + 1)].to_owned() } else { url }
}

pub struct Resolver {
    pub base: Url,
    /// The base's origin, if that is HTTP or HTTPS.
    origin: Option<String>,
    /// Browsers write a link's query in the page's encoding, and its path in UTF-8.
    encoding: &'static Encoding,
    most_links: usize,
}

impl Resolver {
    pub fn new(url: Url, base: Option<&str>, encoding: &'static Encoding) -> Self {
        let most_links = MAX_SOURCE_BYTES / url.as_str().len();
        let base = base.and_then(|href| url.join(href).ok()).filter(|base| !base.cannot_be_a_base());
        // Every link copies the base. Cut short, it still makes relative links too long, and leaves the others right.
        let shorten = |base: Url| match base.as_str().len() {
            ..=MAX_URL_LENGTH => Some(base),
            _ => Url::parse(&(cut_if_too_long(base) + "/")).ok(),
        };
        let base = base.and_then(shorten).unwrap_or(url);
        let origin = matches!(base.scheme(), "http" | "https").then(|| base.origin().ascii_serialization());
        Self { base, origin, encoding: encoding.output_encoding(), most_links }
    }

    /// Each HTTP or HTTPS target once, in the page's order, and whether the limit left some out.
    pub fn resolve_all<'a>(&self, hrefs: impl Iterator<Item = &'a str>) -> (Vec<String>, bool) {
        let (least_count, _) = hrefs.size_hint();
        let mut written = HashSet::with_capacity_and_hasher(least_count, foldhash::fast::RandomState::default());
        let distinct = hrefs.map(without_fragment).filter(|href| written.insert(*href));
        let mut bytes = 0;
        let links = distinct.filter_map(|href| self.resolve(href)).take_while(|url| {
            bytes += url.len();
            bytes <= MAX_LINK_BYTES
        });
        let mut links: Vec<String> = links.take(self.most_links + 1).collect();
        let is_cut = bytes > MAX_LINK_BYTES || links.len() > self.most_links;
        links.truncate(self.most_links);
        (links, is_cut)
    }

    /// The links that name a route of an app on this origin, each once and with its fragment.
    pub fn routes<'a>(&self, hrefs: impl Iterator<Item = &'a str>) -> Vec<String> {
        let mut routes = Vec::new();
        let mut written = HashSet::new();
        for href in hrefs.filter(|href| url::route(href).is_some() && written.insert(*href)).take(MAX_ROUTES) {
            if let Ok(joined) = self.base.join(href)
                && joined.origin() == self.base.origin()
                && let Some(route) = url::parse_with_route(joined.as_str())
            {
                routes.push(cut_if_too_long(route));
            }
        }
        routes
    }

    pub fn resolve(&self, href: &str) -> Option<String> {
        self.resolve_plain(href).or_else(|| self.parse(href))
    }

    /// Most links are in normal form already, or lack only their origin, and need no parsing.
    fn resolve_plain(&self, href: &str) -> Option<String> {
        let (origin, path) = match url::split_at_plain_host(href) {
            Some((_, path)) => href.split_at(href.len() - path.len()),
            None if href.starts_with('/') && !href.starts_with("//") => (self.origin.as_deref()?, href),
            None => return None,
        };
        (origin.len() + path.len() <= MAX_URL_LENGTH && is_plain_path(path)).then(|| [origin, path].concat())
    }

    fn parse(&self, href: &str) -> Option<String> {
        let encode: &dyn Fn(&str) -> Cow<[u8]> = &|query| {
            if query.is_ascii() {
                Cow::Borrowed(query.as_bytes())
            } else {
                Cow::Owned(encode_query(query, self.encoding))
            }
        };
        let options =
            Url::options().base_url(Some(&self.base)).encoding_override((self.encoding != UTF_8).then_some(encode));
        url::normalise(options.parse(href).ok()?).map(cut_if_too_long)
    }
}

fn without_fragment(href: &str) -> &str {
    memchr::memchr(b'#', href.as_bytes()).map_or(href, |at| &href[..at])
}

/// Whether nothing in the path and its query needs escaping, and no segment can be `.` or `..`.
fn is_plain_path(path: &str) -> bool {
    let is_plain =
        |byte| matches!(byte, b'a'..=b'z' | b'?'..=b'Z' | b'('..=b';' | b'$'..=b'&' | b'!' | b'=' | b'_' | b'~');
    // Without an early exit, the compiler checks many bytes at once.
    let bytes = path.as_bytes();
    let all_are_plain = bytes.iter().fold(true, |all, &byte| all & is_plain(byte));
    let pairs = bytes.iter().zip(bytes.get(1..).unwrap_or_default());
    all_are_plain && !pairs.fold(false, |any, (&first, &next)| any | (first == b'/') & matches!(next, b'.' | b'%'))
}

/// The URL standard's "percent-encode after encoding": a character that the encoding lacks becomes an
/// escaped reference.
fn encode_query(mut query: &str, encoding: &'static Encoding) -> Vec<u8> {
    let mut encoder = encoding.new_encoder();
    let mut bytes = Vec::new();
    loop {
        bytes.reserve(query.len() * 2 + 16);
        let (result, read) = encoder.encode_from_utf8_to_vec_without_replacement(query, &mut bytes, true);
        query = &query[read..];
        match result {
            EncoderResult::InputEmpty => return bytes,
            EncoderResult::OutputFull => {}
            EncoderResult::Unmappable(lacking) => bytes.extend(format!("%26%23{}%3B", u32::from(lacking)).bytes()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_page_with_a_long_url_gives_fewer_links() {
        let page = Url::parse(&format!("http://a.org/{}", "a".repeat(1987))).unwrap();
        let hrefs: Vec<String> = (0..20_000).map(|number| format!("/{number}")).collect();
        let (links, is_cut) = Resolver::new(page, None, UTF_8).resolve_all(hrefs.iter().map(String::as_str));
        assert_eq!((links.len(), is_cut), (16_777, true));
    }

    #[test]
    fn a_plain_link_is_what_parsing_gives() {
        let pieces = "/ / / // . .. %2e a a b.org xn--a 1 0x1 - ? https:// https:// http:// :80 @ A".split(' ');
        let pieces: Vec<&str> = pieces.collect();
        let mut random = fastrand::Rng::with_seed(1);
        let mut plain = 0;
        for base in ["https://me:hush@a.org:8443/x/y?z", "http://[::1]/", "ftp://a.org/"] {
            let resolver = Resolver::new(Url::parse("http://a.org/").unwrap(), Some(base), UTF_8);
            for _ in 0..50_000 {
                let mut piece = |_| match random.u8(..10) {
                    0 => char::from(random.u8(..)).to_string(),
                    _ => pieces[random.usize(..pieces.len())].to_owned(),
                };
                let href: String = (0..5).map(&mut piece).collect();
                if let Some(url) = resolver.resolve_plain(&href) {
                    assert_eq!(Some(url), resolver.parse(&href), "{href}");
                    plain += 1;
                }
            }
        }
        assert!(plain > 3000, "{plain}");
    }
}
