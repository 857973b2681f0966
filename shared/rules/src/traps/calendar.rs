//! Calendars that have a page for every day, of any year.

use std::ops::RangeInclusive;

use seine_model::job::DropReason;

use super::{PAGING, PageContext, Trap, TrapMatch, is_among, names_an_item, split};

const YEARS: RangeInclusive<i16> = 1800..=2199;
/// From then until shortly after the present, a page for each day may well have something to say.
const FIRST_YEAR_OF_THE_WEB: i16 = 1990;
const YEARS_AHEAD: i16 = 2;
/// A calendar links to years near its own. Numbers that are further apart are ids.
const MAX_STEP_YEARS: i16 = 10;
const SECONDS_A_YEAR: i64 = 31_556_952;
/// With one of these in the URL, a number needs no month after it to be a year.
const HINTS: &str = "cal calendar calendars kalender calendario calendrier agenda event events schedule booking \
    archive archives date day week month year y yr jahr";
const MONTHS: &str = "jan feb mar apr may jun jul aug sep oct nov dec january february march april june july \
    august september october november december";

struct Dated {
    year: i16,
    /// How many parts the date has beyond its year.
    precision: usize,
    /// The URL without its date.
    family: String,
    date: String,
}

pub fn on<'a>(page: &PageContext, this_year: i16) -> Option<Box<Trap<'a>>> {
    let (from, limit) = (Dated::of(&page.url)?, page.options.trap_limit);
    Some(Box::new(move |link| {
        // What keeps the date is left to the other traps.
        let Dated { year, precision, family, .. } = Dated::of(link).filter(|link| link.date != from.date)?;
        // An archive of old newspapers goes from a year to its months and days.
        let is_within_the_past = year < this_year && year == from.year && precision > from.precision;
        let is_likely = (FIRST_YEAR_OF_THE_WEB..=this_year + YEARS_AHEAD).contains(&year) || is_within_the_past;
        (!is_likely && (year - from.year).abs() <= MAX_STEP_YEARS).then(|| TrapMatch {
            reason: DropReason::TrapCalendar,
            words: "is one more step through a calendar, far from the present",
            family,
            allowed: limit.div_ceil(if precision == 0 { 100 } else { 10 }),
        })
    }))
}

impl Dated {
    fn of(url: &str) -> Option<Self> {
        let (origin, ..) = split(url);
        let rest = &url[origin.len()..];
        // Runs of digits, of letters, and of anything else.
        let class = |byte: &u8| (byte.is_ascii_digit(), byte.is_ascii_alphabetic());
        let runs = rest.as_bytes().chunk_by(|a, b| class(a) == class(b));
        let runs: Vec<&str> = runs.filter_map(|run| str::from_utf8(run).ok()).collect();
        let (at, year) = runs.iter().enumerate().find_map(|(at, run)| {
            let is_an_id = run.len() == 4 && matches!(runs[..at], [.., name, "="] if names_an_item(name));
            let year = year_in(run).filter(|_| !is_an_id)?;
            let has_month = matches!(runs[at + 1..], ["/" | "-", month, ..] if run.len() == 4 && is_month(month));
            (has_month || runs.iter().any(|word| is_among(word, HINTS))).then_some((at, year))
        })?;
        let precision = usize::from(runs[at].len() > 4);
        let mut dated = Self { year, precision, family: origin.to_owned(), date: String::new() };
        for (index, run) in runs.iter().enumerate() {
            let is_part = (run.len() <= 2 && run.parse::<u8>().is_ok()) || is_among(run, MONTHS);
            // A range has a second date.
            let is_year = year_in(run).is_some_and(|other| (other - year).abs() <= 1);
            if index == at || ((is_part || is_year) && !numbers_an_item(&runs[..=index])) {
                dated.precision += usize::from(is_part);
                dated.family.push('*');
                dated.date.extend([run, " "]);
            } else {
                dated.family.push_str(run);
            }
        }
        Some(dated)
    }
}

/// Whether the runs end like `story-12` or `page=2`.
fn numbers_an_item(runs: &[&str]) -> bool {
    if matches!(runs, [.., name, "=" | "/", number] if number.len() <= 2 && is_among(name, PAGING)) {
        return true;
    }
    let [.., word, "-" | "_", number] = runs else { return false };
    let is_word = |run: &str| run.starts_with(char::is_alphabetic);
    is_word(word) && !is_word(number) && !is_among(word, HINTS) && !is_among(word, MONTHS)
}

/// Of `2026`, `202612`, `20261225`, or the seconds since 1970.
fn year_in(run: &str) -> Option<i16> {
    let year = match run.len() {
        4 => run.parse().ok()?,
        6 | 8 if is_month(run.get(4..6)?) => run.get(..4)?.parse().ok()?,
        10 => year_at(run.parse().ok()?),
        _ => return None,
    };
    YEARS.contains(&year).then_some(year)
}

/// Right to within a day.
pub fn year_at(second: i64) -> i16 {
    1970 + (second / SECONDS_A_YEAR) as i16
}

fn is_month(digits: &str) -> bool {
    digits.len() == 2 && matches!(digits.parse(), Ok(1..=12u8))
}
