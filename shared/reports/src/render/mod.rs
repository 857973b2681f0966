//! A report as text. What a site wrote never becomes a formula or an escape sequence.

mod by_target;
mod html;
mod junit;

use std::io::{self, Write};

use anyhow::Result;
use seine_export::safe;
use serde_json::Value;

use crate::table::TableLine;
use crate::{Name, Table};

/// One long URL should not push every other line's cells off the screen.
const MAX_PADDED_CHARS: usize = 80;
/// The one column whose cells have several lines.
const DIFF: &str = "diff";
const DEFAULT_SLOW_LINES: usize = 100;

#[derive(Clone, Copy, serde::Serialize)]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
pub enum Format {
    /// Columns for a terminal
    Table,
    /// Comma-separated values, for a spreadsheet
    Csv,
    /// JSON Lines
    Jsonl,
    /// One page that needs no other file
    Html,
    /// JUnit XML, for a build server
    Junit,
}

impl Table {
    /// Without a `limit`, all of its lines, but for `slow`, which would be every page.
    pub fn write(self, format: Format, limit: Option<usize>, out: &mut dyn Write) -> Result<()> {
        let name = self.name;
        let heading = self.heading.clone();
        let columns = name.columns();
        let limit = limit.unwrap_or(if name == Name::Slow { DEFAULT_SLOW_LINES } else { usize::MAX });
        let lines = self.lines()?.take(limit).map(|line| line.map(|(_, line)| line));
        match format {
            Format::Jsonl => write_jsonl(lines, out)?,
            Format::Csv => write_csv(columns, lines, out)?,
            Format::Table if name == Name::Check => by_target::write(lines, out)?,
            Format::Table => write_columns(columns, lines, out)?,
            Format::Html => html::write(name, &heading, lines, out)?,
            Format::Junit => junit::write(name, &heading, lines, out)?,
        }
        Ok(out.flush()?)
    }
}

fn write_jsonl(lines: impl Iterator<Item = Result<TableLine>>, out: &mut dyn Write) -> Result<()> {
    for line in lines {
        writeln!(out, "{}", safe::json_line(&line?)?)?;
    }
    Ok(())
}

fn write_csv(columns: &[&str], lines: impl Iterator<Item = Result<TableLine>>, out: &mut dyn Write) -> Result<()> {
    // The caller tells a closed pipe by its kind.
    let as_io = |error: csv::Error| match error.kind() {
        csv::ErrorKind::Io(cause) => io::Error::new(cause.kind(), error),
        _ => io::Error::other(error),
    };
    let mut csv = csv::Writer::from_writer(out);
    csv.write_record(columns).map_err(as_io)?;
    for line in lines {
        let cell = |(column, cell): (&str, &Value)| safe::csv_cell(&text(column, cell)).into_owned();
        csv.write_record(line?.named_cells().map(cell)).map_err(as_io)?;
    }
    Ok(csv.flush()?)
}

/// A diff is too long for a column, and goes below its line.
fn write_columns(columns: &[&str], lines: impl Iterator<Item = Result<TableLine>>, out: &mut dyn Write) -> Result<()> {
    let headings: Vec<String> = columns.iter().filter(|name| **name != DIFF).map(|name| name.to_uppercase()).collect();
    let mut texts = vec![(headings, String::new())];
    for line in lines {
        let mut cells = Vec::new();
        let mut diff = String::new();
        for (column, cell) in line?.named_cells() {
            match (column, cell) {
                (DIFF, _) => diff = text(column, cell),
                (_, Value::Null) => cells.push("-".to_owned()),
                _ => cells.push(text(column, cell)),
            }
        }
        texts.push((cells, diff));
    }
    let width = |column: usize| {
        let lengths = texts.iter().filter_map(|(cells, _)| cells.get(column)).map(|cell| cell.chars().count());
        lengths.max().unwrap_or_default().min(MAX_PADDED_CHARS)
    };
    let widths: Vec<usize> = (0..columns.len()).map(width).collect();
    for (cells, diff) in &texts {
        let line: String = cells.iter().zip(&widths).map(|(cell, &width)| format!("{cell:width$}  ")).collect();
        writeln!(out, "{}", line.trim_end())?;
        for changed in diff.lines() {
            writeln!(out, "    {changed}")?;
        }
    }
    Ok(())
}

fn text(column: &str, cell: &Value) -> String {
    match cell {
        Value::Null => String::new(),
        Value::String(diff) if column == DIFF => diff.lines().map(printable).collect::<Vec<_>>().join("\n"),
        Value::String(text) => printable(text),
        Value::Array(hops) => hops.iter().map(|hop| text(column, hop)).collect::<Vec<_>>().join(" -> "),
        other => other.to_string(),
    }
}

/// For HTML and XML, between tags or within quotes. XML has no way to write most control characters, or the last two.
fn escaped(text: &str) -> String {
    let is_forbidden = |c: char| (c.is_control() && c != '\n') || matches!(c, '\u{fffe}' | '\u{ffff}');
    quick_xml::escape::escape(text.replace(is_forbidden, " ")).into_owned()
}

/// On one line, and without the characters that steer a terminal or turn its text round.
pub fn printable(text: &str) -> String {
    text.replace(|c: char| c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}'), " ")
}
