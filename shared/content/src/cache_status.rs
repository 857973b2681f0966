//! Reading the headers in which CDNs and proxies tell of their caches.

use bytes::Bytes;
use seine_model::row::CacheStatus;

type HeaderReader = fn(&str) -> Option<CacheStatus>;

/// The first of these that can be read decides: a CDN passes on the headers of the caches behind it.
const HEADERS: [(&[&str], HeaderReader); 5] = [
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
    HEADERS.iter().find_map(|(names, read)| {
        let values = headers.iter().filter(|(name, _)| names.contains(&name.as_str()));
        values
            .filter_map(|(_, value)| str::from_utf8(value).ok())
            .flat_map(|list| list.split(','))
            .filter_map(read)
            .min()
    })
}

/// `HIT`, `TCP_MEM_HIT from a23-1-2-3`, `Miss from cloudfront`. A host's name may hold any word, so it is cut off.
fn in_words(value: &str) -> Option<CacheStatus> {
    let word = value.split_whitespace().next()?.replace(['_', '-'], "").to_ascii_lowercase();
    WORDS.iter().find(|(known, _)| word.contains(known)).map(|(_, status)| *status)
}

/// RFC 9211, 2: a cache's name, and its parameters.
fn by_rfc_9211(member: &str) -> Option<CacheStatus> {
    let parameter = |wanted: &str| {
        let mut parameters = member.split(';').skip(1).map(|it| it.trim().split_once('=').unwrap_or((it.trim(), "?1")));
        parameters.find(|(name, _)| *name == wanted).map(|(_, value)| value)
    };
    if parameter("hit") == Some("?1") {
        let is_stale = parameter("ttl").is_some_and(|ttl| ttl.starts_with('-'));
        return Some(if is_stale { CacheStatus::Stale } else { CacheStatus::Hit });
    }
    Some(match parameter("fwd")? {
        "stale" if parameter("fwd-status") == Some("304") => CacheStatus::Revalidated,
        "stale" => CacheStatus::Expired,
        "bypass" | "method" | "request" => CacheStatus::Bypass,
        _ => CacheStatus::Miss,
    })
}

/// The request's id and, after a hit, that of the request that filled the cache.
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
            assert_eq!(cache_status(&parsed).map(|it| it.to_string()).unwrap_or_default(), expected, "{headers}");
        }
    }
}
