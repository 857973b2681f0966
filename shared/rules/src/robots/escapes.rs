//! One spelling for the rules and paths that mean the same. Sections are those of RFC 9309.
//!
//! Both are ASCII by now: parsing a URL and decoding a robots.txt each escape all other bytes.

use std::borrow::Cow;

/// Escaping one of these changes what a URL means, as `%2F` is no `/` (RFC 3986, 2.2).
///
/// Five more are reserved, but their escapes are decoded. Section 2.2.3 writes a literal `*` or `$` as an escape, URL
/// parsing escapes `'` in a query, and `[` and `]` delimit nothing after the host.
const DELIMITERS: &[u8] = b"%:/?#@!&()+,;=";

/// Section 2.2.2: decodes each escape that means the same as its character, and puts the others in upper case.
pub fn decode(text: &str) -> Cow<'_, str> {
    replace(text, |byte| byte.is_ascii() && !DELIMITERS.contains(&byte))
}

/// Makes `%c3` into `%C3`, so that the case of an escape does not matter.
pub fn upper_case(text: &str) -> Cow<'_, str> {
    replace(text, |_| false)
}

pub fn has_escaped_letter_or_digit(text: &str) -> bool {
    text.split('%').skip(1).filter_map(escaped_byte).any(|byte| byte.is_ascii_alphanumeric())
}

fn replace(text: &str, is_decoded: fn(u8) -> bool) -> Cow<'_, str> {
    let Some((start, rest)) = text.split_once('%') else { return Cow::Borrowed(text) };
    let mut replaced = String::with_capacity(text.len());
    replaced.push_str(start);
    for piece in rest.split('%') {
        let Some(byte) = escaped_byte(piece) else {
            replaced.push('%');
            replaced.push_str(piece);
            continue;
        };
        if is_decoded(byte) {
            replaced.push(char::from(byte));
        } else {
            replaced.push('%');
            replaced.extend(piece[..2].chars().map(|digit| digit.to_ascii_uppercase()));
        }
        replaced.push_str(&piece[2..]);
    }
    Cow::Owned(replaced)
}

/// `None` if the text after a `%` does not start with two hexadecimal digits.
fn escaped_byte(after_percent: &str) -> Option<u8> {
    let mut characters = after_percent.chars();
    let high = characters.next()?.to_digit(16)?;
    let low = characters.next()?.to_digit(16)?;
    u8::try_from(high * 16 + low).ok()
}
