//! Calendars that have a page for every day, of any year.

use std::cell::LazyCell;
use std::ops::RangeInclusive;

use jiff::Timestamp;
use seine_model::job::DropReason;
use seine_model::url;

use super::url_parts::{is_among, is_paging, names_an_item};
use super::{PageContext, TrapMatch};

/// A number outside this range is not taken for a year.
const YEARS: RangeInclusive<i16> = 1800..=2199;
/// From this year until `YEARS_AHEAD` after the present, a page for each day may well have something to say.
const FIRST_YEAR_OF_THE_WEB: i16 = 1990;
const YEARS_AHEAD: i16 = 2;
/// A calendar links to years near its own. Numbers that are further apart are ids.
const MAX_STEP_YEARS: i16 = 10;
const SECONDS_A_YEAR: i64 = 31_556_952;
/// With one of these in the URL, a number needs no month after it to be a year.
const CALENDAR_WORDS: &str = "cal calendar calendars kalender calendario calendrier agenda event events schedule \
    booking archive archives date day week month year y yr jahr";
const MONTHS: &str = "jan feb mar apr may jun jul aug sep oct nov dec january february march april june july \
    august september october november december";

/// A page with a date in its URL.
pub struct CalendarTrap {
    page: DatedUrl,
    this_year: i16,
    trap_limit: u32,
}

impl CalendarTrap {
    pub fn on(page: &PageContext, now: Timestamp) -> Option<Self> {
        let trap_limit = page.options.trap_limit;
        Some(Self { page: DatedUrl::of(&page.url)?, this_year: year_at(now.as_second()), trap_limit })
    }

    pub fn check(&self, link: &str) -> Option<TrapMatch> {
        let link = DatedUrl::of(link)?;
        // A link that keeps the page's date is left to the other traps.
        if link.date == self.page.date {
            return None;
        }
        let is_near_the_present = (FIRST_YEAR_OF_THE_WEB..=self.this_year + YEARS_AHEAD).contains(&link.year);
        // An archive of old newspapers goes from a year to its months and days.
        let narrows_a_past_year =
            link.year < self.this_year && link.year == self.page.year && link.precision > self.page.precision;
        let is_an_id = (link.year - self.page.year).abs() > MAX_STEP_YEARS;
        if is_near_the_present || narrows_a_past_year || is_an_id {
            return None;
        }
        // Pages for whole years get a hundredth of the job's limit, and those for months or days a tenth.
        let divisor = if link.precision == 0 { 100 } else { 10 };
        Some(TrapMatch {
            reason: DropReason::TrapCalendar,
            words: "is one more step through a calendar, far from the present",
            family: link.family,
            allowed: self.trap_limit.div_ceil(divisor),
        })
    }
}

/// Whether the page's date is before the web's time. Only there can a calendar's shape hide an archive.
pub fn may_apply(page: &str) -> bool {
    DatedUrl::of(page).is_some_and(|page| page.year <= FIRST_YEAR_OF_THE_WEB)
}

/// The URL without its date, if it has one.
pub fn shape(url: &str) -> Option<String> {
    Some(DatedUrl::of(url)?.family)
}

/// Whether the URLs differ only in their dates.
pub fn is_date_step(page: &str, link: &str) -> bool {
    let Some(page) = DatedUrl::of(page) else { return false };
    DatedUrl::of(link).is_some_and(|link| link.family == page.family && link.date != page.date)
}

pub fn is_year(word: &str) -> bool {
    word.len() == 4 && year_in(word).is_some()
}

pub fn is_month_name(word: &str) -> bool {
    is_among(word, MONTHS)
}

struct DatedUrl {
    year: i16,
    /// How many parts the date has beyond its year.
    precision: usize,
    /// The URL with `*` for each part of its date.
    family: String,
    /// Those parts.
    date: String,
}

impl DatedUrl {
    /// `None` if the URL has no date.
    fn of(url: &str) -> Option<Self> {
        let (origin, rest) = url::split_origin(url);
        let runs = split_into_runs(rest);
        let (year_index, year) = find_year(&runs)?;
        // A run such as `202612` holds more than the year.
        let precision = usize::from(runs[year_index].len() > 4);
        let mut dated = Self { year, precision, family: origin.to_owned(), date: String::new() };
        for (index, run) in runs.iter().enumerate() {
            let is_month_or_day = (run.len() <= 2 && run.parse::<u8>().is_ok()) || is_among(run, MONTHS);
            // A range has a second date.
            let is_year = year_in(run).is_some_and(|other| (other - year).abs() <= 1);
            if index == year_index || ((is_month_or_day || is_year) && !numbers_an_item(&runs[..=index])) {
                dated.precision += usize::from(is_month_or_day);
                dated.family.push('*');
                dated.date.extend([run, " "]);
            } else {
                dated.family.push_str(run);
            }
        }
        Some(dated)
    }
}

/// Runs of digits, of letters, and of anything else: `/day/2026-06` gives `/`, `day`, `/`, `2026`, `-` and `06`.
fn split_into_runs(text: &str) -> Vec<&str> {
    let class = |byte: &u8| (byte.is_ascii_digit(), byte.is_ascii_alphabetic());
    let runs = text.as_bytes().chunk_by(|byte, next| class(byte) == class(next));
    runs.filter_map(|run| str::from_utf8(run).ok()).collect()
}

/// The index of the first run that is a year, and that year.
fn find_year(runs: &[&str]) -> Option<(usize, i16)> {
    let has_calendar_word = LazyCell::new(|| runs.iter().any(|word| is_among(word, CALENDAR_WORDS)));
    for (index, run) in runs.iter().enumerate() {
        let Some(year) = year_in(run) else { continue };
        let is_an_id = run.len() == 4 && matches!(runs[..index], [.., name, "="] if names_an_item(name));
        if is_an_id {
            continue;
        }
        let has_month = run.len() == 4 && matches!(runs[index + 1..], ["/" | "-", month, ..] if is_month(month));
        if has_month || *has_calendar_word {
            return Some((index, year));
        }
    }
    None
}

/// Whether the runs end like `story-12` or `page=2`.
fn numbers_an_item(runs: &[&str]) -> bool {
    if matches!(runs, [.., name, "=" | "/", number] if number.len() <= 2 && is_paging(name)) {
        return true;
    }
    let [.., word, "-" | "_", number] = runs else { return false };
    let is_word = |run: &str| run.starts_with(char::is_alphabetic);
    is_word(word) && !is_word(number) && !is_among(word, CALENDAR_WORDS) && !is_among(word, MONTHS)
}

/// The year in `2026`, `202612`, `20261225`, or the seconds since 1970.
fn year_in(run: &str) -> Option<i16> {
    let year = match run.len() {
        4 => run.parse().ok()?,
        6 | 8 if is_month(run.get(4..6)?) => run.get(..4)?.parse().ok()?,
        10 => year_at(run.parse().ok()?),
        _ => return None,
    };
    YEARS.contains(&year).then_some(year)
}

/// The year of a Unix time. Within a day of New Year it can be off by one.
fn year_at(second: i64) -> i16 {
    1970 + (second / SECONDS_A_YEAR) as i16
}

fn is_month(digits: &str) -> bool {
    digits.len() == 2 && matches!(digits.parse(), Ok(1..=12u8))
}
