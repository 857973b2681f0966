//! A page's main content, as plain text or as Markdown.

mod blocks;
mod clutter;
mod escape;
mod markdown;
mod select;
mod spans;
mod table;
#[cfg(test)]
mod tests;
mod text;
mod tree;

use url::Url;

use crate::dom::{self, tags};

pub struct Extracted {
    /// Empty if the page has no content.
    pub text: String,
    /// The page is too large or too costly, and only its start was read.
    pub is_cut: bool,
}

/// Blocks with a blank line between them.
pub fn text(html: &str) -> Extracted {
    extract(html, None, text::write)
}

/// CommonMark with GFM tables; links and images are resolved against `base`.
pub fn markdown(html: &str, base: &Url) -> Extracted {
    extract(html, Some(base), markdown::write)
}

fn extract(html: &str, base: Option<&Url>, write: fn(&[blocks::TextBlock]) -> String) -> Extracted {
    let parsed = dom::parse(html, |_| false);
    let content = select::main_content(tree::build(parsed.nodes));
    let (blocks, has_more) = blocks::read(&content, base);
    Extracted { text: write(&blocks), is_cut: parsed.is_cut || has_more }
}
