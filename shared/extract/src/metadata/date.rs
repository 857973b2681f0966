//! The day on which a page was published, as the page itself states it.

use jiff::civil::Date;
use url::Url;

use super::json_ld::JsonLd;
use super::tags::Tags;
use seine_html::dom::Tree;

const METAS: [&str; 14] = [
    "article:published_time",
    "datePublished",
    "og:published_time",
    "citation_publication_date",
    "citation_date",
    "dc.date.issued",
    "dcterms.issued",
    "dcterms.created",
    "dc.date",
    "parsely-pub-date",
    "pubdate",
    "publishdate",
    "dateCreated",
    "date",
];
/// In English, German, French, Spanish, Italian, Portuguese and Dutch. A month may be cut to three letters or more.
const MONTHS: [&str; 12] = [
    "january januar janvier enero gennaio janeiro januari",
    "february februar février febrero febbraio fevereiro februari",
    "march märz mars marzo março maart",
    "april avril abril aprile",
    "may mai mayo maggio maio mei",
    "june juni juin junio giugno junho",
    "july juli juillet julio luglio julho",
    "august août agosto augustus",
    "september septembre septiembre settembre setembro",
    "october oktober octobre octubre ottobre outubro",
    "november novembre noviembre novembro",
    "december dezember décembre diciembre dicembre dezembro",
];
const MAX_TEXT_BYTES: usize = 160;

/// As `2026-01-31`, in the page's own time zone.
pub fn find(tree: &Tree, tags: &Tags, json_ld: &JsonLd, url: Option<&Url>) -> Option<String> {
    let in_json_ld = |name| in_text(&json_ld.text(name)?);
    let in_element = |&id: &usize| {
        let node = &tree.nodes[id];
        let mut written = ["datetime", "content", "title"].into_iter().filter_map(|name| node.attribute(name));
        written.find_map(in_text).or_else(|| in_text(&tree.text_of(id, MAX_TEXT_BYTES)))
    };
    let date = in_json_ld("datePublished")
        .or_else(|| tags.metas_named(&METAS).find_map(|written| in_text(&written)))
        .or_else(|| in_json_ld("dateCreated"))
        .or_else(|| tags.dates.iter().filter(|&&id| !is_of_an_update(tree, id)).find_map(in_element))
        .or_else(|| tags.dates.iter().find_map(in_element))
        .or_else(|| in_text(url?.path()))
        .or_else(|| tags.authors.iter().find_map(in_element))
        .or_else(|| near_headline(tree, tags));
    date.map(|date| date.to_string())
}

/// By its class, or by the word before it.
fn is_of_an_update(tree: &Tree, id: usize) -> bool {
    let node = &tree.nodes[id];
    let siblings = node.parent.map_or(&[][..], |parent| &tree.nodes[parent].children);
    let before =
        siblings.iter().take_while(|&&sibling| sibling != id).last().map_or("", |&text| &tree.nodes[text].text);
    let label = before.split_whitespace().rev().find(|word| *word != "on").unwrap_or_default();
    let names = format!("{label} {}", node.attribute("class").unwrap_or_default()).to_lowercase();
    (names.contains("update") || names.contains("modified")) && !names.contains("publish")
}

fn near_headline(tree: &Tree, tags: &Tags) -> Option<Date> {
    const BYTES: usize = 400;
    let mut around = *tags.h1s.first()?;
    let headline_bytes = tree.text_of(around, BYTES).len();
    loop {
        around = tree.nodes[around].parent?;
        let text = tree.text_of(around, BYTES);
        if text.len() > headline_bytes + BYTES / 4 {
            // A date in a sentence is that of an event.
            let lines = text.split(". ").next()?;
            return in_text(lines);
        }
    }
}

/// The first date in the text. One such as `03/04/2026` could be either of two days, and is passed over.
fn in_text(text: &str) -> Option<Date> {
    let text = text[..text.floor_char_boundary(4 * MAX_TEXT_BYTES)].to_lowercase();
    let words = text.split(|letter: char| !letter.is_alphanumeric() || matches!(letter, '年' | '月' | '日'));
    let words: Vec<&str> = words.filter(|word| !matches!(*word, "" | "de" | "of")).collect();
    words.windows(3).find_map(|three| {
        let [first, second, third] = [three[0], three[1], three[2]];
        if let Some(year) = year(first) {
            return Date::new(year, second.parse().ok().or_else(|| month(second))?, day(third)?).ok();
        }
        let (month, day) = match (month(first), month(second)) {
            (Some(month), _) => (month, day(second)?),
            (_, Some(month)) => (month, day(first)?),
            _ => in_numbers(first.parse().ok()?, second.parse().ok()?, text.contains(&format!("{second}.{third}")))?,
        };
        Date::new(year(third)?, month, day).ok()
    })
}

/// Gives the month and the day. With dots, the day comes first everywhere.
fn in_numbers(first: i8, second: i8, has_dots: bool) -> Option<(i8, i8)> {
    if has_dots || first > 12 || first == second {
        Some((second, first))
    } else {
        (second > 12).then_some((first, second))
    }
}

fn year(word: &str) -> Option<i16> {
    word.parse().ok().filter(|year| (1900..2100).contains(year))
}

pub fn month(word: &str) -> Option<i8> {
    let is_it = |names: &str| word.len() >= 3 && names.split(' ').any(|name| name.starts_with(word));
    (1..).zip(MONTHS).find(|(_, names)| is_it(names)).map(|(number, _)| number)
}

/// An ending such as `rd` may follow it, or the time of day after a `T`.
fn day(word: &str) -> Option<i8> {
    word.split(|letter: char| !letter.is_ascii_digit()).next().filter(|digits| digits.len() <= 2)?.parse().ok()
}
