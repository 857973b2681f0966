//! A table with a heading row.

use std::borrow::Cow;

use seine_model::url::Seed;

use super::headings::{self, Listed};
use super::row::{self, RowResult, RowSeed};
use super::{NumberedLine, cells};

/// A quote that is not closed within this many lines is taken for a stray one.
const MAX_CELL_LINES: usize = 100;

pub struct Table {
    /// The index of the heading's line.
    pub heading_index: usize,
    headings: Vec<String>,
    delimiter: u8,
    /// `None` if no heading speaks of seeds. Each row's one URL is then its seed.
    seed_column: Option<usize>,
    priority_column: Option<usize>,
}

impl Table {
    /// Looks for a heading among the lines `above` the first of the `rows` that has a seed. The others are titles.
    pub fn find(above: &[NumberedLine], rows: &[NumberedLine], listed: Listed) -> Option<Self> {
        let tables = above.iter().filter_map(|line| Self::from_heading(*line, rows, listed));
        // Of two that are as good, the later counts.
        tables.max_by_key(|table| {
            let filled = table.headings.iter().filter(|heading| !heading.trim().is_empty()).count();
            (table.headings.iter().any(|heading| headings::is_usual(heading)), filled)
        })
    }

    fn from_heading(heading: NumberedLine, rows: &[NumberedLine], listed: Listed) -> Option<Self> {
        let (heading_index, line) = heading;
        let delimiter = cells::commonest_delimiter(line)?;
        let headings = cells::split(line, delimiter);
        let rows: Vec<Vec<String>> = rows.iter().map(|(_, row)| cells::split(row, delimiter)).collect();

        // A title may have a comma too. Only `url,note` and the like can head rows that lack their last cells.
        let is_usual = headings.iter().any(|heading| headings::is_usual(heading));
        let fits_the_rows = rows.iter().filter(|cells| cells.len() > 1).count() * 2 > rows.len();
        if !fits_the_rows && (!is_usual || line.contains(", ")) {
            return None;
        }
        // The first row of a table without a heading may be a bad one.
        if !is_usual && headings.iter().take(2).any(|cell| looks_like_a_value(cell)) {
            return None;
        }

        // A column headed `Site` or `Address` may hold names or streets.
        let holds_seeds = |column: &usize| {
            headings[*column].trim().eq_ignore_ascii_case("url")
                || rows.iter().filter_map(|cells| cells.get(*column)).any(|cell| Seed::parse(cell).is_ok())
        };
        let seed_column = headings::seed_columns(&headings, listed).into_iter().find(holds_seeds);
        let priority_column = headings::priority_column(&headings);
        Some(Self { heading_index, headings, delimiter, seed_column, priority_column })
    }

    /// Whether the heading could as well be a row with a mistyped host, such as `example com,spam`.
    pub fn has_doubtful_heading(&self) -> bool {
        self.seed_column.is_none() && self.headings.iter().any(|heading| is_domain_without_dots(heading))
    }

    /// Files that were joined have their heading again in the middle.
    pub fn is_heading(&self, row: &str) -> bool {
        cells::split(row, self.delimiter) == self.headings
    }

    /// The row that starts with `line`. If a quoted cell has line breaks, its other lines are taken from `rest`.
    pub fn whole_row<'a>(
        &self,
        line: &'a str,
        rest: &mut (impl Iterator<Item = NumberedLine<'a>> + Clone),
    ) -> Cow<'a, str> {
        if !cells::ends_within_quotes(line, self.delimiter, false) {
            return Cow::Borrowed(line);
        }
        let mut ahead = rest.clone().take(MAX_CELL_LINES);
        let Some(last) = ahead.position(|(_, next)| !cells::ends_within_quotes(next, self.delimiter, true)) else {
            return Cow::Borrowed(line);
        };
        let mut row = line.to_owned();
        for (_, next) in rest.take(last + 1) {
            row.push(' ');
            row.push_str(next);
        }
        Cow::Owned(row)
    }

    pub fn seed_in(&self, row: &str) -> RowResult {
        let mut cells = cells::split(row, self.delimiter);
        cells::rejoin_url(&mut cells, self.headings.len(), self.delimiter);
        let cell = |column: usize| cells.get(column).map_or("", String::as_str);
        let seed = match self.seed_column {
            Some(column) => Seed::parse(cell(column))?,
            None => row::only_seed(&cells)?,
        };
        Ok(RowSeed::new(seed, self.priority_column.map_or("", cell)))
    }
}

fn looks_like_a_value(cell: &str) -> bool {
    cell.trim().parse::<u64>().is_ok() || cell.contains("://") || cell.contains('@')
}

fn is_domain_without_dots(cell: &str) -> bool {
    let Some((_, last_word)) = cell.trim().rsplit_once(' ') else { return false };
    last_word.len() <= 3 && psl::suffix(last_word.as_bytes()).is_some_and(|suffix| suffix.is_known())
}
