//! Reaching the next wanted tag without reading the attributes of those before it.

use memchr::{memchr_iter, memrchr, memrchr2};
use wide::u8x16;

use super::tokenizer::{Tokenizer, ends_name};

impl Tokenizer<'_> {
    /// Passes over texts, end tags and unwanted start tags. It stops at whatever is not a tag with a plain name.
    #[inline]
    pub fn skip_until(&mut self, is_wanted: impl Fn(&[u8]) -> bool) {
        let stop = find_angle_bracket(self.unread, |at| !is_unwanted_tag(&self.unread[at + 1..], &is_wanted));
        let (passed, rest) = self.unread.split_at(stop.unwrap_or(self.unread.len()));
        if surely_ends_outside_tags(passed) {
            self.unread = rest;
        }
        // Otherwise the `<` may be within an attribute's value, and only reading each tag can tell.
        while self.unread.len() > rest.len() {
            self.next(|| false);
        }
    }
}

/// The first `<` whose position is accepted. Markup has so many that a call to `memchr` for each costs more than this.
#[inline]
fn find_angle_bracket(input: &[u8], is_accepted: impl Fn(usize) -> bool) -> Option<usize> {
    let (blocks, rest) = input.as_chunks::<64>();
    for (number, block) in blocks.iter().enumerate() {
        let mut found = 0;
        for (quarter, bytes) in block.as_chunks::<16>().0.iter().enumerate() {
            found |= u64::from(u8x16::from_array(*bytes).simd_eq(u8x16::splat(b'<')).to_bitmask()) << (16 * quarter);
        }
        while found != 0 {
            let at = 64 * number + found.trailing_zeros() as usize;
            if is_accepted(at) {
                return Some(at);
            }
            found &= found - 1;
        }
    }
    memchr_iter(b'<', rest).map(|at| 64 * blocks.len() + at).find(|&at| is_accepted(at))
}

/// `input` starts just after a `<`.
#[inline]
fn is_unwanted_tag(input: &[u8], is_wanted: impl Fn(&[u8]) -> bool) -> bool {
    match input {
        [b'/', first, ..] => first.is_ascii_alphabetic(),
        [b'a'..=b'z', ..] => {
            let end = input.iter().position(|byte| !matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'));
            end.is_some_and(|end| ends_name(input[end]) && !is_wanted(&input[..end]))
        }
        _ => false,
    }
}

/// A `>` ends its tag unless it is in a quoted value. Then the last such quote before it would follow a `=`.
fn surely_ends_outside_tags(input: &[u8]) -> bool {
    memrchr2(b'<', b'>', input).is_none_or(|last| {
        let may_be_open =
            |quote| memrchr(quote, &input[..last]).is_some_and(|at| input[..at].trim_ascii_end().ends_with(b"="));
        input[last] == b'>' && !may_be_open(b'"') && !may_be_open(b'\'')
    })
}

#[cfg(test)]
mod tests {
    use crate::markup::{HtmlToken, Markup};

    #[test]
    fn skipping_finds_the_tags_that_reading_finds() {
        let pieces = "<a|<a |<A|<p|<p |</p|</|<?|<!--|-->|<script>|</script>|<svg>|<|>|>|>|=|=\"|='|\"|'| |/|x";
        let pieces: Vec<&str> = pieces.split('|').collect();
        let mut random = fastrand::Rng::with_seed(1);
        let mut found = 0;
        for _ in 0..50_000 {
            let html: String = (0..16).map(|_| pieces[random.usize(..pieces.len())]).collect();
            let anchor = |token| match token {
                HtmlToken::Start(tag) if *tag.name == *b"a" => Some(tag.attributes().collect::<Vec<_>>()),
                _ => None,
            };
            let mut markup = Markup::new(html.as_bytes());
            let skipping = std::iter::from_fn(|| markup.next_wanted(|name| name == b"a"));
            let read: Vec<_> = Markup::new(html.as_bytes()).filter_map(anchor).collect();
            assert_eq!(skipping.filter_map(anchor).collect::<Vec<_>>(), read, "{html}");
            found += read.len();
        }
        assert!(found > 10_000, "{found}");
    }
}
