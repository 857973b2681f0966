//! From the chosen elements to blocks of text, and from those to plain text or Markdown.

mod blocks;
mod escape;
mod markdown;
mod spans;
pub mod table;
mod text;

pub use self::blocks::{Links, read as read_blocks};
pub use self::markdown::write as as_markdown;
use self::spans::{Line, Style};
pub use self::text::write as as_text;

/// Plain text with a blank line between its paragraphs, as Markdown that shows just that.
pub fn paragraphs_as_markdown(plain: &str) -> String {
    let paragraphs = plain.split("\n\n").map(|paragraph| {
        let mut line = Line::default();
        line.add_text(paragraph, &Style::default());
        blocks::TextBlock::Paragraph(line.spans)
    });
    as_markdown(&paragraphs.collect::<Vec<_>>())
}
