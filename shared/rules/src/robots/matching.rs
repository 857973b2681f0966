//! Which rule of a robots.txt applies to a URL. Sections are those of RFC 9309.

use super::Rule;

/// Section 2.2.2: the longest match wins, and `Allow` wins a tie.
pub fn deciding_rule<'a>(rules: &'a [Rule], path_and_query: &str) -> Option<&'a Rule> {
    let path = upper_case_escapes(path_and_query.to_owned());
    rules.iter().filter(|rule| matches(&path, &rule.pattern)).max_by_key(|rule| (rule.pattern.len(), rule.allows))
}

/// Section 2.2.3: `*` stands for any text, and a final `$` for the end of the path.
///
/// Each piece between the stars is taken where it first occurs, which is never wrong and takes linear time. The
/// `robotstxt` crate's matcher is quadratic, and misses matches such as `/*aa*$` on `/abbaa`.
pub fn matches(path: &str, pattern: &str) -> bool {
    let (pattern, is_anchored) = match pattern.strip_suffix('$') {
        Some(pattern) => (pattern, true),
        None => (pattern, false),
    };
    let mut pieces = pattern.split('*');
    let Some(mut rest) = path.strip_prefix(pieces.next().unwrap_or_default()) else { return false };
    let last_piece = if is_anchored { pieces.next_back() } else { None };
    for piece in pieces {
        let Some(at) = rest.find(piece) else { return false };
        rest = &rest[at + piece.len()..];
    }
    match last_piece {
        Some(piece) => rest.ends_with(piece),
        None => !is_anchored || rest.is_empty(),
    }
}

/// Makes `%c3` into `%C3`. Rules and paths both pass through here, so that the case of an escape does not matter.
pub fn upper_case_escapes(mut text: String) -> String {
    let mut from = 0;
    while let Some(at) = text[from..].find('%') {
        from += at + 1;
        if let Some(digits) = text.get_mut(from..from + 2)
            && digits.bytes().all(|byte| byte.is_ascii_hexdigit())
        {
            digits.make_ascii_uppercase();
        }
    }
    text
}
