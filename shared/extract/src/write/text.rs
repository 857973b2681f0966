//! Writes blocks as plain text.

use super::blocks::TextBlock;
use super::spans::Span;

pub fn write(blocks: &[TextBlock]) -> String {
    join(blocks, "\n\n")
}

fn join(blocks: &[TextBlock], separator: &str) -> String {
    blocks.iter().filter_map(block).collect::<Vec<_>>().join(separator)
}

fn block(block: &TextBlock) -> Option<String> {
    Some(match block {
        TextBlock::Paragraph(spans) | TextBlock::Heading(_, spans) => line(spans),
        TextBlock::Code { code, .. } => code.clone(),
        TextBlock::Quote(blocks) => write(blocks),
        TextBlock::List { items, .. } => items.iter().map(|item| join(item, "\n")).collect::<Vec<_>>().join("\n"),
        TextBlock::Table(rows) => rows.iter().map(|cells| row(cells)).collect::<Vec<_>>().join("\n"),
        TextBlock::Divider => return None,
    })
}

fn row(cells: &[Vec<Span>]) -> String {
    cells.iter().map(|cell| line(cell).replace('\n', " ")).collect::<Vec<_>>().join("\t")
}

/// Deleted text is marked here too, since it would otherwise pass for what holds.
fn line(spans: &[Span]) -> String {
    let mut line = String::new();
    for run in spans.chunk_by(|one, next| one.style.deleted == next.style.deleted) {
        let marker = if run[0].style.deleted { "~~" } else { "" };
        line.push_str(marker);
        line.extend(run.iter().filter(|span| span.image.is_none()).map(|span| span.text.as_str()));
        line.push_str(marker);
    }
    line
}
