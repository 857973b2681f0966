//! Splitting a row of CSV or TSV into its cells.

use seine_model::url::Seed;

/// What separates this row's cells. `None` if it has only one.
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
