//! The report `check` for a terminal of 80 columns: each target once, with the pages that link to it below.

use std::io::Write;

use anyhow::Result;

use super::text;
use crate::table::TableLine;
use crate::{Name, words};

const WIDTH: usize = 80;
const INDENT: &str = "     ";
/// A dead link in a site's footer is on every page.
const MOST_LINKS_SHOWN: u64 = 10;
const MOST_TEXT_CHARS: usize = 50;

#[derive(Default)]
struct Totals {
    urls: u64,
    links: u64,
}

pub fn write(lines: impl Iterator<Item = Result<TableLine>>, out: &mut dyn Write) -> Result<()> {
    let mut broken = Totals::default();
    let mut unchecked = Totals::default();
    let mut target = None;
    let mut links_to_target = 0;
    for line in lines {
        let line = line?;
        let is_broken = Name::Check.is_finding(&line);
        let totals = if is_broken { &mut broken } else { &mut unchecked };
        let url = Some((is_broken, cell(&line, "url")));
        if url != target {
            end_target(links_to_target, out)?;
            if totals.urls == 0 {
                writeln!(out, "{}\n", if is_broken { "BROKEN" } else { "COULD NOT BE CHECKED" })?;
            }
            write_target(&line, out)?;
            totals.urls += 1;
            target = url;
            links_to_target = 0;
        }
        totals.links += 1;
        links_to_target += 1;
        if links_to_target <= MOST_LINKS_SHOWN {
            write_link(&line, out)?;
        }
    }
    end_target(links_to_target, out)?;

    match broken.links {
        0 => write!(out, "No link is broken.")?,
        links => write!(out, "{} to {}.", words::count(links, "broken link"), words::count(broken.urls, "URL"))?,
    }
    if unchecked.urls > 0 {
        write!(out, " {} could not be checked.", words::count(unchecked.urls, "URL"))?;
    }
    Ok(writeln!(out)?)
}

fn cell(line: &TableLine, column: &str) -> String {
    text(column, line.cell(column))
}

fn write_target(line: &TableLine, out: &mut dyn Write) -> Result<()> {
    let status = Some(cell(line, "status")).filter(|status| !status.is_empty());
    writeln!(out, "{:<4} {}", status.as_deref().unwrap_or("---"), cell(line, "url"))?;
    write_wrapped(cell(line, "reason").split_whitespace(), out)
}

fn write_link(line: &TableLine, out: &mut dyn Write) -> Result<()> {
    let mut pieces = vec![format!("- {}", cell(line, "kind"))];
    let url = cell(line, "url");
    let linked_url = cell(line, "linked_url");
    let (linked_page, fragment) = linked_url.split_at(linked_url.find('#').unwrap_or(linked_url.len()));
    pieces.push(fragment.to_owned());
    let anchor_text = cell(line, "anchor_text");
    if !anchor_text.is_empty() {
        let cut = if anchor_text.chars().count() > MOST_TEXT_CHARS { "…" } else { "" };
        pieces.push(format!("\"{anchor_text:.MOST_TEXT_CHARS$}{cut}\""));
    }
    if !line.cell("source_url").is_null() {
        pieces.push(format!("on {}", cell(line, "source_url")));
    }
    if linked_page != url {
        pieces.push(format!("through {linked_page}"));
    }
    write_wrapped(pieces.iter().map(String::as_str).filter(|piece| !piece.is_empty()), out)
}

/// It breaks only between pieces, so that a URL can be clicked or copied however long it is.
fn write_wrapped<'a>(pieces: impl Iterator<Item = &'a str>, out: &mut dyn Write) -> Result<()> {
    let mut column = 0;
    for piece in pieces {
        let length = piece.chars().count();
        if column == 0 {
            write!(out, "{INDENT}{piece}")?;
            column = INDENT.len() + length;
        } else if column + 1 + length > WIDTH {
            write!(out, "\n{INDENT}  {piece}")?;
            column = INDENT.len() + 2 + length;
        } else {
            write!(out, " {piece}")?;
            column += 1 + length;
        }
    }
    if column > 0 {
        writeln!(out)?;
    }
    Ok(())
}

fn end_target(links: u64, out: &mut dyn Write) -> Result<()> {
    if links > MOST_LINKS_SHOWN {
        writeln!(out, "{INDENT}- and {} more, which --format csv lists", words::grouped(links - MOST_LINKS_SHOWN))?;
    }
    if links > 0 {
        writeln!(out)?;
    }
    Ok(())
}
