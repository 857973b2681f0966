//! Finding the pages and their views in a table that has other columns, and other lines around it.

use seine_model::url::{self, Seed, Url};

use crate::seed_file::cells::DELIMITERS;

/// Headings of the column to take, the best first, in lower case and with only their letters.
const VIEW_HEADINGS: [&str; 12] = [
    "views",
    "pageviews",
    "screenpageviews",
    "aufrufe",
    "seitenaufrufe",
    "vues",
    "hits",
    "clicks",
    "visits",
    "sessions",
    "visitors",
    "count",
];
/// The table starts within this many lines.
const MOST_LEADING_LINES: usize = 100;
const NO_TABLE: &str = "it has no line with both a URL or a path, such as /pricing, and a number of views";

pub struct Line {
    /// On a made-up host, unless it `has_host`.
    pub url: Url,
    pub has_host: bool,
    pub views: u64,
}

struct Layout {
    delimiter: u8,
    page_column: usize,
    views_column: usize,
}

pub fn lines(text: &str) -> Result<Vec<Line>, String> {
    let text = text.trim_start_matches('\u{feff}');
    let Layout { delimiter, page_column, views_column } = layout(text)?;
    let mut lines = Vec::new();
    for record in records(text, delimiter) {
        // Headings, totals and lines such as `(not set)` name no page.
        let Some((url, has_host)) = record.get(page_column).and_then(page_in) else { continue };
        let written = record.get(views_column).unwrap_or_default();
        let Some(views) = number_in(written).or(matches!(written, "" | "-").then_some(0)) else {
            let number = record.position().map_or(0, csv::Position::line);
            return Err(format!("line {number} has `{written:.40}` where a whole number of views should be"));
        };
        lines.push(Line { url, has_host, views });
    }
    Ok(lines)
}

fn records(text: &str, delimiter: u8) -> impl Iterator<Item = csv::StringRecord> {
    let mut reader = csv::ReaderBuilder::new();
    reader.delimiter(delimiter).has_headers(false).flexible(true).trim(csv::Trim::All).comment(Some(b'#'));
    reader.from_reader(text.as_bytes()).into_records().flatten()
}

/// The first delimiter that gives a line with a page and a number is the file's.
fn layout(text: &str) -> Result<Layout, String> {
    for delimiter in DELIMITERS {
        let leading: Vec<csv::StringRecord> = records(text, delimiter).take(MOST_LEADING_LINES).collect();
        for (index, record) in leading.iter().enumerate() {
            let Some(page_column) = page_column(record) else { continue };
            let numbers: Vec<usize> =
                (0..record.len()).filter(|&column| number_in(&record[column]).is_some()).collect();
            let views_column = match (headed_column(&leading[..index]), &numbers[..]) {
                (_, []) => continue,
                (Some(column), _) | (None, &[column]) => column,
                (None, _) => return Err("it has several columns of numbers: head the right one `views`".to_owned()),
            };
            return Ok(Layout { delimiter, page_column, views_column });
        }
    }
    Err(NO_TABLE.to_owned())
}

/// A whole URL says more than a path, and a path more than a host's name.
fn page_column(record: &csv::StringRecord) -> Option<usize> {
    let pages = record.iter().enumerate().filter(|(_, cell)| page_in(cell).is_some());
    pages.min_by_key(|(_, cell)| (!cell.contains("://"), !cell.contains('/'))).map(|(column, _)| column)
}

/// The column of views, by the last of these lines that heads one.
fn headed_column(lines: &[csv::StringRecord]) -> Option<usize> {
    lines.iter().rev().filter(|line| line.len() > 1).find_map(|line| {
        let names: Vec<String> =
            line.iter().map(|cell| cell.to_lowercase().replace(|c: char| !c.is_alphabetic(), "")).collect();
        VIEW_HEADINGS.iter().find_map(|wanted| names.iter().position(|name| name == wanted))
    })
}

fn page_in(cell: &str) -> Option<(Url, bool)> {
    if cell.starts_with('/') {
        return Some((url::parse(&format!("http://site.invalid{cell}"))?, false));
    }
    let is_a_url = cell.starts_with(char::is_alphanumeric) && cell.contains('/') && !cell.contains(' ');
    Some((Seed::parse(cell).ok().filter(|_| is_a_url)?.url, true))
}

/// Views are whole, so a mark before three digits parts thousands in any language. Spreadsheets may add `.0` or `,00`.
fn number_in(cell: &str) -> Option<u64> {
    let whole = [".0", ".00", ",0", ",00"].iter().find_map(|zeros| cell.strip_suffix(zeros)).unwrap_or(cell);
    let groups: Vec<&str> = whole.split([',', '.', '\'', '’', ' ', '\u{a0}', '\u{202f}']).collect();
    let (last, before) = groups.split_last()?;
    // In India only the last group has three digits.
    let is_grouped =
        before.is_empty() || (last.len() == 3 && before.iter().all(|group| (1..=3).contains(&group.len())));
    groups.concat().parse().ok().filter(|_| is_grouped)
}
