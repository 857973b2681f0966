//! Seeds from the command line and from files.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use seine_model::url::Seed;
use seine_rules::seed_file::{BadLine, SeedFile};

use crate::exit::Usage;
use crate::words::{self, say};

const MAX_FILE_BYTES: u64 = 1 << 30;
const MAX_QUOTED_CHARS: usize = 80;
/// Later bad lines are named by number alone.
const MAX_EXPLAINED_LINES: usize = 20;
const MAX_NUMBERED_LINES: usize = 1000;

#[derive(clap::Args)]
pub struct SeedFlags {
    /// The URLs to start from, called seeds. For a domain such as example.com, HTTPS is tried first and then HTTP
    #[arg(value_name = "URL")]
    urls: Vec<String>,
    /// Read seeds from this file: a list with one on each line, or a CSV or TSV table. Use - for standard input
    #[arg(long, value_name = "FILE")]
    seeds: Vec<PathBuf>,
}

impl SeedFlags {
    /// `in_settings` count only if the command line gives none.
    pub fn read(&self, in_settings: &[String]) -> Result<Vec<Seed>, Usage> {
        let written = if self.urls.is_empty() && self.seeds.is_empty() { in_settings } else { &self.urls };
        let mut seeds = written.iter().map(|text| seed_argument(text)).collect::<Result<Vec<_>, _>>()?;
        for path in &self.seeds {
            seeds.extend(seed_file(path)?);
        }
        Ok(seeds)
    }
}

pub fn seed_argument(text: &str) -> Result<Seed, Usage> {
    // `seeds.txt` would pass for a domain.
    if !text.contains("://") && Path::new(text).is_file() {
        return Err(Usage(format!("`{text}` is a file: pass it as --seeds {}", words::quoted(text))));
    }
    Seed::parse(text).map_err(|cause| Usage(format!("cannot crawl `{}`: {cause}", excerpt(text))))
}

fn seed_file(path: &Path) -> Result<Vec<Seed>, Usage> {
    let name = path.display();
    let read = if path == Path::new("-") { read_all(io::stdin(), 0) } else { read_file(path) };
    let bytes = read.map_err(|error| Usage(format!("cannot read the seed file {name}: {error}")))?;
    let file = SeedFile::parse(&bytes).map_err(|cause| Usage(format!("{name} {cause}")))?;

    if let Some(doubt) = &file.doubt {
        say(&format!("{name}: {doubt}"));
    }
    warn_of_lines(path, "skipping", &file.bad_lines);
    warn_of_lines(path, "giving priority 1 to", &file.bad_priorities);
    if file.seeds.is_empty() {
        return Err(Usage(format!("{name} holds no seed: write one URL or domain a line")));
    }
    Ok(file.seeds)
}

/// `action` says what is done with the lines.
fn warn_of_lines(path: &Path, action: &str, lines: &[BadLine]) {
    let name = path.display();
    let (explained, rest) = lines.split_at(lines.len().min(MAX_EXPLAINED_LINES));
    for BadLine { number, text, cause } in explained {
        say(&format!("{name} line {number}: {action} `{}`: {cause}", excerpt(text)));
    }
    if !rest.is_empty() {
        let numbers: Vec<String> = rest.iter().take(MAX_NUMBERED_LINES).map(|line| line.number.to_string()).collect();
        let more = if rest.len() > numbers.len() { ", …" } else { "" };
        let count = words::count(rest.len() as u64, "more line");
        say(&format!("{name}: {action} {count}: {}{more}", numbers.join(", ")));
    }
}

fn read_file(path: &Path) -> io::Result<Vec<u8>> {
    let file = File::open(path)?;
    read_all(&file, file.metadata()?.len())
}

/// A pipe does not tell its length beforehand.
fn read_all(source: impl Read, known_length: u64) -> io::Result<Vec<u8>> {
    if known_length <= MAX_FILE_BYTES {
        let mut bytes = Vec::new();
        source.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)?;
        if bytes.len() as u64 <= MAX_FILE_BYTES {
            return Ok(bytes);
        }
    }
    Err(io::Error::other("it is over the limit of 1 GiB: split it, and give --seeds for each part"))
}

/// The start of a seed, without any password, to quote in a message.
fn excerpt(text: &str) -> String {
    let has_password = text.split_once('@').is_some_and(|(before, _)| before.matches(':').count() > 1);
    let text = if has_password { seine_model::url::redact(text) } else { text.trim().to_owned() };
    text.chars().take(MAX_QUOTED_CHARS).collect()
}
