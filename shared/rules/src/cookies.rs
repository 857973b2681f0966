//! Cookies by RFC 6265, for as long as one chain of redirects lasts.

use std::time::SystemTime;

use jiff::Timestamp;
use seine_model::url::{self, Cookie, CookieJar, Url};

/// What browsers allow one cookie. Here it is for all, so that a visit of 64 chains fits in a message.
const MAX_BYTES: usize = 4096;
/// About what a cookie takes in a message, beside its text.
const OVERHEAD_BYTES: usize = 48;

/// Section 5.3: takes one `Set-Cookie` of the response for `url`. The oldest cookies make room for it.
pub fn store(jar: &mut CookieJar, set_cookie: &str, url: &Url, now: Timestamp) {
    let Some((cookie, has_expired)) = parse(set_cookie, url, now) else { return };
    let kept = jar.0.iter().position(|kept| identity(kept) == identity(&cookie));
    match (kept, has_expired) {
        (Some(at), true) => drop(jar.0.remove(at)),
        (Some(at), false) => jar.0[at] = cookie,
        (None, true) => {}
        (None, false) => jar.0.push(cookie),
    }
    while jar.0.iter().map(bytes).sum::<usize>() > MAX_BYTES {
        jar.0.remove(0);
    }
}

/// Section 5.4: the `Cookie` header for `url`. Empty if there is none.
pub fn header_for(jar: &CookieJar, url: &Url) -> String {
    let mut fitting: Vec<&Cookie> = jar.0.iter().filter(|cookie| fits(cookie, url)).collect();
    fitting.sort_by_key(|cookie| std::cmp::Reverse(cookie.path.len()));
    fitting.iter().map(|cookie| &*cookie.pair).collect::<Vec<_>>().join("; ")
}

/// Section 5.2. Also says whether it has expired, which is how a site deletes one.
fn parse(text: &str, url: &Url, now: Timestamp) -> Option<(Cookie, bool)> {
    let (pair, attributes) = text.split_once(';').unwrap_or((text, ""));
    let (name, value) = pair.split_once('=').filter(|_| !pair.contains(char::is_control))?;
    let attribute = |wanted: &str| {
        let mut all = attributes.split(';').map(|it| it.split_once('=').unwrap_or((it, "")));
        all.rfind(|(name, _)| name.trim().eq_ignore_ascii_case(wanted)).map(|(_, value)| value.trim())
    };
    let host = url.host_str()?;
    let domain = attribute("domain").map(|it| it.trim_start_matches('.').to_ascii_lowercase());
    let domain = domain.filter(|domain| !domain.is_empty());
    // Neither for another site, nor for a public suffix.
    if domain.as_ref().is_some_and(|domain| !is_within(host, domain) || !is_within(domain, url::domain(url))) {
        return None;
    }
    let folder = url.path().rsplit_once('/').map(|(folder, _)| folder).filter(|folder| !folder.is_empty());
    let cookie = Cookie {
        pair: format!("{}={}", name.trim(), value.trim()),
        subdomains: domain.is_some(),
        domain: domain.unwrap_or_else(|| host.to_owned()),
        path: attribute("path").filter(|path| path.starts_with('/')).or(folder).unwrap_or("/").to_owned(),
        secure: attribute("secure").is_some(),
    };
    let has_expired = match attribute("max-age").and_then(|seconds| seconds.parse::<i64>().ok()) {
        Some(seconds) => seconds <= 0,
        None => attribute("expires").and_then(date).is_some_and(|end| end <= now),
    };
    (bytes(&cookie) <= MAX_BYTES).then_some((cookie, has_expired))
}

fn identity(cookie: &Cookie) -> (Option<&str>, &str, &str) {
    (cookie.pair.split('=').next(), &cookie.domain, &cookie.path)
}

fn bytes(cookie: &Cookie) -> usize {
    cookie.pair.len() + cookie.domain.len() + cookie.path.len() + OVERHEAD_BYTES
}

/// Sections 5.1.3 and 5.1.4.
fn fits(cookie: &Cookie, url: &Url) -> bool {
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
        let (here, large) = ("http://www.a.co.uk/f/page", |name| format!("{name}={}", "x".repeat(3000)));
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
            let (mut jar, now) = (CookieJar::default(), Timestamp::from_second(1 << 30).unwrap());
            set.iter().for_each(|cookie| store(&mut jar, cookie, &Url::parse(here).unwrap(), now));
            assert_eq!(header_for(&jar, &Url::parse(to).unwrap()), expected, "{set:?}");
        }
    }
}
