//! Reading the headers in which CDNs and proxies tell of their caches.

use bytes::Bytes;
use seine_model::row::CacheStatus;

type HeaderParser = fn(&str) -> Option<CacheStatus>;

/// The first of these that can be read decides: a CDN passes on the headers of the caches behind it.
const HEADERS: [(&[&str], HeaderParser); 5] = [
    (&["cf-cache-status"], in_words),
    (&["x-cache", "x-cache-remote"], in_words),
    (&["x-vercel-cache"], in_words),
    (&["cache-status"], by_rfc_9211),
    (&["x-varnish"], by_varnish_ids),
];

/// The first that occurs in a value decides.
const WORDS: [(&str, CacheStatus); 16] = [
    ("refreshmiss", CacheStatus::Expired),
    ("refreshhit", CacheStatus::Revalidated),
    ("refreshfailhit", CacheStatus::Stale),
    ("refreshmodified", CacheStatus::Expired),
    ("refreshunmodified", CacheStatus::Revalidated),
    ("revalidated", CacheStatus::Revalidated),
    ("stale", CacheStatus::Stale),
    ("updating", CacheStatus::Stale),
    ("expired", CacheStatus::Expired),
    ("pass", CacheStatus::Bypass),
    ("hit", CacheStatus::Hit),
    ("prerender", CacheStatus::Hit),
    ("miss", CacheStatus::Miss),
    ("nocache", CacheStatus::Bypass),
    ("nostore", CacheStatus::Bypass),
    ("dynamic", CacheStatus::Dynamic),
];

pub fn cache_status(headers: &[(String, Bytes)]) -> Option<CacheStatus> {
    for (names, parse) in HEADERS {
        let named = headers.iter().filter(|(name, _)| names.contains(&name.as_str()));
        let lists = named.filter_map(|(_, value)| str::from_utf8(value).ok());
        // Each cache on the way adds its own status. The best one counts, and it sorts first.
        if let Some(status) = lists.flat_map(|list| list.split(',')).filter_map(parse).min() {
            return Some(status);
        }
    }
    None
}

/// `HIT`, `TCP_MEM_HIT from a23-1-2-3`, `Miss from cloudfront`. A host's name may hold any word, so it is cut off.
fn in_words(value: &str) -> Option<CacheStatus> {
    let word = value.split_whitespace().next()?.replace(['_', '-'], "").to_ascii_lowercase();
    WORDS.iter().find(|(known, _)| word.contains(known)).map(|(_, status)| *status)
}

/// RFC 9211, 2: a cache's name, and its parameters.
fn by_rfc_9211(member: &str) -> Option<CacheStatus> {
    if parameter(member, "hit") == Some("?1") {
        let is_stale = parameter(member, "ttl").is_some_and(|ttl| ttl.starts_with('-'));
        return Some(if is_stale { CacheStatus::Stale } else { CacheStatus::Hit });
    }
    Some(match parameter(member, "fwd")? {
        "stale" if parameter(member, "fwd-status") == Some("304") => CacheStatus::Revalidated,
        "stale" => CacheStatus::Expired,
        "bypass" | "method" | "request" => CacheStatus::Bypass,
        _ => CacheStatus::Miss,
    })
}

/// A parameter without a value is true, which a structured field writes as `?1`.
fn parameter<'a>(member: &'a str, wanted: &str) -> Option<&'a str> {
    for parameter in member.split(';').skip(1).map(str::trim) {
        let (name, value) = parameter.split_once('=').unwrap_or((parameter, "?1"));
        if name == wanted {
            return Some(value);
        }
    }
    None
}

/// Varnish gives the request's id and, after a hit, that of the request that filled the cache.
fn by_varnish_ids(value: &str) -> Option<CacheStatus> {
    match value.split_whitespace().map(|id| id.parse::<u64>().ok()).collect::<Option<Vec<_>>>()?.len() {
        1 => Some(CacheStatus::Miss),
        2 => Some(CacheStatus::Hit),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_vendors_words() {
        for (headers, expected) in [
            ("cf-cache-status: HIT", "HIT"),
            ("cf-cache-status: UPDATING", "STALE"),
            ("cf-cache-status: BYPASS", "BYPASS"),
            ("cf-cache-status: DYNAMIC", "DYNAMIC"),
            ("cf-cache-status: NONE/UNKNOWN", ""),
            ("x-cache: HIT|cf-cache-status: EXPIRED", "EXPIRED"),
            ("x-cache: Miss from whitehall", "MISS"),
            ("x-cache: RefreshHit from cloudfront", "REVALIDATED"),
            ("x-cache: Error from cloudfront", ""),
            ("x-cache: HIT, MISS", "HIT"),
            ("x-cache: TCP_REFRESH_MISS from a1", "EXPIRED"),
            ("x-cache: TCP_MISS from a1|x-cache-remote: TCP_MEM_HIT from a2", "HIT"),
            ("x-cache: CONFIG_NOCACHE", "BYPASS"),
            ("x-vercel-cache: PRERENDER", "HIT"),
            ("cache-status: \"Netlify Edge\"; hit", "HIT"),
            ("cache-status: Origin; hit; ttl=-5, Edge; fwd=uri-miss; stored", "STALE"),
            ("cache-status: hit; fwd=uri-miss", "MISS"),
            ("cache-status: Edge; fwd=stale; fwd-status=304", "REVALIDATED"),
            ("cache-status: Edge; hit=?0; fwd=stale", "EXPIRED"),
            ("x-varnish: 32770", "MISS"),
            ("x-varnish: 32770 3", "HIT"),
            ("x-varnish: yes", ""),
            ("age: 10", ""),
        ] {
            let lines = headers.split('|').filter_map(|line| line.split_once(": "));
            let parsed: Vec<_> = lines.map(|(name, value)| (name.to_owned(), Bytes::from(value))).collect();
            assert_eq!(
                cache_status(&parsed).map(|status| status.to_string()).unwrap_or_default(),
                expected,
                "{headers}"
            );
        }
    }
}
