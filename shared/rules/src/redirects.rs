//! Following a redirect: the cookies that its target gets, and whether the chain has come back to itself.

use seine_model::message::Page;
use seine_model::url::{self, Lineage, RedirectChain};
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
    chain.start.get_or_insert_with(|| (page.lineage.source, page.lineage.source_url.clone()));
    add_hop(&mut chain, page);

    let mut lineage = page.lineage.redirect_from(&page.url);
    let is_a_loop = chain.hops.contains(&(target.to_owned(), hash_of_cookies(&chain, target)));
    let revisited_hop = if is_a_loop { None } else { chain.urls().position(|url| url == target) };
    // A revisit replaces its URL's row, and that row must go on telling how the URL was first found.
    match (revisited_hop, &chain.start) {
        (Some(0), Some(start)) => (lineage.source, lineage.source_url) = start.clone(),
        (Some(hop), _) => lineage.source_url = chain.urls().nth(hop.saturating_sub(1)).map(str::to_owned),
        (None, _) => {}
    }
    chain.is_redirect_revisit = revisited_hop.is_some();
    lineage.chain = Some(chain.into());
    NextHop { lineage, is_a_loop }
}

/// The chain as if `url` had redirected, although it was not requested.
pub(crate) fn skip(before: Option<&RedirectChain>, url: &str) -> RedirectChain {
    let mut chain = before.cloned().unwrap_or_default();
    chain.hops.push((url.to_owned(), hash_of_cookies(&chain, url)));
    chain.is_redirect_revisit = false;
    chain
}

fn add_hop(chain: &mut RedirectChain, page: &Page) {
    let found_on = chain.start.as_ref().and_then(|(_, url)| url.as_deref()).unwrap_or_default();
    let url_bytes = chain.urls().map(str::len).sum::<usize>() + found_on.len() + page.url.len();
    if url_bytes <= MAX_URL_BYTES {
        chain.hops.push((page.url.clone(), hash_of_cookies(chain, &page.url)));
    }
    if let Some(url) = url::parse(&page.url) {
        for set_cookie in page.header_texts("set-cookie") {
            cookies::store(&mut chain.jar, set_cookie, &url, page.fetched_at);
        }
    }
}

fn hash_of_cookies(chain: &RedirectChain, url: &str) -> u32 {
    let header = url::parse(url).map(|url| cookies::header_for(&chain.jar, &url)).unwrap_or_default();
    xxh3_64(header.as_bytes()) as u32
}
