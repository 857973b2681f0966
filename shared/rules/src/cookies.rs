//! Cookies by RFC 6265, for as long as one chain of redirects lasts.

use std::time::SystemTime;

use jiff::Timestamp;
use seine_model::url::{self, Cookie, CookieJar, Url};

/// Browsers allow this much for each cookie. We allow it for the whole jar, so that a visit of 64 chains fits in a
/// message.
const MAX_JAR_BYTES: usize = 4096;
/// About what a cookie takes in a message, beside its text.
const OVERHEAD_BYTES: usize = 48;

/// Section 5.3: takes one `Set-Cookie` of the response for `url`. The oldest cookies make room for it.
pub fn store(jar: &mut CookieJar, set_cookie: &str, url: &Url, now: Timestamp) {
    let Some(SetCookie { cookie, has_expired }) = parse(set_cookie, url, now) else { return };
    let cookies = &mut jar.0;
    match cookies.iter().position(|stored| replaces(&cookie, stored)) {
        Some(at) if has_expired => {
            cookies.remove(at);
        }
        Some(at) => cookies[at] = cookie,
        None if has_expired => {}
        None => cookies.push(cookie),
    }
    while cookies.iter().map(size).sum::<usize>() > MAX_JAR_BYTES {
        cookies.remove(0);
    }
}

/// Section 5.4: the `Cookie` header for `url`. Empty if there is none.
pub fn header_for(jar: &CookieJar, url: &Url) -> String {
    let mut sent: Vec<&Cookie> = jar.0.iter().filter(|cookie| is_sent_to(cookie, url)).collect();
    sent.sort_by_key(|cookie| std::cmp::Reverse(cookie.path.len()));
    sent.iter().map(|cookie| &*cookie.pair).collect::<Vec<_>>().join("; ")
}

struct SetCookie {
    cookie: Cookie,
    /// A site deletes a cookie by sending it again, expired.
    has_expired: bool,
}

/// Section 5.2. `None` for a cookie that is malformed, too large, or not this site's to set.
fn parse(text: &str, url: &Url, now: Timestamp) -> Option<SetCookie> {
    let (pair, attributes) = text.split_once(';').unwrap_or((text, ""));
    if pair.contains(char::is_control) {
        return None;
    }
    let (name, value) = pair.split_once('=')?;
    let host = url.host_str()?;
    let domain = attribute(attributes, "domain").map(|domain| domain.trim_start_matches('.').to_ascii_lowercase());
    let domain = domain.filter(|domain| !domain.is_empty());
    // A site may set a cookie neither for another site, nor for a public suffix.
    if domain.as_ref().is_some_and(|domain| !is_within(host, domain) || !is_within(domain, url::domain(url))) {
        return None;
    }
    let path = attribute(attributes, "path").filter(|path| path.starts_with('/'));
    let cookie = Cookie {
        pair: format!("{}={}", name.trim(), value.trim()),
        subdomains: domain.is_some(),
        domain: domain.unwrap_or_else(|| host.to_owned()),
        path: path.unwrap_or_else(|| default_path(url)).to_owned(),
        secure: attribute(attributes, "secure").is_some(),
    };
    if size(&cookie) > MAX_JAR_BYTES {
        return None;
    }
    let has_expired = match attribute(attributes, "max-age").and_then(|seconds| seconds.parse::<i64>().ok()) {
        Some(seconds) => seconds <= 0,
        None => attribute(attributes, "expires").and_then(date).is_some_and(|end| end <= now),
    };
    Some(SetCookie { cookie, has_expired })
}

/// The value of the last attribute of this name.
fn attribute<'a>(attributes: &'a str, wanted: &str) -> Option<&'a str> {
    for attribute in attributes.rsplit(';') {
        let (name, value) = attribute.split_once('=').unwrap_or((attribute, ""));
        if name.trim().eq_ignore_ascii_case(wanted) {
            return Some(value.trim());
        }
    }
    None
}

/// Section 5.1.4: the URL's folder.
fn default_path(url: &Url) -> &str {
    match url.path().rsplit_once('/') {
        Some((folder, _)) if !folder.is_empty() => folder,
        _ => "/",
    }
}

/// Whether the two have the same name, domain and path.
fn replaces(new: &Cookie, old: &Cookie) -> bool {
    new.pair.split('=').next() == old.pair.split('=').next() && new.domain == old.domain && new.path == old.path
}

fn size(cookie: &Cookie) -> usize {
    cookie.pair.len() + cookie.domain.len() + cookie.path.len() + OVERHEAD_BYTES
}

/// Sections 5.1.3 and 5.1.4.
fn is_sent_to(cookie: &Cookie, url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default();
    let below = url.path().strip_prefix(&cookie.path);
    (host == cookie.domain || (cookie.subdomains && is_within(host, &cookie.domain)))
        && below.is_some_and(|rest| rest.is_empty() || rest.starts_with('/') || cookie.path.ends_with('/'))
        && (!cookie.secure || url.scheme() == "https")
}

fn is_within(host: &str, domain: &str) -> bool {
    host.strip_suffix(domain).is_some_and(|before| before.is_empty() || before.ends_with('.'))
}

/// An HTTP date, which in cookies often has dashes.
fn date(text: &str) -> Option<Timestamp> {
    let time: SystemTime =
        httpdate::parse_http_date(text).or_else(|_| httpdate::parse_http_date(&text.replace('-', " "))).ok()?;
    time.try_into().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_sent_where() {
        let here = "http://www.a.co.uk/f/page";
        let large = |name| format!("{name}={}", "x".repeat(3000));
        for (set, to, expected) in [
            (&[" a = 1 ; HttpOnly", "b=2=3", "no value"][..], here, "a=1; b=2=3"),
            (&["a=1; Path=/", "b=2", "a=3; Path=/"], "http://www.a.co.uk:81/f", "b=2; a=3"),
            (&["a=1", "b=2; path=/f"], "http://www.a.co.uk/fx", ""),
            (&["a=1", "b=2; Domain=.A.co.uk"], "https://sub.www.a.co.uk/f/", "b=2"),
            (&["a=1; Domain=co.uk", "b=2; Domain=b.co.uk", "c=3; Domain=a.co.uk"], "http://b.co.uk/f/", ""),
            (&["a=1; Secure"], here, ""),
            (&["a=1; Secure"], "https://www.a.co.uk/f/", "a=1"),
            (&["a=1", "b=2", "a=; Max-Age=0", "b=; Expires=Thu, 01-Jan-1970 00:00:01 GMT"], here, ""),
            (&["a=1; Max-Age=9; Expires=Thu, 01 Jan 1970 00:00:01 GMT", "b=2; Expires=never"], here, "a=1; b=2"),
            (&[&large("a"), &large("b"), &large("c").repeat(2)], here, &large("b")),
        ] {
            let mut jar = CookieJar::default();
            let now = Timestamp::from_second(1 << 30).unwrap();
            for cookie in set {
                store(&mut jar, cookie, &Url::parse(here).unwrap(), now);
            }
            assert_eq!(header_for(&jar, &Url::parse(to).unwrap()), expected, "{set:?}");
        }
    }
}
