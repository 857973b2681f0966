//! Splitting a row of CSV or TSV into its cells.

use seine_model::url::Seed;

pub const DELIMITERS: [u8; 4] = *b"\t;,|";

/// Whether the row is a seed, or has one in a cell by any delimiter.
pub fn has_seed(row: &str) -> bool {
    let is_seed = |cell: &str| Seed::parse(unquote(cell)).is_ok();
    if let Some((seed, priority)) = row.trim().split_once(' ')
        && priority.trim().parse::<f64>().is_ok()
        && is_seed(seed)
    {
        return true;
    }
    DELIMITERS.iter().flat_map(|delimiter| split(row, *delimiter)).any(|cell| is_seed(&cell))
}

/// What splits a heading into the most cells. `None` if it has only one.
pub fn commonest_delimiter(heading: &str) -> Option<u8> {
    // Of two that are as common the last is taken, so the list is reversed: a comma is likelier than a tab to be text.
    let best = DELIMITERS.into_iter().rev().max_by_key(|delimiter| split(heading, *delimiter).len())?;
    if split(heading, best).len() > 1 { Some(best) } else { None }
}

/// What separates this row's cells, judged by the row alone. `None` if it has only one.
pub fn delimiter(row: &str) -> Option<u8> {
    let row = row.trim();
    if row.contains('\t') {
        return Some(b'\t');
    }
    let at = row.find([',', ';'])?;
    // A comma or semicolon in the path of a lone URL is part of that URL.
    let before = &row[..at];
    let after_scheme = before.split_once("://").map_or(before, |(_, rest)| rest);
    if after_scheme.contains(['/', '?']) && !row.contains(char::is_whitespace) && Seed::parse(before).is_ok() {
        return None;
    }
    Some(row.as_bytes()[at])
}

pub fn split(row: &str, delimiter: u8) -> Vec<String> {
    if !row.contains('"') {
        return row.split(char::from(delimiter)).map(str::to_owned).collect();
    }
    let reader = csv::ReaderBuilder::new().delimiter(delimiter).has_headers(false).from_reader(row.as_bytes());
    let record = reader.into_records().flatten().next().unwrap_or_default();
    record.iter().map(|cell| unquote(cell).to_owned()).collect()
}

/// Whether the cells look like one URL that was split at its own commas.
pub fn are_one_url(cells: &[String]) -> bool {
    !cells.iter().any(|cell| is_type_or_date(cell)) && cells.windows(2).any(|pair| continues_url(&pair[0], &pair[1]))
}

/// A row with more cells than its table has `columns` may have a URL whose commas were not quoted.
pub fn rejoin_url(cells: &mut Vec<String>, columns: usize, delimiter: u8) {
    if cells.len() <= columns {
        return;
    }
    let Some(at) = cells.iter().position(|cell| cell.contains('/') && Seed::parse(cell).is_ok()) else { return };
    let pieces = at..=at + cells.len() - columns;
    if cells.get(pieces.clone()).is_some_and(are_one_url) {
        let url = cells[pieces.clone()].join(&char::from(delimiter).to_string());
        cells.splice(pieces, [url]);
    }
}

/// Whether `next` looks like more of the URL in `before`, rather than like a value of its own.
fn continues_url(before: &str, next: &str) -> bool {
    if next.is_empty() || next.contains(char::is_whitespace) || next.contains("://") {
        return false;
    }
    // As in `Paris,_Texas`, `w_100,h_50/a.png` and `0,1518,00.html`.
    let has_extension = next.rsplit_once('.').is_some_and(|(_, end)| end.starts_with(char::is_alphabetic));
    if next.starts_with(['_', '+', '%']) || next.contains(['/', '?', '&', '=']) || has_extension {
        return true;
    }
    // As in `?ids=1,2`, `?tags=a,b` and `/@52.5,13.4`. The items of such a list are of one kind.
    let ends_with_number = before.ends_with(|c: char| c.is_ascii_digit());
    let starts_with_number = next.starts_with(|c: char| c.is_ascii_digit() || c == '-');
    before.contains(['=', '@']) && ends_with_number == starts_with_number
}

/// These values have a slash: `text/html`, `1/2/2024` and `n/a`.
fn is_type_or_date(cell: &str) -> bool {
    let is_date = cell.split('/').count() == 3 && cell.split('/').all(|part| part.parse::<u16>().is_ok());
    let is_type = ["text/", "application/", "image/", "audio/", "video/"].iter().any(|kind| cell.starts_with(kind));
    is_date || is_type || cell.eq_ignore_ascii_case("n/a")
}

pub fn unquote(cell: &str) -> &str {
    cell.trim().trim_matches('"')
}

/// RFC 4180: a quote opens a cell only at its start, and is doubled within it.
pub fn ends_within_quotes(line: &str, delimiter: u8, starts_within: bool) -> bool {
    let mut is_within = starts_within;
    let mut may_open = true;
    for byte in line.bytes() {
        let was_within = is_within;
        if byte == b'"' && (is_within || may_open) {
            is_within = !is_within;
        }
        // The second of two doubled quotes opens again what the first has closed.
        may_open = byte == delimiter || was_within;
    }
    is_within
}
