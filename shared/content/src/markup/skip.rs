//! Reaching the next wanted tag without reading the attributes of those before it.

use memchr::{memchr_iter, memrchr, memrchr2};

use super::tokens::{Tokens, ends_name};

impl Tokens<'_> {
    /// Passes over texts, end tags and unwanted start tags. It stops at whatever is not a tag with a plain name.
    #[inline]
    pub fn skip_until(&mut self, is_wanted: impl Fn(&[u8]) -> bool) {
        let stop = memchr_iter(b'<', self.0).find(|&at| !is_unwanted_tag(&self.0[at + 1..], &is_wanted));
        let (passed, rest) = self.0.split_at(stop.unwrap_or(self.0.len()));
        if surely_ends_outside_tags(passed) {
            self.0 = rest;
        }
        while self.0.len() > rest.len() {
            self.next(|| false);
        }
    }
}

/// From after a `<`.
#[inline]
fn is_unwanted_tag(source: &[u8], is_wanted: impl Fn(&[u8]) -> bool) -> bool {
    match source {
        [b'/', first, ..] => first.is_ascii_alphabetic(),
        [b'a'..=b'z', ..] => {
            let end = source.iter().position(|byte| !matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'));
            end.is_some_and(|end| ends_name(source[end]) && !is_wanted(&source[..end]))
        }
        _ => false,
    }
}

/// A `>` ends its tag unless it is in a quoted value. Then the last such quote before it would follow a `=`.
fn surely_ends_outside_tags(source: &[u8]) -> bool {
    memrchr2(b'<', b'>', source).is_none_or(|last| {
        let may_be_open =
            |quote| memrchr(quote, &source[..last]).is_some_and(|at| source[..at].trim_ascii_end().ends_with(b"="));
        source[last] == b'>' && !may_be_open(b'"') && !may_be_open(b'\'')
    })
}

#[cfg(test)]
mod tests {
    use crate::markup::{Markup, Token};

    #[test]
    fn skipping_finds_the_tags_that_reading_finds() {
        let pieces = "<a|<a |<A|<p|<p |</p|</|<?|<!--|-->|<script>|</script>|<svg>|<|>|>|>|=|=\"|='|\"|'| |/|x";
        let (pieces, mut random, mut found) = (Vec::from_iter(pieces.split('|')), fastrand::Rng::with_seed(1), 0);
        for _ in 0..50_000 {
            let html = String::from_iter((0..16).map(|_| pieces[random.usize(..pieces.len())]));
            let anchor = |token| match token {
                Token::Start(tag) if *tag.name == *b"a" => Some(Vec::from_iter(tag.attributes())),
                _ => None,
            };
            let mut markup = Markup::new(html.as_bytes());
            let skipping = std::iter::from_fn(|| markup.next_wanted(|name| name == b"a"));
            let read = Vec::from_iter(Markup::new(html.as_bytes()).filter_map(anchor));
            assert_eq!(Vec::from_iter(skipping.filter_map(anchor)), read, "{html}");
            found += read.len();
        }
        assert!(found > 10_000, "{found}");
    }
}
