//! Runs html5ever within limits. Without them, it is quadratic in nesting depth and in the attributes of a tag.

mod arena;
mod budget;
pub mod tags;

use std::cell::{Cell, RefCell};
use std::collections::HashMap;

use html5ever::tokenizer::{
    BufferQueue, Tag, TagKind, Token as ParserToken, TokenSink, TokenSinkResult, Tokenizer, TokenizerOpts,
};
use html5ever::tree_builder::{Tracer, TreeBuilder, TreeSink};
use html5ever::{LocalName, QualName, TokenizerResult, ns};

use self::arena::Arena;
pub use self::arena::{ArenaNode, DOCUMENT};
use self::budget::TreeBudget;

const MAX_OPEN: usize = 256;
const MAX_SCOPES: usize = 4096;
const MAX_ATTRIBUTES: u16 = 1024;
const MAX_BYTES: usize = 16 << 20;
/// The parser is fed so much at a time, so that it can be stopped.
const PIECE_BYTES: usize = 256 << 10;

pub struct Tree {
    /// In the order of their tags.
    pub nodes: Vec<ArenaNode>,
    /// The page is too large or too costly, and the tree has only its start.
    pub is_cut: bool,
}

/// An element that `is_kept` is among the nodes even where the tree has no place for it, and then has no parent.
pub fn parse(whole_html: &str, is_kept: fn(&str) -> bool) -> Tree {
    let html = &whole_html[..whole_html.floor_char_boundary(MAX_BYTES)];
    let builder = LimitedBuilder {
        builder: TreeBuilder::new(Arena::new(TreeBudget::new(html.len())), Default::default()),
        skipped: RefCell::default(),
        open: Cell::new(0),
        scopes: Cell::new(0),
        is_kept,
    };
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

    let arena = tokenizer.sink.builder.sink;
    let is_cut = arena.budget.is_spent() || html.len() < whole_html.len();
    Tree { nodes: arena.finish(), is_cut }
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

struct LimitedBuilder {
    builder: TreeBuilder<usize, Arena>,
    /// The start tags that were left out, so that their end tags are too.
    skipped: RefCell<HashMap<LocalName, usize>>,
    /// How many elements were open at the last start tag.
    open: Cell<usize>,
    /// Counts elements such as `object`. Each unclosed one lengthens, for good, a list that the parser searches.
    scopes: Cell<usize>,
    is_kept: fn(&str) -> bool,
}

impl LimitedBuilder {
    fn budget(&self) -> &TreeBudget {
        &self.builder.sink.budget
    }

    fn build(&self, token: ParserToken, line: u64) -> TokenSinkResult<usize> {
        match token {
            ParserToken::TagToken(tag) if !self.fits_limits(&tag) => {
                if !tags::is_block(&tag.name) && &*tag.name != "br" {
                    return TokenSinkResult::Continue;
                }
                self.builder.process_token(ParserToken::CharacterTokens(" ".into()), line)
            }
            // The parser compares each of these with all that are open, attribute by attribute.
            ParserToken::TagToken(mut tag) if tags::is_formatting(&tag.name) => {
                tag.attrs
                    .retain(|attribute| matches!(&*attribute.name.local, "class" | "style" | "hidden" | "aria-hidden"));
                self.builder.process_token(ParserToken::TagToken(tag), line)
            }
            token => self.builder.process_token(token, line),
        }
    }

    fn fits_limits(&self, tag: &Tag) -> bool {
        let mut skipped = self.skipped.borrow_mut();
        if tag.kind == TagKind::EndTag {
            let Some(count) = skipped.get_mut(&tag.name).filter(|count| **count > 0) else { return true };
            *count -= 1;
            return false;
        }
        let open = HandleCounter::default();
        self.builder.trace_handles(&open);
        self.open.set(open.0.get());
        let is_scope = matches!(&*tag.name, "object" | "applet" | "marquee" | "template");
        self.scopes.set(self.scopes.get() + usize::from(is_scope));
        if open.0.get() < MAX_OPEN && !(is_scope && self.scopes.get() > MAX_SCOPES) {
            *skipped = HashMap::new();
            return true;
        }
        // Without its tag, a script would be read as text.
        if tags::is_raw_text(&tag.name) {
            return open.0.get() < 2 * MAX_OPEN;
        }
        *skipped.entry(tag.name.clone()).or_default() += 1;
        false
    }
}

impl TokenSink for LimitedBuilder {
    type Handle = usize;

    fn process_token(&self, token: ParserToken, line: u64) -> TokenSinkResult<usize> {
        if self.budget().is_spent() {
            return TokenSinkResult::Continue;
        }
        let attributes = if let ParserToken::TagToken(tag) = &token { tag.attrs.len() } else { 0 };
        // Passing an unclosed scope's marker takes a fraction of a step.
        self.budget().charge_token(self.open.get() + self.scopes.get() / 16, attributes);

        let kept = match &token {
            ParserToken::TagToken(tag) if tag.kind == TagKind::StartTag && (self.is_kept)(&tag.name) => {
                Some(tag.clone())
            }
            _ => None,
        };
        let arena = &self.builder.sink;
        let before = arena.count();
        let result = self.build(token, line);
        if let Some(tag) = kept.filter(|tag| !arena.has_since(before, &tag.name)) {
            arena.add(QualName::new(None, ns!(html), tag.name), tag.attrs, Default::default());
        }
        result
    }

    fn end(&self) {
        self.builder.end();
    }

    fn adjusted_current_node_present_but_not_in_html_namespace(&self) -> bool {
        self.builder.adjusted_current_node_present_but_not_in_html_namespace()
    }
}

#[derive(Default)]
struct HandleCounter(Cell<usize>);

impl Tracer for HandleCounter {
    type Handle = usize;

    fn trace_handle(&self, _: &usize) {
        self.0.set(self.0.get() + 1);
    }
}
