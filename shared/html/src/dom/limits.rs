//! html5ever's tree builder within limits. Without them, it is quadratic in the depth of nesting.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;

use html5ever::tokenizer::{Tag, TagKind, Token as ParserToken, TokenSink, TokenSinkResult};
use html5ever::tree_builder::{Tracer, TreeBuilder, TreeSink};
use html5ever::{LocalName, QualName, ns};

use super::arena::Arena;
use super::budget::TreeBudget;
use super::{Tree, tags};

const MAX_OPEN: usize = 256;
const MAX_SCOPES: usize = 4096;
const MAX_FORMATTING_ATTRIBUTES: usize = 8;

pub struct LimitedBuilder {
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
    pub fn new(html_bytes: usize, is_kept: fn(&str) -> bool) -> Self {
        let builder = TreeBuilder::new(Arena::new(TreeBudget::new(html_bytes)), Default::default());
        Self { builder, skipped: RefCell::default(), open: Cell::new(0), scopes: Cell::new(0), is_kept }
    }

    pub fn into_tree(self, has_more: bool) -> Tree {
        let is_cut = has_more || self.budget().is_spent();
        Tree { nodes: self.builder.sink.finish(), is_cut }
    }

    pub fn budget(&self) -> &TreeBudget {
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
                tag.attrs.truncate(MAX_FORMATTING_ATTRIBUTES);
                self.budget().charge_token(self.open.get() * tag.attrs.len(), 0);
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
