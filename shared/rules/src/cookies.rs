//! Cookies by RFC 6265. `cookie_store` reads and matches them, and this module keeps a jar within its bound.

use cookie_store::{CookieDomain, CookiePath};
use jiff::{SignedDuration, Timestamp};
use seine_model::url::{self, Cookie, CookieChanges, CookieJar, Url};

/// Many servers refuse a longer `Cookie` header.
pub const DOMAIN_JAR_BYTES: usize = 8192;
/// A visit of 64 chains must fit in a message.
pub const CHAIN_JAR_BYTES: usize = 4096;
/// Browsers ignore a cookie whose name and value are longer.
const MAX_PAIR_BYTES: usize = 4096;
/// About what a cookie takes in a message, beside its text.
const OVERHEAD_BYTES: usize = 48;

/// Section 5.3: takes one `Set-Cookie` of the response for `url` into a jar of at most `max_bytes`.
pub fn store(jar: &mut CookieJar, max_bytes: usize, set_cookie: &str, url: &Url, now: Timestamp) {
    let Some(cookie) = parse(set_cookie, url, now).filter(|cookie| size(cookie) <= max_bytes) else { return };
    let cookies = &mut jar.0;
    match cookies.iter().position(|stored| replaces(&cookie, stored)) {
        Some(at) => cookies[at] = cookie,
        None => cookies.push(cookie),
    }
    // A site deletes a cookie by sending it again, expired.
    cookies.retain(|cookie| !has_expired(cookie, now));
    trim(jar, max_bytes);
}

/// The first cookies mostly hold the session, and the last ones are the freshest. So a site that sets a new cookie on
/// every page loses those in between.
pub fn trim(jar: &mut CookieJar, max_bytes: usize) {
    while jar.0.iter().map(size).sum::<usize>() > max_bytes {
        jar.0.remove((jar.0.len() - 1) / 2);
    }
}

/// Section 5.4: the `name=value` pairs to send to `url`. A cookie in a later jar goes before one in an earlier jar.
pub fn pairs_for<'a>(jars: &[&'a CookieJar], url: &Url, now: Timestamp) -> Vec<&'a str> {
    let mut sent: Vec<&Cookie> = Vec::new();
    for cookie in jars.iter().flat_map(|jar| &jar.0) {
        if has_expired(cookie, now) || !is_sent_to(cookie, url) {
            continue;
        }
        match sent.iter().position(|earlier| replaces(cookie, earlier)) {
            Some(at) => sent[at] = cookie,
            None => sent.push(cookie),
        }
    }
    sent.sort_by_key(|cookie| std::cmp::Reverse(cookie.path.len()));
    sent.iter().map(|cookie| cookie.pair.as_str()).collect()
}

/// What turns `before` into `after`.
pub fn changes(before: &CookieJar, after: &CookieJar) -> CookieChanges {
    let mut changes = CookieChanges::default();
    for cookie in &after.0 {
        if !before.0.contains(cookie) {
            changes.set.0.push(cookie.clone());
        }
    }
    for cookie in &before.0 {
        if !after.0.iter().any(|kept| replaces(kept, cookie)) {
            changes.removed.push(cookie.id());
        }
    }
    changes
}

pub fn has_new_name(before: &CookieJar, after: &CookieJar) -> bool {
    after.0.iter().any(|cookie| !before.0.iter().any(|old| replaces(cookie, old)))
}

/// Section 5.2. `None` for a cookie that is malformed, too large, or not this site's to set.
fn parse(text: &str, url: &Url, now: Timestamp) -> Option<Cookie> {
    let parsed = cookie_store::Cookie::parse(text, url).ok()?;
    let pair = format!("{}={}", parsed.name(), parsed.value());
    if pair.len() > MAX_PAIR_BYTES + 1 || pair.contains(char::is_control) {
        return None;
    }
    let domain = parsed.domain.as_cow()?.into_owned();
    let subdomains = matches!(parsed.domain, CookieDomain::Suffix(_));
    // `cookie_store` has checked that the host is within that domain. A shorter one than the site's is a public suffix.
    if subdomains && domain.len() < url::domain(url).len() {
        return None;
    }
    // `cookie_store` would count `Max-Age` from the present, and not from the time of the response.
    let expires = match parsed.max_age() {
        Some(age) => now.checked_add(SignedDuration::from_secs(age.whole_seconds())).ok(),
        None => parsed.expires_datetime().and_then(|end| Timestamp::from_second(end.unix_timestamp()).ok()),
    };
    let secure = parsed.secure() == Some(true);
    let http_only = parsed.http_only() == Some(true);
    Some(Cookie { pair, domain, subdomains, path: String::from(&parsed.path), secure, http_only, expires })
}

fn has_expired(cookie: &Cookie, now: Timestamp) -> bool {
    cookie.expires.is_some_and(|end| end <= now)
}

fn replaces(new: &Cookie, old: &Cookie) -> bool {
    new.name() == old.name() && new.domain == old.domain && new.path == old.path
}

fn size(cookie: &Cookie) -> usize {
    cookie.pair.len() + cookie.domain.len() + cookie.path.len() + OVERHEAD_BYTES
}

/// Sections 5.1.3 and 5.1.4.
fn is_sent_to(cookie: &Cookie, url: &Url) -> bool {
    if cookie.secure && url.scheme() != "https" {
        return false;
    }
    let name = cookie.domain.clone();
    let domain = if cookie.subdomains { CookieDomain::Suffix(name) } else { CookieDomain::HostOnly(name) };
    domain.matches(url) && CookiePath::new(&cookie.path, url).matches(url)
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
                store(&mut jar, CHAIN_JAR_BYTES, cookie, &Url::parse(here).unwrap(), now);
            }
            assert_eq!(pairs_for(&[&jar], &Url::parse(to).unwrap(), now).join("; "), expected, "{set:?}");
        }
    }

    fn jar_of(url: &Url, cookies: impl IntoIterator<Item = impl AsRef<str>>) -> CookieJar {
        let mut jar = CookieJar::default();
        for cookie in cookies {
            store(&mut jar, DOMAIN_JAR_BYTES, cookie.as_ref(), url, Timestamp::UNIX_EPOCH);
        }
        jar
    }

    #[test]
    fn a_cookie_on_every_page_does_not_push_the_session_out() {
        let url = Url::parse("http://127.0.0.1:81/").unwrap();
        let jar = jar_of(&url, ["session=1".to_owned()].into_iter().chain((0..1000).map(|n| format!("seen{n}=1"))));
        let sent = pairs_for(&[&jar], &url, Timestamp::UNIX_EPOCH);
        assert_eq!((sent.first(), sent.last()), (Some(&"session=1"), Some(&"seen999=1")));
        assert!(jar.0.iter().map(size).sum::<usize>() <= DOMAIN_JAR_BYTES);
    }

    #[test]
    fn a_cookie_is_sent_as_it_was_set_until_it_expires() {
        let url = Url::parse("http://[::1]/").unwrap();
        let jar = jar_of(&url, ["a=\"x%20y\"; Max-Age=10", "b=2; Max-Age=99999999999999999"]);
        let at = |second| pairs_for(&[&jar], &url, Timestamp::from_second(second).unwrap()).join("; ");
        assert_eq!([at(9), at(10)], ["a=\"x%20y\"; b=2", "b=2"]);
    }

    #[test]
    fn changes_name_only_what_differs() {
        let url = Url::parse("http://a.com/").unwrap();
        let found = changes(&jar_of(&url, ["a=1", "b=1", "c=1"]), &jar_of(&url, ["a=1", "b=2", "d=1"]));
        assert_eq!(found, CookieChanges { set: jar_of(&url, ["b=2", "d=1"]), removed: vec!["c;a.com;/".to_owned()] });
    }
}
