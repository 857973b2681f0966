//! The HTML standard's tokenizer (13.2.5), as far as it finds where tags, comments and texts end.

use std::borrow::Cow;

use encoding_rs::Encoding;
use memchr::{memchr, memchr_iter, memchr2, memmem};

/// Decoding can triple a value, and resolving it as a URL can triple that.
const MAX_VALUE_BYTES: usize = 2 << 20;

pub enum HtmlToken<'a> {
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

#[derive(Clone, Copy)]
pub struct Tokenizer<'a> {
    /// What is left of the page.
    pub unread: &'a [u8],
}

impl<'a> Tokenizer<'a> {
    /// Only SVG and MathML have CDATA sections. Elsewhere they are comments, and `has_sections` is asked which holds.
    #[inline]
    pub fn next(&mut self, mut has_sections: impl FnMut() -> bool) -> Option<HtmlToken<'a>> {
        loop {
            match self.unread {
                [] => return None,
                [b'<', first, ..] if first.is_ascii_alphabetic() => return self.tag(1).map(HtmlToken::Start),
                [b'<', b'/', first, ..] if first.is_ascii_alphabetic() => {
                    return self.tag(2).map(|tag| HtmlToken::End(tag.name));
                }
                [b'<', b'!', b'-', b'-', rest @ ..] => self.unread = after_comment(rest),
                [b'<', b'!', b'[', b'C', b'D', b'A', b'T', b'A', b'[', rest @ ..] if has_sections() => {
                    let (text, after) =
                        memmem::find(rest, b"]]>").map_or((rest, &[][..]), |at| (&rest[..at], &rest[at + 3..]));
                    self.unread = after;
                    return Some(HtmlToken::Text(text));
                }
                [b'<', b'!' | b'?' | b'/', rest @ ..] => {
                    self.unread = memchr(b'>', rest).map_or(&[], |at| &rest[at + 1..])
                }
                [_, rest @ ..] => {
                    let (text, after) = self.unread.split_at(1 + memchr(b'<', rest).unwrap_or(rest.len()));
                    self.unread = after;
                    return Some(HtmlToken::Text(text));
                }
            }
        }
    }

    /// Passes over a comment if one comes next, and gives it from after its `<!--`.
    pub fn comment(&mut self) -> Option<&'a [u8]> {
        let rest = self.unread.strip_prefix(b"<!--")?;
        self.unread = after_comment(rest);
        Some(&rest[..rest.len() - self.unread.len()])
    }

    /// Reads the tag whose name starts at `name_at`. `None` if the page ends within it.
    #[inline]
    fn tag(&mut self, name_at: usize) -> Option<StartTag<'a>> {
        let input = &std::mem::take(&mut self.unread)[name_at..];
        let (name, rest) = input.split_at(input.iter().position(|&byte| ends_name(byte))?);
        let (length, is_self_closing) = end_of_tag(rest)?;
        self.unread = &rest[length + 1..];
        let is_lower = !name.iter().any(u8::is_ascii_uppercase);
        let name = if is_lower { Cow::Borrowed(name) } else { Cow::Owned(name.to_ascii_lowercase()) };
        Some(StartTag { name, is_self_closing, attributes: &rest[..length] })
    }

    /// The content of an element that has just started, and holds only text.
    pub fn raw_text(&mut self, name: &[u8]) -> &'a [u8] {
        let end = match name {
            b"script" => end_of_script(self.unread),
            b"plaintext" => None,
            _ => memchr_iter(b'<', self.unread).find(|&at| is_end_tag(&self.unread[at + 1..], name)),
        };
        let (text, after) = self.unread.split_at(end.unwrap_or(self.unread.len()));
        self.unread = after;
        text
    }
}

impl<'a> StartTag<'a> {
    pub fn may_have_attributes(&self) -> bool {
        !self.attributes.is_empty()
    }

    /// Names and values, as they are written.
    pub fn attributes(&self) -> impl Iterator<Item = (&'a [u8], &'a [u8])> {
        self.whole_attributes().map(|(name, value, _)| (name, value))
    }

    /// The same, and for each all that it is written as, from its name to its closing quote.
    #[inline]
    pub fn whole_attributes(&self) -> impl Iterator<Item = (&'a [u8], &'a [u8], &'a [u8])> {
        let mut rest = self.attributes;
        std::iter::from_fn(move || {
            rest = &rest[rest.iter().position(|&byte| !byte.is_ascii_whitespace() && byte != b'/')?..];
            // The first character belongs to the name, even if it is `=`.
            let more = rest[1..].iter().position(|&byte| ends_name(byte) || byte == b'=');
            let (name, after) = rest.split_at(more.map_or(rest.len(), |more| 1 + more));
            let (value, after_value) = match after.trim_ascii_start() {
                [b'=', after @ ..] => split_value(after),
                after => (&[][..], after),
            };
            let whole = rest[..rest.len() - after_value.len()].trim_ascii_end();
            rest = after_value;
            Some((name, value, whole))
        })
    }

    /// The first of that name, with its character references resolved.
    pub fn get(&self, attribute: &str, encoding: &'static Encoding) -> Option<String> {
        self.value(attribute, encoding).map(Cow::into_owned)
    }

    /// The same, which mostly needs no copy.
    pub fn value(&self, attribute: &str, encoding: &'static Encoding) -> Option<Cow<'a, str>> {
        let (_, value) = self.attributes().find(|(name, _)| name.eq_ignore_ascii_case(attribute.as_bytes()))?;
        let value = &value[..value.len().min(MAX_VALUE_BYTES)];
        let text = encoding.decode_without_bom_handling(value).0;
        Some(if memchr(b'&', value).is_some() { htmlize::unescape_attribute(text) } else { text })
    }
}

#[inline]
pub fn ends_name(byte: u8) -> bool {
    byte.is_ascii_whitespace() || byte == b'/' || byte == b'>'
}

/// What follows an attribute's `=`: the value, and the rest.
#[inline]
fn split_value(input: &[u8]) -> (&[u8], &[u8]) {
    match input.trim_ascii_start() {
        [quote @ (b'"' | b'\''), rest @ ..] => {
            memchr(*quote, rest).map_or((rest, &[]), |end| (&rest[..end], &rest[end + 1..]))
        }
        rest => rest
            .split_at(rest.iter().position(|&byte| byte.is_ascii_whitespace() || byte == b'>').unwrap_or(rest.len())),
    }
}

/// Where the `>` is, from the end of a tag's name, and whether a `/` before it closes the element.
fn end_of_tag(input: &[u8]) -> Option<(usize, bool)> {
    let mut rest = input;
    let mut has_name = false;
    loop {
        let at = if rest.first() == Some(&b'>') { 0 } else { memchr2(b'=', b'>', rest)? };
        if rest[at] == b'>' {
            return Some((input.len() - rest.len() + at, rest[..at].ends_with(b"/")));
        }
        // A value follows only a name. Any other `=` starts one.
        let has_value = rest[..at].trim_ascii_end().last().map_or(has_name, |&last| last != b'/');
        rest = if has_value { split_value(&rest[at + 1..]).1 } else { &rest[at + 1..] };
        has_name = !has_value;
    }
}

fn after_comment(input: &[u8]) -> &[u8] {
    let is_end = |before: &[u8]| matches!(before, [] | [b'-'] | [.., b'-', b'-'] | [.., b'-', b'-', b'!']);
    memchr_iter(b'>', input).find(|&at| is_end(&input[..at])).map_or(&[], |end| &input[end + 1..])
}

fn is_tag(input: &[u8], name: &[u8]) -> bool {
    input.get(name.len()).is_some_and(|&next| ends_name(next)) && input[..name.len()].eq_ignore_ascii_case(name)
}

fn is_end_tag(input: &[u8], name: &[u8]) -> bool {
    input.strip_prefix(b"/").is_some_and(|rest| is_tag(rest, name))
}

/// Between `<!--` and `-->`, a script may write a whole script of its own.
fn end_of_script(input: &[u8]) -> Option<usize> {
    let mut at = 0;
    let mut in_comment = false;
    let mut in_inner_script = false;
    loop {
        at += if in_comment { memchr2(b'<', b'>', &input[at..]) } else { memchr(b'<', &input[at..]) }?;
        let rest = &input[at + 1..];
        if input[at] == b'>' {
            in_comment = !input[..at].ends_with(b"--");
            in_inner_script &= in_comment;
        } else if is_end_tag(rest, b"script") {
            if !std::mem::take(&mut in_inner_script) {
                return Some(at);
            }
        } else {
            in_inner_script |= in_comment && is_tag(rest, b"script");
            in_comment |= rest.starts_with(b"!--");
        }
        at += 1;
    }
}
