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

/// Blocks with a blank line between them. Empty if the page has no content.
pub fn text(html: &str) -> String {
    text::write(&content(html, None))
}

/// CommonMark with GFM tables; links and images are resolved against `base`. Empty if the page has no content.
pub fn markdown(html: &str, base: &Url) -> String {
    markdown::write(&content(html, Some(base)))
}

fn content(html: &str, base: Option<&Url>) -> Vec<blocks::TextBlock> {
    let page = tree::build(dom::parse(html, |_| false));
    blocks::read(&select::main_content(page), base)
}
