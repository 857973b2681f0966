//! A plain list, or a table that has no heading to say which column holds the seeds.

use seine_model::url::Seed;

use super::row::{self, RowResult, RowSeed};
use super::{NumberedLine, cells};

/// What the first rows of the file have in common.
#[derive(Default)]
pub struct WithoutHeading {
    /// `None` for a list, in which each line is judged alone.
    columns: Option<Columns>,
    /// Whether the word after a seed is its priority, even if it is no fraction.
    has_priorities: bool,
}

#[derive(Clone, Copy)]
struct Columns {
    delimiter: u8,
    count: usize,
    /// Each row would also pass for one URL.
    is_a_guess: bool,
}

impl WithoutHeading {
    pub fn of(rows: &[NumberedLine]) -> Self {
        let rows: Vec<&str> = rows.iter().map(|(_, row)| row.trim()).filter(|row| cells::has_seed(row)).collect();
        let columns = cells::DELIMITERS.into_iter().find_map(|delimiter| Columns::of(&rows, delimiter));
        let mut file = Self { columns, has_priorities: false };
        let with_priority = rows.iter().filter(|row| file.seed_and_priority(row).is_some()).count();
        file.has_priorities = with_priority > 0 && with_priority * 2 >= rows.len();
        file
    }

    /// What to tell the user, if the file could be read in another way too.
    pub fn doubt(&self) -> Option<String> {
        let Columns { delimiter, count, .. } = self.columns.filter(|columns| columns.is_a_guess)?;
        let delimiter = char::from(delimiter);
        Some(format!(
            "the file is read as a table of {count} columns: if `{delimiter}` is part of its URLs, put each in quotes"
        ))
    }

    pub fn seed_in(&self, row: &str) -> RowResult {
        if let Some((seed, priority)) = self.seed_and_priority(row) {
            return Ok(RowSeed::new(seed, priority));
        }
        let Some(delimiter) = self.delimiter_of(row) else {
            return Ok(RowSeed::new(Seed::parse(cells::unquote(row))?, ""));
        };
        let mut cells = cells::split(row, delimiter);
        if let Some(columns) = self.columns {
            cells::rejoin_url(&mut cells, columns.count, delimiter);
        }
        Ok(RowSeed::new(row::only_seed(&cells)?, ""))
    }

    fn delimiter_of(&self, row: &str) -> Option<u8> {
        match self.columns {
            Some(Columns { delimiter, .. }) if row.contains(char::from(delimiter)) => Some(delimiter),
            _ => cells::delimiter(row),
        }
    }

    /// A number is a priority if it follows the seed and has a fraction, as `0.5` and `1.0` do. `1` may be a rank.
    fn seed_and_priority<'a>(&self, row: &'a str) -> Option<(Seed, &'a str)> {
        let row = row.trim();
        let delimiter = self.delimiter_of(row).map_or(' ', char::from);
        let (seed, priority) = row.split_once(delimiter)?;
        let priority = cells::unquote(priority);
        let is_in_its_column = self.has_priorities && !priority.contains(delimiter) && Seed::parse(priority).is_err();
        if !is_fraction(priority) && !is_in_its_column {
            return None;
        }
        Some((Seed::parse(cells::unquote(seed)).ok()?, priority))
    }
}

impl Columns {
    /// Rows are a table if nearly all have as many cells as each other, unless those look like the pieces of one URL.
    fn of(rows: &[&str], delimiter: u8) -> Option<Self> {
        let table: Vec<Vec<String>> = rows.iter().map(|row| cells::split(row, delimiter)).collect();
        let mut counts: Vec<usize> = table.iter().map(Vec::len).collect();
        counts.sort_unstable();
        let count = *counts.get(counts.len() / 2)?;
        let alike = counts.iter().filter(|other| **other == count).count();
        if count < 2 || alike < 2 || alike * 10 < rows.len() * 9 {
            return None;
        }
        let is_a_guess = rows.iter().all(|row| Seed::parse(row).is_ok() && !row.contains([' ', '\t', '"']));
        let split_urls = table.iter().filter(|cells| cells::are_one_url(cells)).count();
        if is_a_guess && split_urls * 2 >= rows.len() {
            return None;
        }
        Some(Self { delimiter, count, is_a_guess })
    }
}

fn is_fraction(text: &str) -> bool {
    text.split_once(['.', ','])
        .is_some_and(|(whole, fraction)| matches!(whole, "0" | "1") && fraction.parse::<u64>().is_ok())
}
