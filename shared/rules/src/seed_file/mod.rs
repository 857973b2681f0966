//! The files that people keep seeds in: one seed on each line, or a table with the seeds in one of its columns.

pub(crate) mod cells;
mod headings;
mod row;
mod table;
mod without_heading;

use seine_model::url::Seed;

pub(crate) use self::headings::Listed;
use self::row::{RowResult, RowSeed};
use self::table::Table;
use self::without_heading::WithoutHeading;
use crate::text::decode_user_file;

/// Cells that would pass for the start of a comment, and hide their row.
const SPREADSHEET_ERRORS: [&str; 7] = ["#N/A", "#REF!", "#VALUE!", "#DIV/0!", "#NAME?", "#NUM!", "#NULL!"];
/// How many rows are looked at to tell how the file is laid out.
const SAMPLED_ROWS: usize = 200;

/// A line, and its index from 0.
type NumberedLine<'a> = (usize, &'a str);

#[derive(Debug, PartialEq, Eq)]
pub struct BadLine {
    pub number: usize,
    pub text: String,
    pub cause: String,
}

#[derive(Debug, Default)]
pub struct SeedFile {
    pub seeds: Vec<Seed>,
    /// The lines that gave no seed.
    pub bad_lines: Vec<BadLine>,
    /// The lines whose seed is kept, although its priority is not a number from 0 to 1.
    pub bad_priorities: Vec<BadLine>,
    /// How the file was read, if it could be read in another way too.
    pub doubt: Option<String>,
}

impl SeedFile {
    /// Recognises gzip, ZIP and Excel files by their first bytes. The error is written to follow the file's name.
    pub fn refuse_binary(bytes: &[u8]) -> Result<(), &'static str> {
        match bytes {
            [0x1f, 0x8b, ..] => Err("is compressed: unpack it first"),
            [b'P', b'K', 3, 4, ..] | [0xd0, 0xcf, 0x11, 0xe0, ..] => {
                Err("is a workbook or a ZIP file: save or unpack it as CSV or text")
            }
            _ => Ok(()),
        }
    }

    pub fn parse(bytes: &[u8]) -> Result<Self, &'static str> {
        Self::refuse_binary(bytes)?;
        Ok(Self::from_text(&decode_user_file(bytes)))
    }

    pub fn from_text(text: &str) -> Self {
        Self::from_lines(text.lines(), Listed::Pages)
    }

    pub(crate) fn from_lines<'a>(lines: impl Iterator<Item = &'a str> + Clone, listed: Listed) -> Self {
        let lines = lines.enumerate();
        let sample: Vec<NumberedLine> = filled(lines.clone()).take(SAMPLED_ROWS).collect();
        let first_seed = sample.iter().position(|(_, line)| cells::has_seed(line)).unwrap_or(sample.len());
        let (above, rows) = sample.split_at(first_seed);

        let mut file = Self::default();
        if let Some(table) = Table::find(above, rows, listed) {
            file.read_table(&table, lines.skip(table.heading_index));
        } else if let Some((heading_index, _)) = above.iter().find(|(_, line)| headings::heads_a_list(line)) {
            // One heading means one column, so a comma is part of its URL however many lines have one.
            file.read_list(&WithoutHeading::default(), lines.skip(heading_index + 1));
        } else {
            file.read_list(&WithoutHeading::of(rows), lines);
        }
        file
    }

    /// `lines` start with the heading.
    fn read_table<'a>(&mut self, table: &Table, mut lines: impl Iterator<Item = NumberedLine<'a>> + Clone) {
        while let Some((index, line)) = lines.next() {
            let row = table.whole_row(without_comment(line), &mut lines);
            if is_blank(&row) {
                continue;
            }
            let result = table.seed_in(&row);
            let is_heading = result.is_err() && table.is_heading(&row) && !table.has_doubtful_heading();
            if !is_heading {
                self.add(index, &row, result);
            }
        }
    }

    fn read_list<'a>(&mut self, layout: &WithoutHeading, lines: impl Iterator<Item = NumberedLine<'a>>) {
        self.doubt = layout.doubt();
        for (index, line) in filled(lines) {
            self.add(index, line, layout.seed_in(line));
        }
    }

    fn add(&mut self, index: usize, row: &str, result: RowResult) {
        let bad_line = |cause: String| BadLine { number: index + 1, text: row.to_owned(), cause };
        match result {
            Ok(RowSeed { seed, has_bad_priority }) => {
                self.seeds.push(seed);
                if has_bad_priority {
                    self.bad_priorities.push(bad_line("its priority is not a number from 0 to 1".to_owned()));
                }
            }
            Err(cause) => self.bad_lines.push(bad_line(cause)),
        }
    }
}

/// The lines that are not blank, without their comments.
fn filled<'a>(lines: impl Iterator<Item = NumberedLine<'a>>) -> impl Iterator<Item = NumberedLine<'a>> {
    lines.map(|(index, line)| (index, without_comment(line))).filter(|(_, line)| !is_blank(line))
}

/// A `#` starts a comment at the start of a line, or after a blank in a line's first cell. Elsewhere it starts a URL's
/// fragment, or is a cell's text.
fn without_comment(line: &str) -> &str {
    // Files that were joined keep a byte order mark in the middle.
    let line = line.trim_start_matches('\u{feff}');
    if SPREADSHEET_ERRORS.iter().any(|error| line.starts_with(error)) {
        return line;
    }
    for (at, _) in line.match_indices('#') {
        let before = &line[..at];
        if before.is_empty() || (before.ends_with([' ', '\t']) && !before.contains([',', ';'])) {
            return before;
        }
    }
    line
}

/// Whether the row has only empty cells, or is the `sep=;` with which Excel names its delimiter.
fn is_blank(row: &str) -> bool {
    row.chars().all(|c| c.is_whitespace() || ",;|\"".contains(c)) || row.trim().starts_with("sep=")
}

#[cfg(test)]
mod tests;
