//! URLs that differ only in tracking and session parameters are duplicates. The first that is found is requested, as it
//! was written.

use std::borrow::Cow;

use seine_model::url;

/// Sites also use these names for a story's number or a conference's session. So they are ignored only when their value
/// looks random.
const AMBIGUOUS_NAMES: [&str; 5] = ["sessionid", "session_id", "session", "sess", "sid"];
/// ASP.NET puts its session in a folder, as `/(S(…))/`. A job that ignores this name ignores that folder.
const ASP_SESSION_NAME: &str = "aspsessionid";
const MIN_RANDOM_LENGTH: usize = 8;
const UUID_LENGTH: usize = 36;

/// The URL without its ignored parameters, which is the same for all its duplicates. `url` must be in normal form.
///
/// The key is borrowed if it is the URL itself.
pub fn key<'a>(url: &'a str, ignored: &[String]) -> Cow<'a, str> {
    if ignored.is_empty() || !url.bytes().any(|byte| matches!(byte, b'?' | b';' | b'(')) {
        return Cow::Borrowed(url);
    }
    let (origin, rest) = url::split_origin(url);
    let (path, query) = match rest.split_once('?') {
        Some((path, query)) => (path, Some(query)),
        None => (rest, None),
    };
    let mut key = String::with_capacity(url.len());
    key.push_str(origin);
    push_path(&mut key, &without_asp_session(path, ignored), ignored);
    if let Some(query) = query {
        push_query(&mut key, query, ignored);
    }
    if key.len() == url.len() { Cow::Borrowed(url) } else { Cow::Owned(key) }
}

fn without_asp_session<'a>(path: &'a str, ignored: &[String]) -> Cow<'a, str> {
    if let Some((before, rest)) = path.split_once("/(S(")
        && is_ignored(ASP_SESSION_NAME, ignored)
        && let Some((_, after)) = rest.split_once("))")
    {
        return Cow::Owned([before, after].concat());
    }
    Cow::Borrowed(path)
}

/// A path has its parameters after semicolons, as in `/p;jsessionid=1/q`.
fn push_path(key: &mut String, path: &str, ignored: &[String]) {
    let mut parts = path.split(';');
    key.push_str(parts.next().unwrap_or_default());
    for part in parts {
        let (parameter, later_folders) = part.split_at(part.find('/').unwrap_or(part.len()));
        if !is_ignored(parameter, ignored) {
            key.push(';');
            key.push_str(parameter);
        }
        key.push_str(later_folders);
    }
}

fn push_query(key: &mut String, query: &str, ignored: &[String]) {
    let mut separator = '?';
    for parameter in query.split('&') {
        if !is_ignored(parameter, ignored) {
            key.push(separator);
            key.push_str(parameter);
            separator = '&';
        }
    }
}

/// `parameter` is `name=value`, or a name alone.
fn is_ignored(parameter: &str, ignored: &[String]) -> bool {
    let (name, value) = parameter.split_once('=').unwrap_or((parameter, ""));
    if !ignored.iter().any(|pattern| name_matches(name.as_bytes(), pattern.as_bytes().trim_ascii())) {
        return false;
    }
    let is_ambiguous = AMBIGUOUS_NAMES.iter().any(|ambiguous| ambiguous.eq_ignore_ascii_case(name));
    !is_ambiguous || looks_random(value)
}

/// A pattern is a name, or the start of one and `*`, as `utm_*`. One page's links can have millions of parameters, and
/// each meets every pattern, so this works on bytes.
fn name_matches(name: &[u8], pattern: &[u8]) -> bool {
    match pattern {
        [prefix @ .., b'*'] => name.get(..prefix.len()).is_some_and(|start| start.eq_ignore_ascii_case(prefix)),
        _ => !name.is_empty() && name.eq_ignore_ascii_case(pattern),
    }
}

/// Whether the value looks like a session id and not like a word or a number. It does if it is hexadecimal, or if it
/// often switches between digits, small letters and capitals.
pub(crate) fn looks_random(value: &str) -> bool {
    let bytes = value.as_bytes();
    if bytes.len() < MIN_RANDOM_LENGTH || !bytes.iter().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(byte))
    {
        return false;
    }
    let is_hex = bytes.iter().all(|byte| byte.is_ascii_hexdigit() || (*byte == b'-' && bytes.len() == UUID_LENGTH));
    if is_hex && bytes.iter().any(u8::is_ascii_alphabetic) {
        return true;
    }
    let switches = bytes.windows(2).filter(|pair| is_switch(pair[0], pair[1])).count();
    switches >= 3 && switches * 6 >= bytes.len()
}

/// A small letter after a capital is no switch, since words start that way.
fn is_switch(byte: u8, next: u8) -> bool {
    match byte {
        b'0'..=b'9' => next.is_ascii_alphabetic(),
        b'a'..=b'z' => next.is_ascii_digit() || next.is_ascii_uppercase(),
        b'A'..=b'Z' => next.is_ascii_digit(),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use seine_model::job::JobOptions;

    use super::*;

    #[test]
    fn keys() {
        for (path, expected) in [
            ("/p?z=1&utm_source=a&a=2&UTM_Medium", "/p?z=1&a=2"),
            ("/p?fbclid=1", "/p"),
            ("/p?PHPSESSID=1&id=7", "/p?id=7"),
            ("/p;jsessionid=A1.node2/q;v=2?a", "/p/q;v=2?a"),
            ("/app/(S(lit3py55t21z5v55vlm25s55))/p.aspx", "/app/p.aspx"),
            ("/p?sid=9f86d081884c7d65", "/p"),
            ("/p?session=123e4567-e89b-12d3-a456-426614174000", "/p"),
            ("/p?sid=Zm9vYmFyX3Rva2Vu", "/p"),
            ("/p?sid=1234", "/p?sid=1234"),
            ("/p?session=opening-keynote-2026", "/p?session=opening-keynote-2026"),
            ("/p?next=utm_source&&a", "/p?next=utm_source&&a"),
            ("/p?", "/p?"),
            ("/wiki/(S(", "/wiki/(S("),
        ] {
            let url = format!("http://a.com{path}");
            assert_eq!(key(&url, &JobOptions::default().ignore_params), format!("http://a.com{expected}"));
            assert_eq!(key(&url, &[]), url);
        }
    }
}
