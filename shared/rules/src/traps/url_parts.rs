//! Taking a URL apart, and what the names of its parameters mean.

use seine_model::url;

/// Parameters that turn the pages of a list. Later pages lead to more items, so they are no sign of a trap.
const PAGING_NAMES: [&str; 7] = ["page", "paged", "pg", "start", "offset", "skip", "from"];
/// Parameters that say which item a page shows, besides those that end in `id`.
const ITEM_NAMES: &str = "title slug name item article post product sku topic thread doc file path key hash t p v";

pub struct UrlParts<'a> {
    pub origin: &'a str,
    pub path: &'a str,
    /// Empty if there is none.
    pub query: &'a str,
}

impl<'a> UrlParts<'a> {
    pub fn of(url: &'a str) -> Self {
        let (origin, rest) = url::split_origin(url);
        let (path, query) = rest.split_once('?').unwrap_or((rest, ""));
        Self { origin, path, query }
    }
}

/// The name and value of each parameter.
pub fn pairs(query: &str) -> impl Iterator<Item = (&str, &str)> {
    query.split('&').filter(|pair| !pair.is_empty()).map(|pair| pair.split_once('=').unwrap_or((pair, "")))
}

/// `words` has spaces between them. Letter case does not matter.
pub fn is_among(word: &str, words: &str) -> bool {
    words.as_bytes().split(|&byte| byte == b' ').any(|known| known.eq_ignore_ascii_case(word.as_bytes()))
}

pub fn is_paging(name: &str) -> bool {
    PAGING_NAMES.iter().any(|known| known.eq_ignore_ascii_case(name))
}

pub fn names_an_item(name: &str) -> bool {
    name.as_bytes().last_chunk::<2>().is_some_and(|end| end.eq_ignore_ascii_case(b"id")) || is_among(name, ITEM_NAMES)
}
