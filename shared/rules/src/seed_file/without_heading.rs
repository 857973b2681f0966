//! Finding the seed in a line when no heading has said which column holds it.

use seine_model::url::Seed;

use super::table::{self, Table};
use super::{cells, seed_with_priority};

pub enum Line {
    /// A seed, or why the line holds none.
    Seed(Result<Seed, String>),
    /// A single word such as `URL`, above a plain list.
    ListHeading,
    /// The rest of the file is this table.
    TableHeading(Table),
}

pub fn read(line: &str, may_be_heading: bool) -> Line {
    if let Some((seed, priority)) = split_off_priority(line) {
        return Line::Seed(seed_with_priority(seed, priority));
    }
    let Some(delimiter) = cells::delimiter(line) else {
        let cell = cells::unquote(line);
        if may_be_heading && table::is_seed_heading(cell) {
            return Line::ListHeading;
        }
        return Line::Seed(Seed::parse(cell));
    };

    let cells = cells::split(line, delimiter);
    let mut seeds = cells.iter().filter_map(|cell| Seed::parse(cell).ok());
    if let Some(seed) = seeds.next() {
        if seeds.next().is_some() {
            return Line::Seed(
                Err("it holds several URLs: give one a line, or head the right column `url`".to_owned()),
            );
        }
        return Line::Seed(Ok(seed));
    }
    if may_be_heading && let Some(table) = Table::from_heading(&cells, delimiter) {
        return Line::TableHeading(table);
    }
    Line::Seed(Err("it holds no URL or domain".to_owned()))
}

/// A number is a priority only if it follows the seed and has a fraction, as `0.5` and `1.0` do. `1` may be a rank.
fn split_off_priority(line: &str) -> Option<(&str, &str)> {
    let line = line.trim();
    let (seed, number) = line.split_once(cells::delimiter(line).map_or(' ', char::from))?;
    let seed = cells::unquote(seed);
    let number = cells::unquote(number);
    let (whole, fraction) = number.split_once(['.', ','])?;
    let is_priority = matches!(whole, "0" | "1") && fraction.parse::<u64>().is_ok();
    (is_priority && Seed::parse(seed).is_ok()).then_some((seed, number))
}
