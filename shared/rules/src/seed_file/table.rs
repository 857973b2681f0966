//! A table whose heading row says which column holds the seeds.

use std::borrow::Cow;

use seine_model::url::Seed;

use super::{cells, seed_with_priority};

/// Column headings that mark the seeds, best first.
const SEED_HEADINGS: [&str; 9] = ["url", "urls", "seed", "seeds", "address", "website", "domain", "host", "site"];
/// A quote that is not closed within this many lines is taken for a stray one.
const MAX_CELL_LINES: usize = 100;

pub struct Table {
    delimiter: u8,
    seed_column: usize,
    priority_column: Option<usize>,
}

impl Table {
    /// `None` if no cell is a heading for seeds.
    pub fn from_heading(headings: &[String], delimiter: u8) -> Option<Self> {
        let column = |name: &str| headings.iter().position(|heading| heading.trim().eq_ignore_ascii_case(name));
        let seed_column = SEED_HEADINGS.into_iter().find_map(column)?;
        Some(Self { delimiter, seed_column, priority_column: column("priority") })
    }

    /// The row that starts with `line`. If a quoted cell has line breaks, its other lines are taken from `rest`.
    pub fn whole_row<'a>(
        &self,
        line: &'a str,
        rest: &mut (impl Iterator<Item = (usize, &'a str)> + Clone),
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

    pub fn seed_in(&self, row: &str) -> Result<Seed, String> {
        let cells = cells::split(row, self.delimiter);
        let cell = |column: usize| cells.get(column).map_or("", |cell| cell.trim());
        seed_with_priority(cell(self.seed_column), self.priority_column.map_or("", cell))
    }
}

pub fn is_seed_heading(cell: &str) -> bool {
    SEED_HEADINGS.iter().any(|heading| cell.trim().eq_ignore_ascii_case(heading))
}
