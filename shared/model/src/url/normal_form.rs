//! The normal form of a URL, and the names that group URLs: origin and domain.

use url::{Host, Position, Url};

pub const MAX_URL_LENGTH: usize = 2000;

/// Brings a parsed URL to the form that is requested and stored. `None` if it is not HTTP or HTTPS.
///
/// Parsing has applied the WHATWG rules. The query stays as the page wrote it.
pub fn normalise(mut url: Url) -> Option<Url> {
    if !matches!(url.scheme(), "http" | "https") {
        return None;
    }
    url.set_fragment(None);
    if has_credentials(&url) {
        url.set_username("").ok()?;
        url.set_password(None).ok()?;
    }
    Some(url)
}

pub fn parse(text: &str) -> Option<Url> {
    normalise(Url::parse(text).ok()?)
}

/// As [`parse`], but a [`route`] stays.
pub fn parse_with_route(text: &str) -> Option<Url> {
    let mut url = parse(text)?;
    url.set_fragment(route(text));
    Some(url)
}

/// The fragment of a link such as `#/about` or `#!about`, by which a script shows another page of its app.
pub fn route(link: &str) -> Option<&str> {
    let (_, fragment) = link.trim_ascii_end().split_once('#')?;
    let name = fragment.trim_start_matches(['!', '/']);
    (!name.is_empty() && name.len() < fragment.len()).then_some(fragment)
}

/// A job's URL has a fragment only if it is a [`route`] or tells a browser's requests apart. No site is ever sent one.
#[inline]
pub fn without_fragment(url: &str) -> &str {
    url.split_once('#').map_or(url, |(before, _)| before)
}

#[inline]
pub fn has_credentials(url: &Url) -> bool {
    !url.username().is_empty() || url.password().is_some()
}

/// A server's URL, or several with commas between them, as they may be shown: without credentials.
pub fn redact(urls: &str) -> String {
    let mut redacted = String::new();
    let mut start = 0;
    // A password may hold commas, so only the last comma before a scheme ends a URL.
    for (scheme_end, _) in urls.match_indices("://") {
        if let Some(comma) = urls[..scheme_end].rfind(',') {
            redacted.push_str(&redact_one(&urls[start..comma]));
            start = comma;
        }
    }
    redacted + &redact_one(&urls[start..])
}

/// The query goes too, since it can hold a password.
fn redact_one(url: &str) -> String {
    let scheme = url.find("://").map_or("", |at| &url[..at + 3]);
    let address = url.rsplit_once('@').map_or(&url[scheme.len()..], |(_, address)| address);
    format!("{scheme}{}", address.split('?').next().unwrap_or_default())
}

/// The registrable domain, which is the unit of politeness. An address or a bare name is its own domain.
pub fn domain(url: &Url) -> &str {
    match url.host() {
        Some(Host::Domain(name)) => domain_of_name(name.trim_end_matches('.')),
        _ => url.host_str().unwrap_or_default(),
    }
}

pub fn domain_of_name(name: &str) -> &str {
    psl::domain_str(name).unwrap_or(name)
}

/// The host and what follows it, if the URL is HTTP or HTTPS and parsing would leave all before its path as it is.
#[inline]
pub fn split_at_plain_host(url: &str) -> Option<(&str, &str)> {
    let rest = url.strip_prefix("https://").or_else(|| url.strip_prefix("http://"))?;
    let length = rest.bytes().position(|byte| !matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'.' | b'-'))?;
    let (host, path) = rest.split_at(length);
    let last_label = host.as_bytes().rsplit(|&byte| byte == b'.').next()?;
    let is_address = !last_label.first()?.is_ascii_alphabetic();
    let may_be_international = host.as_bytes().windows(2).any(|pair| pair == b"--");
    (path.starts_with('/') && !is_address && !may_be_international).then_some((host, path))
}

/// The host without `www.`.
pub fn site(url: &Url) -> &str {
    site_of_name(url.host_str().unwrap_or_default().trim_end_matches('.'))
}

#[inline]
pub fn site_of_name(host: &str) -> &str {
    host.strip_prefix("www.").unwrap_or(host)
}

#[inline]
pub fn path_and_query(url: &Url) -> &str {
    &url[Position::BeforePath..]
}

/// Splits a URL in normal form into its origin, and its path with the query.
pub fn split_origin(url: &str) -> (&str, &str) {
    let path = url.match_indices('/').nth(2).map_or(url.len(), |(at, _)| at);
    url.split_at(path)
}

/// Resolves a `Location` header. Bytes beyond ASCII are percent-encoded as they came, whatever their charset.
pub fn resolve_location(from: &str, location: &[u8]) -> Option<Url> {
    normalise(Url::parse(from).ok()?.join(&escape_non_ascii(location)).ok()?)
}

pub fn escape_non_ascii(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len());
    for &byte in bytes {
        if byte.is_ascii() {
            text.push(char::from(byte));
        } else {
            text.push('%');
            text.push_str(&hex::encode_upper([byte]));
        }
    }
    text
}

#[cfg(test)]
mod properties;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn normal_form() {
        for (written, normal) in [
            ("HTTP://Example.COM:80", Some("http://example.com/")),
            ("https://example.com/a/../b?z=1&a=2#top", Some("https://example.com/b?z=1&a=2")),
            ("https://user:secret@example.com/", Some("https://example.com/")),
            ("https://bücher.example/é", Some("https://xn--bcher-kva.example/%C3%A9")),
            ("mailto:someone@example.com", None),
            ("http://[broken", None),
        ] {
            assert_eq!(parse(written).as_ref().map(Url::as_str), normal, "{written}");
        }
    }

    #[test]
    fn registrable_domains() {
        for (url, expected) in [
            ("https://a.b.example.co.uk/", "example.co.uk"),
            ("https://www.example.com.:8443/", "example.com"),
            ("https://project.github.io/", "project.github.io"),
            ("http://localhost:8000/", "localhost"),
            ("http://127.0.0.9/", "127.0.0.9"),
            ("http://[::1]/", "[::1]"),
        ] {
            assert_eq!(domain(&parse(url).unwrap()), expected);
        }
    }

    #[test]
    fn credentials_are_never_shown() {
        assert_eq!(redact("redis://:p@ss@host:1/0"), "redis://host:1/0");
        assert_eq!(redact("tls://a:b,c@one:1, tls://a:b,c@two:2"), "tls://one:1, tls://two:2");
        assert_eq!(redact("redis+unix:///run/redis.sock?pass=secret"), "redis+unix:///run/redis.sock");
    }

    #[test]
    fn origins() {
        assert_eq!(split_origin("https://example.com:8443/a/b?c=/d"), ("https://example.com:8443", "/a/b?c=/d"));
    }

    #[test]
    fn a_location_keeps_its_bytes() {
        let resolve = |location| resolve_location("http://example.com/a/", location).unwrap().to_string();
        assert_eq!(resolve("café".as_bytes()), "http://example.com/a/caf%C3%A9");
        assert_eq!(resolve(b"/caf\xe9"), "http://example.com/caf%E9");
    }
}
