//! A tree by html5ever's own tokenizer, which is the reference for ours. It is quadratic in the attributes of a tag,
//! unless that is cut short.

use html5ever::TokenizerResult;
use html5ever::tokenizer::{BufferQueue, Tokenizer, TokenizerOpts};

use super::limits::LimitedBuilder;
use super::{MAX_ATTRIBUTES, MAX_BYTES, Tree};

/// The parser is fed so much at a time, so that it can be stopped.
const PIECE_BYTES: usize = 256 << 10;

/// The tree of a browser that runs scripts, in which `noscript` holds only text.
///
/// An element that `is_kept` is among the nodes even where the tree has no place for it, and then has no parent.
pub fn parse(whole_html: &str, is_kept: fn(&str) -> bool) -> Tree {
    let html = &whole_html[..whole_html.floor_char_boundary(MAX_BYTES)];
    let builder = LimitedBuilder::new(html.len(), is_kept);
    // Decoding has taken any byte order mark, and the tokenizer would look for one in every piece.
    let tokenizer = Tokenizer::new(builder, TokenizerOpts { discard_bom: false, ..Default::default() });
    let input = BufferQueue::default();
    let mut start = 0;
    for cut in ends_of_overlong_tags(html) {
        feed(&tokenizer, &input, &html[start..cut]);
        feed(&tokenizer, &input, ">");
        start = cut;
    }
    feed(&tokenizer, &input, &html[start..]);
    tokenizer.end();
    tokenizer.sink.into_tree(html.len() < whole_html.len())
}

fn feed(tokenizer: &Tokenizer<LimitedBuilder>, input: &BufferQueue, mut html: &str) {
    while !html.is_empty() && !tokenizer.sink.budget().is_spent() {
        let (piece, rest) = html.split_at(html.floor_char_boundary(PIECE_BYTES));
        input.push_back(piece.into());
        while !matches!(tokenizer.feed(input), TokenizerResult::Done) {}
        html = rest;
    }
}

/// Where a `>` has to end a tag with too many attributes.
///
/// Only the parser knows which `<` starts a tag, so all are followed at once. A needless `>` in a script does no harm.
fn ends_of_overlong_tags(html: &str) -> Vec<usize> {
    let mut cuts = Vec::new();
    // For each state, one more than the most attributes of any tag that is in it; zero if none is.
    // The states are: in the tag's name, between attributes, in an attribute's name, in the space after that name,
    // after its `=`, and in a bare, a double-quoted or a single-quoted value. Each byte updates all of them at once.
    let [mut tag, mut gap, mut name, mut spaced, mut equals, mut bare, mut double, mut single] = [0u16; 8];
    let mut previous = [0; 2];
    for (at, byte) in html.bytes().enumerate() {
        if gap.max(spaced) > MAX_ATTRIBUTES && html.is_char_boundary(at) {
            cuts.push(at);
            [tag, gap, name, spaced, equals, bare] = [0; 6];
        }
        let started = gap.max(spaced) + u16::from(gap.max(spaced) > 0);
        let named = name.max(started);
        let valued = bare.max(equals);
        [tag, gap, name, spaced, equals, bare, double, single] = match byte {
            b'>' => [0, 0, 0, 0, 0, 0, double, single],
            b'"' => [tag, double, named, 0, 0, bare, equals, single],
            b'\'' => [tag, single, named, 0, 0, bare, double, equals],
            b'=' => [tag, 0, gap + u16::from(gap > 0), 0, name.max(spaced), valued, double, single],
            b'/' => [0, tag.max(gap).max(name).max(spaced), 0, 0, 0, valued, double, single],
            b'\t' | b'\n' | b'\x0c' | b'\r' | b' ' => {
                [0, tag.max(gap).max(bare), 0, name.max(spaced), equals, 0, double, single]
            }
            _ => [tag, 0, named, 0, 0, valued, double, single],
        };
        if matches!(previous, [_, b'<'] | [b'<', b'/']) && byte.is_ascii_alphabetic() {
            tag = 1;
        }
        previous = [previous[1], byte];
    }
    cuts
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_tag_is_ended_after_too_many_attributes() {
        for (count, before, after, expected) in [
            (1000, "<p", ">a", "a"),
            (1025, "<p", ">a", "a1024>a"),
            (5000, "<p title='", "'>a", "a"),
            (5000, "<script>if (a<b", ")</script>a", "a"),
        ] {
            let attributes: String = (0..count).map(|number| format!(" a{number}")).collect();
            let tree = super::parse(&format!("{before}{attributes}{after}"), |_| false);
            assert_eq!(tree.text_of(crate::dom::DOCUMENT, 100), expected, "{count} {before}");
        }
    }
}
