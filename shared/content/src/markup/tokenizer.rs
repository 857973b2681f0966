//! The HTML standard's tokenizer (13.2.5), as far as it finds where tags, comments and texts end.

use std::borrow::Cow;

use encoding_rs::Encoding;
use memchr::{memchr, memchr_iter, memchr2, memmem};

pub enum Token<'a> {
    Start(StartTag<'a>),
    /// In lower case.
    End(Cow<'a, [u8]>),
    /// As it is written. One text can come in several pieces.
    Text(&'a [u8]),
    /// The whole content of an element that holds no markup, such as a script.
    RawText(&'a [u8]),
}

pub struct StartTag<'a> {
    /// In lower case.
    pub name: Cow<'a, [u8]>,
    pub is_self_closing: bool,
    /// From the end of the name up to the `>`.
    attributes: &'a [u8],
}

/// What is left of the page.
#[derive(Clone, Copy)]
pub struct Tokens<'a>(pub &'a [u8]);

impl<'a> Tokens<'a> {
    /// Only SVG and MathML have CDATA sections. Elsewhere they are comments, and `has_sections` is asked which holds.
    #[inline]
    pub fn next(&mut self, mut has_sections: impl FnMut() -> bool) -> Option<Token<'a>> {
        loop {
            match self.0 {
                [] => return None,
                [b'<', first, ..] if first.is_ascii_alphabetic() => return self.tag(1).map(Token::Start),
                [b'<', b'/', first, ..] if first.is_ascii_alphabetic() => {
                    return self.tag(2).map(|tag| Token::End(tag.name));
                }
                [b'<', b'!', b'-', b'-', rest @ ..] => self.0 = after_comment(rest),
                [b'<', b'!', b'[', b'C', b'D', b'A', b'T', b'A', b'[', rest @ ..] if has_sections() => {
                    let text;
                    (text, self.0) =
                        memmem::find(rest, b"]]>").map_or((rest, &[][..]), |at| (&rest[..at], &rest[at + 3..]));
                    return Some(Token::Text(text));
                }
                [b'<', b'!' | b'?' | b'/', rest @ ..] => self.0 = memchr(b'>', rest).map_or(&[], |at| &rest[at + 1..]),
                [_, rest @ ..] => {
                    let text;
                    (text, self.0) = self.0.split_at(1 + memchr(b'<', rest).unwrap_or(rest.len()));
                    return Some(Token::Text(text));
                }
            }
        }
    }

    /// `None` if the page ends within it.
    #[inline]
    fn tag(&mut self, name_at: usize) -> Option<StartTag<'a>> {
        let source = &std::mem::take(&mut self.0)[name_at..];
        let (name, rest) = source.split_at(source.iter().position(|&byte| ends_name(byte))?);
        let (length, is_self_closing) = end_of_tag(rest)?;
        self.0 = &rest[length + 1..];
        let is_lower = !name.iter().any(u8::is_ascii_uppercase);
        let name = if is_lower { Cow::Borrowed(name) } else { Cow::Owned(name.to_ascii_lowercase()) };
        Some(StartTag { name, is_self_closing, attributes: &rest[..length] })
    }

    /// The content of an element that has just started, and holds only text.
    pub fn raw_text(&mut self, name: &[u8]) -> &'a [u8] {
        let end = match name {
            b"script" => end_of_script(self.0),
            b"plaintext" => None,
            _ => memchr_iter(b'<', self.0).find(|&at| is_end_tag(&self.0[at + 1..], name)),
        };
        let text;
        (text, self.0) = self.0.split_at(end.unwrap_or(self.0.len()));
        text
    }
}

impl<'a> StartTag<'a> {
    /// Names and values, as they are written.
    pub fn attributes(&self) -> impl Iterator<Item = (&'a [u8], &'a [u8])> {
        let mut rest = self.attributes;
        std::iter::from_fn(move || {
            rest = &rest[rest.iter().position(|&byte| !byte.is_ascii_whitespace() && byte != b'/')?..];
            // The first character belongs to the name, even if it is `=`.
            let more = rest[1..].iter().position(|&byte| ends_name(byte) || byte == b'=');
            let (name, after) = rest.split_at(more.map_or(rest.len(), |more| 1 + more));
            let value;
            (value, rest) = match after.trim_ascii_start() {
                [b'=', after @ ..] => split_value(after),
                after => (&[][..], after),
            };
            Some((name, value))
        })
    }

    /// The first of that name, with its character references resolved.
    pub fn get(&self, attribute: &str, encoding: &'static Encoding) -> Option<String> {
        let (_, value) = self.attributes().find(|(name, _)| name.eq_ignore_ascii_case(attribute.as_bytes()))?;
        let text = encoding.decode_without_bom_handling(value).0;
        Some(if memchr(b'&', value).is_some() { htmlize::unescape_attribute(text) } else { text }.into_owned())
    }
}

pub fn ends_name(byte: u8) -> bool {
    byte.is_ascii_whitespace() || byte == b'/' || byte == b'>'
}

/// What follows an attribute's `=`: the value, and the rest.
#[inline]
fn split_value(source: &[u8]) -> (&[u8], &[u8]) {
    match source.trim_ascii_start() {
        [quote @ (b'"' | b'\''), rest @ ..] => {
            memchr(*quote, rest).map_or((rest, &[]), |end| (&rest[..end], &rest[end + 1..]))
        }
        rest => rest
            .split_at(rest.iter().position(|&byte| byte.is_ascii_whitespace() || byte == b'>').unwrap_or(rest.len())),
    }
}

/// Where the `>` is, from the end of a tag's name, and whether a `/` before it closes the element.
fn end_of_tag(source: &[u8]) -> Option<(usize, bool)> {
    let (mut rest, mut has_name) = (source, false);
    loop {
        let at = if rest.first() == Some(&b'>') { 0 } else { memchr2(b'=', b'>', rest)? };
        if rest[at] == b'>' {
            return Some((source.len() - rest.len() + at, rest[..at].ends_with(b"/")));
        }
        // A value follows only a name. Any other `=` starts one.
        let has_value = rest[..at].trim_ascii_end().last().map_or(has_name, |&last| last != b'/');
        (rest, has_name) = (if has_value { split_value(&rest[at + 1..]).1 } else { &rest[at + 1..] }, !has_value);
    }
}

fn after_comment(source: &[u8]) -> &[u8] {
    let is_end = |before: &[u8]| matches!(before, [] | [b'-'] | [.., b'-', b'-'] | [.., b'-', b'-', b'!']);
    memchr_iter(b'>', source).find(|&at| is_end(&source[..at])).map_or(&[], |end| &source[end + 1..])
}

fn is_tag(source: &[u8], name: &[u8]) -> bool {
    source.get(name.len()).is_some_and(|&next| ends_name(next)) && source[..name.len()].eq_ignore_ascii_case(name)
}

fn is_end_tag(source: &[u8], name: &[u8]) -> bool {
    source.strip_prefix(b"/").is_some_and(|rest| is_tag(rest, name))
}

/// Between `<!--` and `-->`, a script may write a whole script of its own.
fn end_of_script(source: &[u8]) -> Option<usize> {
    let (mut at, mut is_escaped, mut is_within) = (0, false, false);
    loop {
        at += if is_escaped { memchr2(b'<', b'>', &source[at..]) } else { memchr(b'<', &source[at..]) }?;
        let rest = &source[at + 1..];
        if source[at] == b'>' {
            is_escaped = !source[..at].ends_with(b"--");
            is_within &= is_escaped;
        } else if is_end_tag(rest, b"script") {
            if !std::mem::take(&mut is_within) {
                return Some(at);
            }
        } else {
            is_within |= is_escaped && is_tag(rest, b"script");
            is_escaped |= rest.starts_with(b"!--");
        }
        at += 1;
    }
}
