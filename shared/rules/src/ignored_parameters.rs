//! URLs that differ only in tracking and session parameters. One of them is requested, as it was written.

use std::borrow::Cow;

use seine_model::url;

/// These also number stories and a conference's sessions, so their value has to look like a session's.
const AMBIGUOUS: [&str; 5] = ["sessionid", "session_id", "session", "sess", "sid"];
/// ASP.NET puts its session in a folder, as `/(S(…))/`.
const ASP_FOLDER: (&str, &str, &str) = ("aspsessionid", "/(S(", "))");

/// What `url`, which is in normal form, shares with its duplicates. Borrowed if that is the URL itself.
pub fn key<'a>(url: &'a str, ignored: &[String]) -> Cow<'a, str> {
    if ignored.is_empty() || !url.bytes().any(|byte| matches!(byte, b'?' | b';' | b'(')) {
        return Cow::Borrowed(url);
    }
    let (origin, rest) = url::split_origin(url);
    let (path, query) = rest.split_once('?').map_or((rest, None), |(path, query)| (path, Some(query)));
    let mut key = origin.to_owned() + &without_path_parameters(path, ignored);
    let kept = query.iter().flat_map(|query| query.split('&')).filter(|pair| !is_ignored(pair, ignored));
    for (number, pair) in kept.enumerate() {
        key.extend([if number == 0 { "?" } else { "&" }, pair]);
    }
    if key.len() == url.len() { Cow::Borrowed(url) } else { Cow::Owned(key) }
}

fn without_path_parameters(path: &str, ignored: &[String]) -> String {
    let (name, start, end) = ASP_FOLDER;
    let folder = path.split_once(start).filter(|_| is_ignored(name, ignored));
    let path = match folder.and_then(|(before, rest)| Some([before, rest.split_once(end)?.1])) {
        Some(parts) => Cow::Owned(parts.concat()),
        None => Cow::Borrowed(path),
    };
    let mut parts = path.split(';');
    let mut kept = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let (pair, rest) = part.split_at(part.find('/').unwrap_or(part.len()));
        kept.extend(if is_ignored(pair, ignored) { ["", rest] } else { [";", part] });
    }
    kept
}

fn is_ignored(pair: &str, ignored: &[String]) -> bool {
    let (name, value) = pair.split_once('=').unwrap_or((pair, ""));
    let is_named = |pattern: &str| match pattern.strip_suffix('*') {
        Some(start) => name.get(..start.len()).is_some_and(|it| it.eq_ignore_ascii_case(start)),
        None => !name.is_empty() && name.eq_ignore_ascii_case(pattern),
    };
    ignored.iter().any(|pattern| is_named(pattern.trim()))
        && (is_token(value) || !AMBIGUOUS.iter().any(|it| it.eq_ignore_ascii_case(name)))
}

/// Whether it looks drawn at random: hexadecimal, or going back and forth between digits and letters of both cases.
pub fn is_token(value: &str) -> bool {
    let bytes = value.as_bytes();
    if bytes.len() < 8 || !bytes.iter().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(byte)) {
        return false;
    }
    let is_hex = bytes.iter().all(|byte| byte.is_ascii_hexdigit() || (*byte == b'-' && bytes.len() == 36));
    let is_change = |pair: &&[u8]| match **pair {
        [b'0'..=b'9', next] => next.is_ascii_alphabetic(),
        [b'a'..=b'z', next] => next.is_ascii_digit() || next.is_ascii_uppercase(),
        [b'A'..=b'Z', next] => next.is_ascii_digit(),
        _ => false,
    };
    let changes = bytes.windows(2).filter(is_change).count();
    (is_hex && bytes.iter().any(u8::is_ascii_alphabetic)) || (changes >= 3 && changes * 6 >= bytes.len())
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
