//! A page's tags and texts in one pass, without a tree and without a copy. The encoding must be compatible with ASCII.
//!
//! This is written by hand because finding links is a large cost of a crawl. `tests/bench/tokenizer.rs` compares it with
//! `lol_html`.

mod foreign;
mod skip;
mod tokenizer;

use self::foreign::{Namespace, is_root};
pub(crate) use self::tokenizer::Tokenizer;
pub use self::tokenizer::{HtmlToken, StartTag};

pub struct Markup<'a> {
    tokenizer: Tokenizer<'a>,
    namespace: Namespace<'a>,
    raw_text: Option<&'a [u8]>,
    /// It has met markup whose meaning depends on the tree, and has guessed.
    pub has_guessed: bool,
}

impl<'a> Markup<'a> {
    pub fn new(html: &'a [u8]) -> Self {
        Self { tokenizer: Tokenizer { unread: html }, namespace: Namespace::Html, raw_text: None, has_guessed: false }
    }

    /// As `next`, but faster, since it may pass over texts, end tags, and start tags whose name is not wanted.
    #[inline]
    pub fn next_wanted(&mut self, is_wanted: impl Fn(&[u8]) -> bool) -> Option<HtmlToken<'a>> {
        if self.raw_text.is_none() && matches!(self.namespace, Namespace::Html) {
            self.tokenizer.skip_until(|name| is_wanted(name) || holds_raw_text(name) || is_root(name));
        }
        self.next()
    }
}

impl<'a> Iterator for Markup<'a> {
    type Item = HtmlToken<'a>;

    #[inline]
    fn next(&mut self) -> Option<HtmlToken<'a>> {
        if let Some(text) = self.raw_text.take() {
            return Some(HtmlToken::RawText(text));
        }
        let token = self.tokenizer.next(|| {
            self.has_guessed |= self.namespace.is_unknown();
            self.namespace.is_foreign()
        })?;
        match &token {
            HtmlToken::Start(tag) => {
                self.namespace.open(tag);
                if holds_raw_text(&tag.name) && !self.namespace.is_foreign() {
                    let text = self.tokenizer.raw_text(&tag.name);
                    // Without a `<`, text and markup are the same.
                    self.has_guessed |= self.namespace.is_unknown() && text.contains(&b'<');
                    self.raw_text = Some(text);
                }
            }
            HtmlToken::End(name) => self.namespace.close(name),
            HtmlToken::Text(_) | HtmlToken::RawText(_) => {}
        }
        Some(token)
    }
}

/// In a browser that runs scripts.
#[inline]
fn holds_raw_text(name: &[u8]) -> bool {
    matches!(name, b"script" | b"style" | b"title" | b"noscript" | b"textarea" | b"iframe")
        || matches!(name, b"xmp" | b"noembed" | b"noframes" | b"plaintext")
}
