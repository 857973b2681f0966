//! Writes blocks as CommonMark with GFM tables.

use super::blocks::TextBlock;
use super::escape;
use super::spans::Span;

pub fn write(blocks: &[TextBlock]) -> String {
    join(blocks, false)
}

fn join(blocks: &[TextBlock], in_item: bool) -> String {
    let mut out = String::new();
    let mut previous = None;
    let mut other_marker = false;
    for next in blocks {
        // Lists in a row would merge if they had the same marker.
        other_marker = !other_marker && previous.is_some_and(|previous| are_lists_of_one_kind(previous, next));
        out += match (previous, next) {
            (None, _) => "",
            // Only these lists may interrupt a paragraph.
            (Some(TextBlock::Paragraph(_)), TextBlock::List { start: None | Some(1), .. }) if in_item => "\n",
            _ => "\n\n",
        };
        out += &block(next, other_marker);
        previous = Some(next);
    }
    out
}

/// Whether both are numbered lists, or both have bullets.
fn are_lists_of_one_kind(one: &TextBlock, other: &TextBlock) -> bool {
    match (one, other) {
        (TextBlock::List { start: one, .. }, TextBlock::List { start: other, .. }) => one.is_some() == other.is_some(),
        _ => false,
    }
}

fn block(block: &TextBlock, other_marker: bool) -> String {
    match block {
        TextBlock::Paragraph(spans) => inline(spans).lines().map(escape::line_start).collect::<Vec<_>>().join("\n"),
        TextBlock::Heading(level, spans) => format!("{} {}", "#".repeat(*level), escape::heading_end(inline(spans))),
        TextBlock::Code { language, code } => {
            let fence = escape::fence(code, 3);
            format!("{fence}{language}\n{code}\n{fence}")
        }
        TextBlock::Quote(blocks) => indent(&write(blocks), "> ", "> "),
        TextBlock::List { start, items } => list(*start, items, other_marker),
        TextBlock::Table(rows) => table(rows),
        TextBlock::Divider => "---".to_owned(),
    }
}

fn list(start: Option<u32>, items: &[Vec<TextBlock>], other_marker: bool) -> String {
    let bullet = if other_marker { "+ " } else { "- " };
    let dot = if other_marker { ')' } else { '.' };
    let items = items.iter().zip(0..).map(|(item, index)| {
        let marker = start.map_or(bullet.to_owned(), |start| format!("{}{dot} ", start + index));
        indent(&join(item, true), &marker, &" ".repeat(marker.len()))
    });
    items.collect::<Vec<_>>().join("\n")
}

fn indent(text: &str, first: &str, others: &str) -> String {
    let mut out = String::new();
    for line in text.split('\n') {
        let prefix = if out.is_empty() { first } else { others };
        out.extend([if line.is_empty() { prefix.trim_end() } else { prefix }, line, "\n"]);
    }
    out.pop();
    out
}

/// GFM has no table without a header, so the first row is one.
fn table(rows: &[Vec<Vec<Span>>]) -> String {
    let width = rows.iter().map(Vec::len).max().unwrap_or(0);
    let mut lines = Vec::new();
    for row in rows {
        let write_cell = |cell: &Vec<Span>| inline(cell).replace('|', "\\|").replace("\\\n", "<br>");
        let mut cells: Vec<_> = row.iter().map(write_cell).collect();
        cells.resize(width, String::new());
        lines.push(format!("| {} |", cells.join(" | ")));
        if lines.len() == 1 {
            lines.push(format!("|{}", " --- |".repeat(width)));
        }
    }
    lines.join("\n")
}

fn inline(spans: &[Span]) -> String {
    let mut out = String::new();
    for run in spans.chunk_by(|one, next| one.style.deleted == next.style.deleted) {
        let marker = if run[0].style.deleted { "~~" } else { "" };
        out.push_str(marker);
        link(&mut out, run);
        out.push_str(marker);
    }
    out
}

fn link(out: &mut String, spans: &[Span]) {
    for run in spans.chunk_by(|one, next| one.style.link == next.style.link) {
        let Some(url) = &run[0].style.link else {
            emphasize(out, run, "**", [None; 2]);
            continue;
        };
        if out.ends_with('!') {
            out.insert(out.len() - 1, '\\');
        }
        out.push('[');
        emphasize(out, run, "**", [None; 2]);
        out.extend(["](", &escape::destination(url), ")"]);
    }
}

/// Marks strong text and then, within each run, emphasis. `around` has the spans on either side.
fn emphasize(out: &mut String, spans: &[Span], marker: &str, around: [Option<&Span>; 2]) {
    let is_marked = |span: &Span| if marker == "**" { span.style.strong } else { span.style.emphasis };
    let mut end = 0;
    for run in spans.chunk_by(|one, next| is_marked(one) == is_marked(next)) {
        let before = spans[..end].last().or(around[0]);
        end += run.len();
        let after = spans.get(end).or(around[1]);
        // Between punctuation inside and a letter outside, a marker would show as asterisks.
        let opens = starts_with(run.first(), char::is_alphanumeric) || !ends_with(before, is_wordlike);
        let closes = ends_with(run.last(), char::is_alphanumeric) || !starts_with(after, is_wordlike);
        let touches_marker = before.is_some() && out.ends_with('*');
        let written = if is_marked(&run[0]) && opens && closes && !touches_marker { marker } else { "" };
        out.push_str(written);
        if marker == "**" {
            emphasize(out, run, "*", if written.is_empty() { [before, after] } else { [None; 2] });
        } else {
            for span in run {
                leaf(out, span);
            }
        }
        out.push_str(written);
    }
}

fn is_wordlike(letter: char) -> bool {
    !letter.is_whitespace() && !letter.is_ascii_punctuation() && !"‘’“”«»–—…，。、：；！？（）".contains(letter)
}

fn starts_with(span: Option<&Span>, test: fn(char) -> bool) -> bool {
    span.is_some_and(|span| !span.style.code && span.image.is_none() && span.text.starts_with(test))
}

fn ends_with(span: Option<&Span>, test: fn(char) -> bool) -> bool {
    span.is_some_and(|span| !span.style.code && span.image.is_none() && span.text.ends_with(test))
}

fn leaf(out: &mut String, span: &Span) {
    if let Some(url) = &span.image {
        out.push_str("![");
        escape::text(out, &span.text, true);
        return out.extend(["](", &escape::destination(url), ")"]);
    }
    if span.style.math && !span.style.code {
        return out.push_str(&escape::math(&span.text));
    }
    if !span.style.code {
        return escape::text(out, &span.text, span.style.link.is_some());
    }
    // Two fences that touch would be read as one.
    if out.ends_with('`') {
        out.push(' ');
    }
    let fence = escape::fence(&span.text, 1);
    let padding = if span.text.starts_with('`') || span.text.ends_with('`') { " " } else { "" };
    out.extend([&fence, padding, &span.text, padding, &fence]);
}
