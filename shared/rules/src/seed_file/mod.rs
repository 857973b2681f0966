//! The files that people keep seeds in: one seed on each line, or a table with the seeds in one of its columns.

mod cells;
mod table;
mod without_heading;

use std::borrow::Cow;

use seine_model::url::Seed;

use self::table::Table;
use self::without_heading::Line;
use crate::text::decode_user_file;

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
        Ok(Self::from_lines(decode_user_file(bytes).split('\n')))
    }

    pub(crate) fn from_lines<'a>(lines: impl Iterator<Item = &'a str> + Clone) -> Self {
        let mut file = Self::default();
        let mut table: Option<Table> = None;
        let mut lines = lines.enumerate();
        while let Some((index, line)) = lines.next() {
            let line = without_comment(line);
            let row = match &table {
                Some(table) => table.whole_row(line, &mut lines),
                None => Cow::Borrowed(line),
            };
            if is_blank(&row) {
                continue;
            }
            let seed = match &table {
                Some(table) => table.seed_in(&row),
                // Only a line before the first seed can be a heading.
                None => match without_heading::read(&row, file.seeds.is_empty()) {
                    Line::Seed(seed) => seed,
                    Line::ListHeading => continue,
                    Line::TableHeading(heading) => {
                        table = Some(heading);
                        continue;
                    }
                },
            };
            match seed {
                Ok(seed) => file.seeds.push(seed),
                Err(cause) => file.bad_lines.push(BadLine { number: index + 1, text: row.into_owned(), cause }),
            }
        }
        file
    }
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
    row.chars().all(|c| c.is_whitespace() || ",;\"".contains(c)) || row.trim().starts_with("sep=")
}

/// `priority` may be empty, and may have a decimal comma.
fn seed_with_priority(seed: &str, priority: &str) -> Result<Seed, String> {
    let seed = Seed::parse(seed)?;
    if priority.is_empty() {
        return Ok(seed);
    }
    let priority = priority.replace(',', ".").parse().map_err(|_| "its priority is not a number from 0 to 1")?;
    seed.with_priority(priority)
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
    fn a_short_file_in_windows_1252() {
        assert_eq!(seeds(b"b\xfccher.de"), ["xn--bcher-kva.de/"]);
        assert_eq!(seeds(b"caf\xe9.fr\r\n"), ["xn--caf-dma.fr/"]);
        assert_eq!(seeds(b"a.com/\xa35"), ["a.com/%C2%A35"]);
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
