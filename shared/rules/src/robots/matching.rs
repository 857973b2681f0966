//! Which rule of a robots.txt applies to a URL. Sections are those of RFC 9309.

use super::search::SearchedPath;
use super::{Rule, escapes};

/// It stands for a wildcard in a decoded pattern. Patterns are ASCII, so it can be nothing else.
const WILDCARD: char = '§';

/// A pattern that has escapes, with those decoded. Its wildcards are marked first, since `%2A` is a star that is no wildcard.
#[derive(Clone, Debug, PartialEq)]
pub struct DecodedPattern {
    text: String,
    is_anchored: bool,
    length: usize,
}

impl DecodedPattern {
    /// `None` if the rule is compared as it is written.
    pub fn of(allows: bool, pattern: &str) -> Option<Box<Self>> {
        if !pattern.contains('%') {
            return None;
        }
        // To the large search engines, `Allow: /%61` does not open `/a`. In doubt, a URL stays forbidden.
        if allows && escapes::has_escaped_letter_or_digit(pattern) {
            return None;
        }
        let (unanchored, is_anchored) = split_anchor(pattern);
        let text = escapes::decode(&unanchored.replace('*', &WILDCARD.to_string())).into_owned();
        Some(Box::new(Self { text, is_anchored, length: escapes::decode(pattern).len() }))
    }
}

/// The rule that forbids the URL, if one does. Section 2.2.2: the longest match wins, and `Allow` wins a tie.
pub fn forbidding_rule<'a>(rules: &'a [Rule], path_and_query: &str) -> Option<&'a Rule> {
    let written = escapes::upper_case(path_and_query);
    let decoded = escapes::decode(&written);
    let mut written = SearchedPath::new(&written);
    let mut decoded = SearchedPath::new(&decoded);
    let mut longest_allow: Option<&Rule> = None;
    let mut longest_disallow: Option<&Rule> = None;
    for rule in rules {
        if !applies(rule, &mut written, &mut decoded) {
            continue;
        }
        let longest = if rule.allows { &mut longest_allow } else { &mut longest_disallow };
        if longest.is_none_or(|longest| length(rule) >= length(longest)) {
            *longest = Some(rule);
        }
    }
    let disallow = longest_disallow?;
    match longest_allow {
        // A file that allows one spelling of a path and forbids another has forbidden that path.
        Some(allow) if length(allow) >= length(disallow) && !differ_only_in_spelling(allow, disallow) => None,
        _ => Some(disallow),
    }
}

fn applies(rule: &Rule, written_path: &mut SearchedPath, decoded_path: &mut SearchedPath) -> bool {
    let Some(pattern) = &rule.decoded else {
        let path_has_changed = decoded_path.text.len() != written_path.text.len();
        return matches(decoded_path, &rule.pattern) || (path_has_changed && matches(written_path, &rule.pattern));
    };
    // A rule such as `/*%` is about the escapes themselves, and matches only the path as it is written.
    pieces_match(decoded_path, pattern.text.split(WILDCARD), pattern.is_anchored)
        || matches(written_path, &rule.pattern)
}

/// Escapes must not make a rule outweigh one that says more.
fn length(rule: &Rule) -> usize {
    rule.decoded.as_ref().map_or(rule.pattern.len(), |pattern| pattern.length)
}

fn differ_only_in_spelling(rule: &Rule, other: &Rule) -> bool {
    rule.pattern != other.pattern && escapes::decode(&rule.pattern) == escapes::decode(&other.pattern)
}

/// Section 2.2.3: `*` stands for any text, and a final `$` for the end of the path.
pub fn matches(path: &mut SearchedPath, pattern: &str) -> bool {
    let (pattern, is_anchored) = split_anchor(pattern);
    pieces_match(path, pattern.split('*'), is_anchored)
}

fn split_anchor(pattern: &str) -> (&str, bool) {
    match pattern.strip_suffix('$') {
        Some(pattern) => (pattern, true),
        None => (pattern, false),
    }
}

/// Each piece between the stars is taken where it first occurs, which is never wrong and takes linear time. The
/// `robotstxt` crate's matcher is quadratic, and misses matches such as `/*aa*$` on `/abbaa`.
fn pieces_match<'a>(
    path: &mut SearchedPath,
    mut pieces: impl DoubleEndedIterator<Item = &'a str>,
    is_anchored: bool,
) -> bool {
    let first_piece = pieces.next().unwrap_or_default();
    if !path.text.starts_with(first_piece) {
        return false;
    }
    let mut matched = first_piece.len();
    let last_piece = if is_anchored { pieces.next_back() } else { None };
    for piece in pieces {
        let Some(end) = path.end_of_first(piece, matched) else { return false };
        matched = end;
    }
    let rest = &path.text[matched..];
    match last_piece {
        Some(piece) => rest.ends_with(piece),
        None => !is_anchored || rest.is_empty(),
    }
}
