//! Following a redirect: the cookies that its target gets, and whether the chain has come back to itself.

use seine_model::message::Page;
use seine_model::url::{self, ChainStart, Kind, Lineage, RedirectChain, RedirectHop, Url};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::cookies::{self, CHAIN_JAR_BYTES};

/// A chain keeps at most this many bytes of URLs, so that a visit of 64 chains fits in a message.
const MAX_URL_BYTES: usize = 4096;

/// Where a redirect leads.
pub struct NextHop {
    pub lineage: Lineage,
    /// The same URL has been requested with the same cookies in this chain.
    pub is_a_loop: bool,
}

pub fn follow(page: &Page, target: &str) -> NextHop {
    let mut chain = page.lineage.chain.as_deref().cloned().unwrap_or_default();
    if chain.start.is_none() {
        chain.start = Some(ChainStart { source: page.lineage.source, source_url: page.lineage.source_url.clone() });
    }
    add_hop(&mut chain, page);

    let mut lineage = page.lineage.redirect_from(&page.url);
    let is_a_loop = chain.hops.contains(&hop_to(target, &chain, page.cookies_hash));
    let revisited_hop = if is_a_loop { None } else { chain.urls().position(|url| url == target) };
    // A revisit replaces its URL's row, and that row must go on telling how the URL was first found.
    match (revisited_hop, &chain.start) {
        (Some(0), Some(start)) => {
            lineage.source = start.source;
            lineage.source_url.clone_from(&start.source_url);
        }
        (Some(hop), _) => lineage.source_url = chain.urls().nth(hop.saturating_sub(1)).map(str::to_owned),
        (None, _) => {}
    }
    chain.is_redirect_revisit = revisited_hop.is_some();
    chain.follows_refresh = target == page.url && !page.facts.is_redirect();
    lineage.chain = Some(chain.into());
    NextHop { lineage, is_a_loop }
}

/// The URL that is worth a second request with the cookie that this response sets, although nothing leads back to it.
///
/// That is the page which was sent to a gate, or which is its own gate, if the visitor is then sent to the front page.
pub fn abandoned_url<'a>(page: &'a Page, target: &Url) -> Option<&'a str> {
    let is_sent_home = page.facts.is_temporary_redirect() && target.path() == "/" && page.lineage.kind == Kind::Page;
    if !is_sent_home || page.lineage.is_seed() || page.headers("set-cookie").next().is_none() {
        return None;
    }
    let first = match &page.lineage.chain {
        None => &page.url,
        Some(chain) if chain.hops.len() == 1 && !chain.is_redirect_revisit => &chain.hops[0].url,
        Some(_) => return None,
    };
    // A site that sets a cookie on every response has already been sent one.
    let is_first_cookie = page.cookies_hash.is_none() || page.lineage.hops > 0;
    let first_url = url::parse(first)?;
    (is_first_cookie && first_url.origin() == target.origin() && first_url.path() != "/").then_some(first)
}

/// For [`Page::cookies_hash`].
pub fn hash_of_cookies(header: &str) -> u32 {
    xxh3_64_with_seed(header.as_bytes(), 0) as u32
}

/// The chain as if `url` had redirected, although it was not requested.
pub(crate) fn with_unrequested_hop(before: Option<&RedirectChain>, url: &str) -> RedirectChain {
    let mut chain = before.cloned().unwrap_or_default();
    chain.hops.push(hop_to(url, &chain, None));
    chain.is_redirect_revisit = false;
    chain
}

/// Adds the page's URL if there is room for it, and then the cookies that the page sets.
fn add_hop(chain: &mut RedirectChain, page: &Page) {
    let found_on = chain.start.as_ref().and_then(|start| start.source_url.as_deref()).unwrap_or_default();
    let url_bytes = chain.urls().map(str::len).sum::<usize>() + found_on.len() + page.url.len();
    if url_bytes <= MAX_URL_BYTES {
        chain.hops.push(hop_to(&page.url, chain, page.cookies_hash));
    }
    if let Some(url) = url::parse(&page.url) {
        for set_cookie in page.header_texts("set-cookie") {
            cookies::store(&mut chain.jar, CHAIN_JAR_BYTES, set_cookie, &url, page.fetched_at);
        }
    }
}

/// A request for `url` with the cookies as they are now.
///
/// That takes in all the chain's cookies, also those of other domains, since a consent page may remember its answer for
/// itself. It also takes in those that the last hop was `sent`, which another chain may have brought to the domain.
fn hop_to(url: &str, chain: &RedirectChain, sent: Option<u32>) -> RedirectHop {
    let pairs: Vec<&str> = chain.jar.0.iter().map(|cookie| cookie.pair.as_str()).collect();
    let hash = xxh3_64_with_seed(pairs.join("; ").as_bytes(), sent.unwrap_or(0).into());
    RedirectHop { url: url.to_owned(), cookies_hash: hash as u32 }
}
