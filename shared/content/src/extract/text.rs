//! Writes blocks as plain text.

use super::blocks::Block;
use super::spans::Span;

pub fn write(blocks: &[Block]) -> String {
    join(blocks, "\n\n")
}

fn join(blocks: &[Block], separator: &str) -> String {
    blocks.iter().filter_map(block).collect::<Vec<_>>().join(separator)
}

fn block(block: &Block) -> Option<String> {
    Some(match block {
        Block::Paragraph(spans) | Block::Heading(_, spans) => line(spans),
        Block::Code { code, .. } => code.clone(),
        Block::Quote(blocks) => write(blocks),
        Block::List { items, .. } => items.iter().map(|item| join(item, "\n")).collect::<Vec<_>>().join("\n"),
        Block::Table(rows) => rows.iter().map(|cells| row(cells)).collect::<Vec<_>>().join("\n"),
        Block::Rule => return None,
    })
}

fn row(cells: &[Vec<Span>]) -> String {
    cells.iter().map(|cell| line(cell)).collect::<Vec<_>>().join("\t")
}

fn line(spans: &[Span]) -> String {
    spans.iter().map(|span| span.text.as_str()).collect()
}
