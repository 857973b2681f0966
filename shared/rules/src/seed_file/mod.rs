//! The files that people keep seeds in.

use std::borrow::Cow;

use seine_model::url::Seed;

use crate::text::decode_text;

/// Column headings that mark the seeds in a table, best first.
const HEADINGS: [&str; 9] = ["url", "urls", "seed", "seeds", "address", "website", "domain", "host", "site"];

const MAX_CELL_LINES: usize = 100;

/// Cells that would pass for the start of a comment, and hide their row.
const SPREADSHEET_ERRORS: [&str; 7] = ["#N/A", "#REF!", "#VALUE!", "#DIV/0!", "#NAME?", "#NUM!", "#NULL!"];

#[derive(Debug, PartialEq, Eq)]
pub struct BadLine {
    pub number: usize,
    pub text: String,
    pub cause: String,
}

#[derive(Debug, Default)]
pub struct SeedFile {
    pub seeds: Vec<Seed>,
    pub bad_lines: Vec<BadLine>,
}

impl SeedFile {
    pub fn refuse_binary(bytes: &[u8]) -> Result<(), &'static str> {
        match bytes {
            [0x1f, 0x8b, ..] => Err("is compressed: unpack it first"),
            [b'P', b'K', 3, 4, ..] | [0xd0, 0xcf, 0x11, 0xe0, ..] => {
                Err("is a workbook or a ZIP file: save or unpack it as CSV or text")
            }
            _ => Ok(()),
        }
    }

    /// Reads a seed a line, or a table with the seeds in one of its columns.
    pub fn parse(bytes: &[u8]) -> Result<Self, &'static str> {
        Self::refuse_binary(bytes)?;
        let text = decode_text(bytes).replace("\r\n", "\n");
        let mut file = Self::default();
        let mut table = Table::default();
        let mut lines = text.split(['\n', '\r']).enumerate();
        while let Some((index, line)) = lines.next() {
            let line = &*table.whole_row(without_comment(line), &mut lines);
            match table.seed(line, file.seeds.is_empty()) {
                Some(Ok(seed)) => file.seeds.push(seed),
                Some(Err(cause)) => file.bad_lines.push(BadLine { number: index + 1, text: line.to_owned(), cause }),
                None => {}
            }
        }
        Ok(file)
    }
}

/// A `#` starts a comment at the start of a line or after a blank. Elsewhere it starts a fragment.
fn without_comment(line: &str) -> &str {
    // Files that were joined keep a byte order mark in the middle.
    let line = line.trim_start_matches('\u{feff}');
    if SPREADSHEET_ERRORS.iter().any(|error| line.starts_with(error)) {
        return line;
    }
    let starts_comment =
        |&at: &usize| at == 0 || (line[..at].ends_with([' ', '\t']) && !line[..at].contains([',', ';']));
    &line[..line.match_indices('#').map(|(at, _)| at).find(starts_comment).unwrap_or(line.len())]
}

/// What a heading row has told us.
#[derive(Default)]
struct Table {
    delimiter_and_column: Option<(u8, usize)>,
    priority_column: Option<usize>,
}

impl Table {
    /// A quoted cell may have line breaks. One that is never closed is taken for a stray quote.
    fn whole_row<'a>(
        &self,
        line: &'a str,
        rest: &mut (impl Iterator<Item = (usize, &'a str)> + Clone),
    ) -> Cow<'a, str> {
        let open = self.delimiter_and_column.filter(|&(delimiter, _)| ends_within_quotes(line, delimiter, false));
        let Some((delimiter, _)) = open else { return line.into() };
        match rest.clone().take(MAX_CELL_LINES).position(|(_, next)| !ends_within_quotes(next, delimiter, true)) {
            Some(last) => rest.take(last + 1).fold(line.to_owned(), |row, (_, next)| row + " " + next).into(),
            None => line.into(),
        }
    }

    /// `None` for a line that is empty or a heading.
    fn seed(&mut self, line: &str, may_be_heading: bool) -> Option<Result<Seed, String>> {
        if line.chars().all(|c| c.is_whitespace() || ",;\"".contains(c)) || line.trim().starts_with("sep=") {
            return None;
        }
        if let Some((delimiter, column)) = self.delimiter_and_column {
            let cells = cells(line, delimiter);
            let cell =
                |column: Option<usize>| column.and_then(|column| cells.get(column)).map_or("", |cell| cell.trim());
            return Some(prioritised(cell(Some(column)), cell(self.priority_column)));
        }
        if let Some((seed, priority)) = with_a_fraction(line) {
            return Some(prioritised(seed, priority));
        }
        let Some(delimiter) = delimiter(line) else {
            let cell = line.trim().trim_matches('"');
            return (!may_be_heading || heading(&[cell.to_owned()]).is_none()).then(|| Seed::parse(cell));
        };
        let cells = cells(line, delimiter);
        let mut seeds = cells.iter().filter_map(|cell| Seed::parse(cell).ok());
        match (seeds.next(), heading(&cells)) {
            (Some(_), _) if seeds.next().is_some() => {
                Some(Err("it holds several URLs: give one a line, or head the right column `url`".to_owned()))
            }
            (Some(seed), _) => Some(Ok(seed)),
            (None, Some(column)) if may_be_heading => {
                self.delimiter_and_column = Some((delimiter, column));
                self.priority_column = cells.iter().position(|cell| cell.trim().eq_ignore_ascii_case("priority"));
                None
            }
            (None, _) => Some(Err("it holds no URL or domain".to_owned())),
        }
    }
}

/// RFC 4180: a quote opens a cell only at its start, and is doubled within it.
fn ends_within_quotes(line: &str, delimiter: u8, starts_within: bool) -> bool {
    let (mut is_within, mut may_open) = (starts_within, true);
    for byte in line.bytes() {
        let was_within = is_within;
        is_within ^= byte == b'"' && (is_within || may_open);
        may_open = byte == delimiter || was_within;
    }
    is_within
}

/// `priority` may be empty, and may have a decimal comma.
fn prioritised(seed: &str, priority: &str) -> Result<Seed, String> {
    let number = if priority.is_empty() { Ok(1.0) } else { priority.replace(',', ".").parse() };
    Seed::parse(seed)?.with_priority(number.map_err(|_| "its priority is not a number from 0 to 1")?)
}

/// Without a heading, only a seed and then a number such as `0.5` or `1.0` make a priority.
fn with_a_fraction(line: &str) -> Option<(&str, &str)> {
    let line = line.trim();
    let (seed, number) = line.split_once(delimiter(line).map_or(' ', char::from))?;
    let (seed, number) = (seed.trim().trim_matches('"'), number.trim().trim_matches('"'));
    let (whole, fraction) = number.split_once(['.', ','])?;
    let is_fraction = matches!(whole, "0" | "1") && fraction.parse::<u64>().is_ok();
    (is_fraction && Seed::parse(seed).is_ok()).then_some((seed, number))
}

/// What separates this line's cells. A comma or semicolon in the path of a lone URL is part of that URL.
fn delimiter(line: &str) -> Option<u8> {
    let line = line.trim();
    if line.contains('\t') {
        return Some(b'\t');
    }
    let at = line.find([',', ';'])?;
    let before = &line[..at];
    let in_path = before.split_once("://").map_or(before, |(_, rest)| rest).contains(['/', '?']);
    let is_one_url = in_path && !line.contains(char::is_whitespace) && Seed::parse(before).is_ok();
    (!is_one_url).then(|| line.as_bytes()[at])
}

fn cells(line: &str, delimiter: u8) -> Vec<String> {
    if !line.contains('"') {
        return line.split(char::from(delimiter)).map(str::to_owned).collect();
    }
    let reader = csv::ReaderBuilder::new().delimiter(delimiter).has_headers(false).from_reader(line.as_bytes());
    let record = reader.into_records().flatten().next().unwrap_or_default();
    record.iter().map(|cell| cell.trim().trim_matches('"').to_owned()).collect()
}

fn heading(cells: &[String]) -> Option<usize> {
    HEADINGS.iter().find_map(|heading| cells.iter().position(|cell| cell.trim().eq_ignore_ascii_case(heading)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn seeds(bytes: &[u8]) -> Vec<String> {
        let file = SeedFile::parse(bytes).unwrap();
        assert_eq!(file.bad_lines, []);
        file.seeds.iter().map(Seed::to_string).collect()
    }

    #[test]
    fn files_as_people_save_them() {
        let utf16 = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<u8>>();
        for file in [
            b"a.com\nhttp://b.org/x\n".to_vec(),
            b"\xef\xbb\xbfa.com\r\n\r\n  HTTP://B.org/x  \r\n".to_vec(),
            b"# mine\ra.com # the first\rhttp://b.org/x#top".to_vec(),
            b"1,a.com\n2,http://b.org/x\n".to_vec(),
            b"#N/A,a.com\n#REF!,http://b.org/x\n".to_vec(),
            b"URL\n\"a.com\"\n\"http://b.org/x\"\n".to_vec(),
            b"Name;URL;Docs\n\"A; Inc\";a.com;c.net\n;;\nB;http://b.org/x;d.net\n".to_vec(),
            b"url,note\na.com,first\nhttp://b.org/x,second\n".to_vec(),
            b"note,url\n\"see\n\nc.net, \"\"or\"\"\nd.net\",a.com\n5\" disks,http://b.org/x\n".to_vec(),
            utf16("\u{feff}rank\tdomain\r\n1\ta.com\r\n2\thttp://b.org/x\r\n"),
            utf16("a.com\nhttp://b.org/x"),
        ] {
            assert_eq!(seeds(&file), ["a.com/", "http://b.org/x"], "{}", String::from_utf8_lossy(&file));
        }
    }

    #[test]
    fn a_comma_in_a_path_is_part_of_the_url() {
        assert_eq!(seeds(b"https://a.com/map?at=1,2;3"), ["https://a.com/map?at=1,2;3"]);
    }

    #[test]
    fn every_bad_line_is_named() {
        let file = SeedFile::parse(b"a.com\nnot a url\n\nftp://b.org/\n42\nc.com,d.com\nme@e.com\nf.com\n").unwrap();
        assert_eq!(file.seeds.len(), 2);
        assert_eq!(file.bad_lines.iter().map(|line| line.number).collect::<Vec<_>>(), [2, 4, 5, 6, 7]);
    }
}
