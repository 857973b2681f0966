//! Gates: pages that a site sends its visitors through, to set a cookie, to ask for consent or to log them in.

use seine_model::url::{self, Lineage, Url};

use crate::traps::url_parts::is_among;

/// Parameters that hold where a gate sends its visitor afterwards, in lower case and without `_` or `-`.
const RETURN_NAMES: &str = "next return returnto returnurl returnuri continue redirect redirectto redirecturl \
    redirecturi redir back backurl done dest destination goto callback callbackurl service origin r to";
const COOKIE_WORDS: &str = "cookie cookies cookiecheck nocookie nocookies setcookie cookiewall consent gate agegate \
    agecheck gdpr disclaimer session sessions bounce challenge checkpoint";
/// A page with such a name has nothing of its own to show.
const REFUSAL_WORDS: &str = "nocookie nocookies cookiecheck cookiewall consent agegate agecheck";
const LOGIN_WORDS: &str = "login logon signin sso authorize authenticate anmelden";

/// Whether a redirect leaves for a gate that promises to send the visitor back, or goes on within such a gate.
///
/// `lineage` is that of `target`.
pub fn is_detour(target: &Url, lineage: &Lineage) -> bool {
    let Some(chain) = &lineage.chain else { return false };
    let mut hops = chain.urls().filter_map(url::parse);
    let Some(first) = hops.next() else { return false };
    let promises_return = |hop: &Url| leads_back(hop, &first) || asks_for_consent(hop);
    promises_return(target) || hops.any(|hop| hop.origin() != first.origin() && promises_return(&hop))
}

/// Such a gate may keep the way back in a parameter that only it can read.
fn asks_for_consent(url: &Url) -> bool {
    url.query().is_some() && (has_word(url.path(), REFUSAL_WORDS) || has_word(subdomain(url), REFUSAL_WORDS))
}

/// Whether the page is where a gate leaves those whom it has not let through.
pub fn is_dead_end(url: &Url) -> bool {
    names(url).next_back().is_some_and(|name| is_short(name) && has_word(name, REFUSAL_WORDS))
}

/// Whether `gate` sets or checks a cookie for many pages under one URL, so that a job requests it only once.
pub fn is_shared_cookie_gate(gate: &Url, from: &Url) -> bool {
    url::domain(gate) == url::domain(from)
        && has_word(gate.path(), COOKIE_WORDS)
        && !has_word(from.path(), COOKIE_WORDS)
        && !leads_back(gate, from)
}

pub fn is_login(url: &Url) -> bool {
    // Deeper within a path, the word mostly names a product or a chapter.
    let mut outer_names = names(url).take(1).chain(names(url).next_back());
    let has_parameter = |wanted: &str| url.query_pairs().any(|(name, _)| name == wanted);
    let is_single_sign_on =
        has_parameter("SAMLRequest") || (has_parameter("client_id") && has_parameter("redirect_uri"));
    outer_names.any(|name| is_short(name) && has_word(name, LOGIN_WORDS))
        || has_word(subdomain(url), LOGIN_WORDS)
        || is_single_sign_on
}

fn names(url: &Url) -> impl DoubleEndedIterator<Item = &str> {
    url.path().split('/').filter(|name| !name.is_empty())
}

/// An article about logging in or about cookies has more words in its name.
fn is_short(name: &str) -> bool {
    name.matches('-').count() <= 1
}

fn subdomain(url: &Url) -> &str {
    url.host_str().and_then(|host| host.strip_suffix(url::domain(url))).unwrap_or_default()
}

/// Whether the query of `gate` names `page`, or has a return address on its origin.
pub fn leads_back(gate: &Url, page: &Url) -> bool {
    let origin = url::split_origin(page.as_str()).0;
    for (name, value) in gate.query_pairs() {
        let is_return_name = is_among(&name.replace(['_', '-'], ""), RETURN_NAMES);
        let is_on_origin = url::split_origin(&value).0 == origin;
        let is_its_path = value == url::path_and_query(page) && (is_return_name || value.len() > 1);
        if value == page.as_str() || is_its_path || (is_return_name && is_on_origin) {
            return true;
        }
    }
    false
}

/// `sign-in` and `sign_in` count as `signin`.
pub(crate) fn has_word(text: &str, words: &str) -> bool {
    let is_break = |c: char| !c.is_ascii_alphanumeric();
    text.split(is_break).any(|word| is_among(word, words))
        || text.replace(['_', '-'], "").split(is_break).any(|word| is_among(word, words))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Url {
        url::parse(text).unwrap()
    }

    #[test]
    fn what_leads_back() {
        for (query, expected) in [
            ("u=http%3A%2F%2Fa.com%2Fp%3Fx%3D1", true),
            ("where=/p?x=1", true),
            ("redirect_uri=http://a.com/callback", true),
            ("utm_source=a.com", false),
            ("url=http://a.com/article", false),
            ("next=http://c.com/", false),
        ] {
            let gate = parse(&format!("http://b.com/?{query}"));
            assert_eq!(leads_back(&gate, &parse("http://a.com/p?x=1")), expected, "{query}");
        }
    }

    #[test]
    fn what_is_a_login_page() {
        for (url, expected) in [
            ("http://a.com/wp-login.php", true),
            ("http://a.com/users/sign_in", true),
            ("http://login.a.com/", true),
            ("http://b.com/adfs/ls/?SAMLRequest=x", true),
            ("http://b.com/oauth2/auth?client_id=1&redirect_uri=x", true),
            ("http://a.com/products/sso/overview", false),
            ("http://login.gov/", false),
            ("http://a.com/blog/how-to-login-safely", false),
            ("http://a.com/blogin", false),
        ] {
            assert_eq!(is_login(&parse(url)), expected, "{url}");
        }
    }
}
