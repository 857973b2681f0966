//! Which pages look enough like a trap to be worth a fingerprint, and how one is taken.

use std::collections::HashSet;

use seine_model::message::Fingerprint;
use xxhash_rust::xxh3::{Xxh3, xxh3_64, xxh3_64_with_seed};

use super::url_parts::{UrlParts, is_among};
use super::{calendar, repeats, session};
use crate::ignored_parameters::looks_random;

/// With a third of its phrases new, a page has a new one among this many MinHashes in 24 cases of 25.
const MIN_HASHES: u64 = 8;
const WORDS_A_PHRASE: usize = 4;
/// Two pages that have fewer words are alike by chance.
const MIN_WORDS: usize = 3;
/// A pager names the pages around its own, and a calendar the years around its own.
const NEARBY: u64 = 10;
const WEEKDAYS: &str = "mon tue wed thu fri sat sun monday tuesday wednesday thursday friday saturday sunday";

/// It is asked for every page, and so looks at the URL before it looks at any link.
pub fn is_wanted(page: &str, links: &[String]) -> bool {
    repeats::may_apply(page, links) || session::may_apply(page, links) || calendar::may_apply(page)
}

/// Whether the link, as a page wrote it, leads into a folder below wherever that page is served.
pub fn is_relative_descent(href: &str) -> bool {
    let href = href.strip_prefix("./").unwrap_or(href);
    if !href.starts_with(|c: char| c.is_ascii_alphanumeric()) {
        return false;
    }
    href.find([':', '/', '?', '#']).is_some_and(|at| href.as_bytes()[at] == b'/')
}

/// `text` and the paths of `images` are what the page shows. `items` are links that count as its details, as those of a
/// list do.
pub fn take(page: &str, text: &str, images: &str, links: &[String], items: &[String]) -> Fingerprint {
    let echo = UrlEcho::of(page);
    let mut details = Xxh3::new();
    let mut plain_words = Vec::new();
    for word in words(text).filter(|word| !echo.has(word)) {
        details.update(word.as_bytes());
        details.update(b" ");
        if !word.contains(|c: char| c.is_ascii_digit()) {
            plain_words.push(xxh3_64(word.as_bytes()));
        }
    }
    // A comic or a scanned paper has little else. An image's name may be its hash, and so look random.
    for word in words(images).filter(|word| !echo.has(word) || (looks_random(word) && !page.contains(word))) {
        details.update(word.as_bytes());
    }
    // What a calendar's page links to goes by its date, and is no sign of content.
    if !echo.has_date {
        for item in items {
            details.update(item.as_bytes());
        }
    }
    Fingerprint {
        text: words(text).nth(MIN_WORDS - 1).map(|_| xxh3_64(text.as_bytes())),
        details: details.digest(),
        phrases: min_hashes(&plain_words),
        subfolders: subfolders(page, links),
    }
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty())
}

fn min_hashes(words: &[u64]) -> Vec<u32> {
    let mut least = Vec::new();
    for phrase in words.windows(WORDS_A_PHRASE) {
        let hash = phrase.iter().fold(0, |hash: u64, word| hash.rotate_left(17) ^ word);
        least.resize(MIN_HASHES as usize, u32::MAX);
        for (seed, least) in (0..MIN_HASHES).zip(&mut least) {
            *least = (*least).min(xxh3_64_with_seed(&hash.to_le_bytes(), seed) as u32);
        }
    }
    least
}

fn subfolders(page: &str, links: &[String]) -> Option<u64> {
    let folder = repeats::folder_of(page);
    let paths: HashSet<&str> = links.iter().filter_map(|link| repeats::path_into_subfolder(folder, link)).collect();
    // A sum, since the order of the links does not matter.
    paths.into_iter().map(|path| xxh3_64(path.as_bytes())).reduce(u64::wrapping_add)
}

/// The words by which a page only repeats its URL, its session or its date.
struct UrlEcho {
    words: HashSet<String>,
    numbers: Vec<u64>,
    has_date: bool,
}

impl UrlEcho {
    fn of(page: &str) -> Self {
        let UrlParts { path, query, .. } = UrlParts::of(page);
        let words: HashSet<String> = words(path).chain(words(query)).map(str::to_lowercase).collect();
        let numbers = words.iter().filter_map(|word| word.parse().ok()).collect();
        Self { words, numbers, has_date: calendar::shape(page).is_some() }
    }

    fn has(&self, word: &str) -> bool {
        if let Ok(number) = word.parse::<u64>() {
            let is_part_of_a_date = self.has_date && (number <= 31 || calendar::is_year(word));
            return is_part_of_a_date || self.numbers.iter().any(|own| own.abs_diff(number) <= NEARBY);
        }
        let names_a_date = self.has_date && (calendar::is_month_name(word) || is_among(word, WEEKDAYS));
        names_a_date || looks_random(word) || self.words.contains(&word.to_lowercase())
    }
}
