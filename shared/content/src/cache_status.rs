//! Reading the headers in which CDNs and proxies tell of their caches.

use bytes::Bytes;
use seine_model::row::CacheStatus;

type HeaderParser = fn(&str) -> Option<CacheStatus>;

/// Many products name their header alike: `X-Proxy-Cache`, `X-Drupal-Cache`, `Akamai-Cache-Status` and so on.
const USUAL_ENDINGS: [&str; 7] =
    ["-cache", "-cache-status", "-cachestatus", "-cache-lookup", "-cache-result", "-cache-debug", "-cached"];

/// The first that occurs in a value decides.
const WORDS: [(&str, CacheStatus); 18] = [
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
    ("uncacheable", CacheStatus::Dynamic),
    ("notcacheable", CacheStatus::Dynamic),
];

/// The cache that is nearest to the visitor decides, since it stores and repeats the headers of those behind it.
///
/// One that stood aside repeats nothing old, so the next one decides in its place.
pub fn cache_status(headers: &[(String, Bytes)]) -> Option<CacheStatus> {
    let mut found = Vec::new();
    for (name, value) in headers {
        let Some((distance, parse)) = known_header(name) else { continue };
        let Ok(list) = str::from_utf8(value) else { continue };
        // Each cache on the way may add its own status. The best one counts, and it sorts first.
        for status in list.split(',').filter_map(parse) {
            let stood_aside = matches!(status, CacheStatus::Bypass | CacheStatus::Dynamic);
            found.push((stood_aside, distance, status));
        }
    }
    found.into_iter().min().map(|(_, _, status)| status)
}

/// How far from the visitor the header's cache usually is, and how to read it. CDNs come before proxies and
/// applications.
fn known_header(name: &str) -> Option<(u8, HeaderParser)> {
    match name {
        "cf-cache-status" => Some((0, in_words)),
        "cdn-cache" | "akamai-cache-status" | "x-sucuri-cache" | "x-qc-cache" | "x-77-cache" => Some((1, in_words)),
        "x-ac" => Some((1, by_last_word)),
        "x-cache" | "x-cache-remote" => Some((2, in_words)),
        "x-vercel-cache" => Some((3, in_words)),
        "cache-status" => Some((4, by_rfc_9211)),
        "x-varnish" => Some((5, by_varnish_ids)),
        "x-cache-status" | "x-proxy-cache" | "x-fastcgi-cache" | "x-nginx-cache" | "x-nc" => Some((6, in_words)),
        "x-litespeed-cache" | "x-kinsta-cache" | "x-srcache-fetch-status" => Some((6, in_words)),
        _ if USUAL_ENDINGS.iter().any(|ending| name.ends_with(ending)) => Some((7, in_words)),
        _ => None,
    }
}

/// WordPress.com names its data centre first: `1.ams _atomic_ams HIT`.
fn by_last_word(value: &str) -> Option<CacheStatus> {
    in_words(value.split_whitespace().next_back()?)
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
            ("x-cache-status: MISS", "MISS"),
            ("x-cache-status: -", ""),
            ("x-proxy-cache: EXPIRED", "EXPIRED"),
            ("x-fastcgi-cache: BYPASS", "BYPASS"),
            ("x-litespeed-cache: hit,litemage", "HIT"),
            ("x-litespeed-cache-control: no-cache", ""),
            ("cdn-cache: MISS|x-cache: HIT", "MISS"),
            ("x-drupal-cache: HIT|x-drupal-dynamic-cache: MISS", "HIT"),
            ("x-drupal-dynamic-cache: UNCACHEABLE (poor cacheability)", "DYNAMIC"),
            ("x-nextjs-cache: STALE", "STALE"),
            ("x-nextjs-cache: HIT|x-cache-status: MISS", "MISS"),
            ("cf-cache-status: DYNAMIC|x-kinsta-cache: MISS", "MISS"),
            ("cf-cache-status: HIT|x-kinsta-cache: MISS", "HIT"),
            ("akamai-cache-status: Miss from child, Hit from parent", "HIT"),
            ("x-ac: 1.ams _atomic_ams MISS", "MISS"),
            ("x-cache-key: /white", ""),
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
