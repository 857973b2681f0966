//! Following a redirect: the cookies that its target gets, and whether the chain has come back to itself.

use seine_model::message::Page;
use seine_model::url::{self, ChainStart, Lineage, RedirectChain, RedirectHop};
use xxhash_rust::xxh3::xxh3_64;

use crate::cookies;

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
    let is_a_loop = chain.hops.contains(&hop_to(target, &chain));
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
    lineage.chain = Some(chain.into());
    NextHop { lineage, is_a_loop }
}

/// The chain as if `url` had redirected, although it was not requested.
pub(crate) fn with_unrequested_hop(before: Option<&RedirectChain>, url: &str) -> RedirectChain {
    let mut chain = before.cloned().unwrap_or_default();
    chain.hops.push(hop_to(url, &chain));
    chain.is_redirect_revisit = false;
    chain
}

/// Adds the page's URL if there is room for it, and then the cookies that the page sets.
fn add_hop(chain: &mut RedirectChain, page: &Page) {
    let found_on = chain.start.as_ref().and_then(|start| start.source_url.as_deref()).unwrap_or_default();
    let url_bytes = chain.urls().map(str::len).sum::<usize>() + found_on.len() + page.url.len();
    if url_bytes <= MAX_URL_BYTES {
        chain.hops.push(hop_to(&page.url, chain));
    }
    if let Some(url) = url::parse(&page.url) {
        for set_cookie in page.header_texts("set-cookie") {
            cookies::store(&mut chain.jar, set_cookie, &url, page.fetched_at);
        }
    }
}

/// A request for `url` with the cookies that the chain has now.
fn hop_to(url: &str, chain: &RedirectChain) -> RedirectHop {
    let header = url::parse(url).map(|url| cookies::header_for(&chain.jar, &url)).unwrap_or_default();
    RedirectHop { url: url.to_owned(), cookies_hash: xxh3_64(header.as_bytes()) as u32 }
}
