//! The key under which replay tools look a URL up. It must be the same as pywb's, byte for byte.

use std::sync::LazyLock;

use percent_encoding::{AsciiSet, CONTROLS, percent_decode, percent_encode};
use regex::Regex;
use url::Url;

const ESCAPED: &AsciiSet = &CONTROLS.add(b' ').add(b'#').add(b'%');

static WWW: LazyLock<Vec<Regex>> = LazyLock::new(|| compile_cuts([r"()www\d*\.(.*)".to_owned()]));
static PATH_SESSIONS: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    compile_cuts(
        [r"\((?:[a-z]\([0-9a-z]{24}\))+\)", r"\([0-9a-z]{24}\)"].map(|id| format!(r"(.*/){id}/([^?]+\.aspx.*)")),
    )
});
static QUERY_SESSIONS: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    let ids = [
        "jsessionid=[0-9a-z]{32}",
        "phpsessid=[0-9a-z]{32}",
        "sid=[0-9a-z]{32}",
        "aspsessionid[a-z]{8}=[a-z]{24}",
        "cfid=[^&]+&cftoken=[^&]+",
    ];
    compile_cuts(ids.map(|id| format!("(.*){id}(?:&(.*))?")))
});

pub(crate) fn key(url: &Url) -> String {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']).replace("..", ".");
    let host = cut(host.trim_matches('.').to_owned(), &WWW);
    let mut key = host.rsplit('.').collect::<Vec<_>>().join(",");
    if let Some(port) = url.port() {
        key += &format!(":{port}");
    }
    key.push(')');

    let path = cut(normal_path(&normalise_escapes(url.path())), &PATH_SESSIONS);
    key += path.strip_suffix('/').filter(|rest| !rest.is_empty()).unwrap_or(&path);
    let query = cut(normalise_escapes(url.query().unwrap_or_default()), &QUERY_SESSIONS);
    if !query.is_empty() {
        let mut arguments: Vec<&str> = query.split('&').collect();
        arguments.sort_by(|a, b| a.splitn(2, '=').cmp(b.splitn(2, '=')));
        key += &format!("?{}", arguments.join("&"));
    }
    key
}

/// In lower case, and escaped once, however often it was.
fn normalise_escapes(text: &str) -> String {
    let mut bytes = text.as_bytes().to_vec();
    loop {
        let decoded: Vec<u8> = percent_decode(&bytes).collect();
        if decoded == bytes {
            return percent_encode(&bytes, ESCAPED).to_string().to_ascii_lowercase();
        }
        bytes = decoded;
    }
}

/// Without dot segments, which unescaping can bring back, and without doubled slashes.
fn normal_path(path: &str) -> String {
    let mut segments = Vec::new();
    for segment in path.split('/').skip(1).filter(|&segment| segment != ".") {
        // A `..` removes the segment before it. At the root it stays, as it does in pywb.
        let has_gone_up = segment == ".." && segments.pop().is_some();
        if !has_gone_up {
            segments.push(segment);
        }
    }
    let last = segments.pop().unwrap_or_default();
    let folders: String =
        segments.iter().filter(|segment| !segment.is_empty()).map(|segment| format!("{segment}/")).collect();
    format!("/{folders}{last}")
}

/// Each pattern has two groups, which are what is kept.
fn compile_cuts(patterns: impl IntoIterator<Item = String>) -> Vec<Regex> {
    patterns.into_iter().filter_map(|pattern| Regex::new(&format!("^{pattern}$")).ok()).collect()
}

/// Removes what each pattern has outside its two groups.
fn cut(mut text: String, patterns: &[Regex]) -> String {
    for pattern in patterns {
        if pattern.is_match(&text) {
            text = pattern.replace(&text, "$1$2").into_owned();
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The keys are those that pywb 2.10 gives.
    #[test]
    fn keys_are_those_of_pywb() {
        for (url, expected) in [
            ("https://www.example.com/", "com,example)/"),
            ("http://www2.a.example.com.:8080/A/B/?", "com,example,a:8080)/a/b"),
            ("http://127.0.0.1:81/a//b/?b=2&a-b=0&a=1&a&A=", "1,0,0,127:81)/a/b?a&a=&a=1&a-b=0&b=2"),
            ("http://[::1]:81/", "::1:81)/"),
            ("http://a.com/caf%C3%A9%20%2541%7E%23%25?q=%26x+y%0A", "com,a)/caf%c3%a9%20a~%23%25?q=&x+y%0a"),
            ("http://a.com/a/%252E%252E/..%2Fb//", "com,a)/../b"),
            ("http://a.com/?PHPSESSID=00000000000000000000000000000000&x=1", "com,a)/?x=1"),
            ("http://a.com/?x=1&sid=aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa", "com,a)/?&x=1"),
            ("http://a.com/(S(aaaaaaaaaaaaaaaaaaaaaaaa))/x.aspx", "com,a)/x.aspx"),
            ("http://a.com/?cfid=1&cftoken=2", "com,a)/"),
            ("https://a.com:80/a%3Fb", "com,a:80)/a?b"),
        ] {
            assert_eq!(key(&url.parse().unwrap()), expected, "{url}");
        }
    }
}
