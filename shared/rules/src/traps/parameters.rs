//! Filters and sort orders that combine into more URLs than a site has items.

use std::collections::HashSet;

use seine_model::job::DropReason;

use super::{PAGING, PageContext, Trap, TrapMatch, is_among, names_an_item, pairs, split};

/// Fewer choices than this do not combine into many.
const SUSPECT_CHOICES: usize = 3;
/// Parameters whose long numbers are taken for ids, whatever their names.
const MAX_NUMBERED: usize = 2;

pub fn on<'a>(page: &PageContext) -> Option<Box<Trap<'a>>> {
    let (before_query, query) = page.url.split_once('?')?;
    let (start, before, limit) = (format!("{before_query}?"), choices(query), page.options.trap_limit);
    let own: HashSet<(&str, &str)> = filters(query).collect();
    let mut varied = HashSet::new();
    for link in page.keys().filter(|link| link.starts_with(&start)) {
        let changed = filters(split(&link).2).filter(|pair| !own.contains(pair));
        varied.extend(changed.map(|(name, _)| name.to_owned()));
    }
    // A page that only links to other items varies their id, and little else.
    let has_facets = varied.len() >= SUSPECT_CHOICES;
    Some(Box::new(move |link| {
        let query = link.strip_prefix(&start)?;
        let choices = choices(query);
        (choices >= SUSPECT_CHOICES && (has_facets || choices > before)).then(|| TrapMatch {
            reason: DropReason::TrapParameters,
            words: "is one more combination of parameters on the same page",
            family: start.clone() + &item(query),
            allowed: limit,
        })
    }))
}

fn filters(query: &str) -> impl Iterator<Item = (&str, &str)> {
    pairs(query).filter(|(name, _)| !is_among(name, PAGING))
}

/// Each member of a list is a choice, and so is each parameter of a URL within the URL.
fn choices(query: &str) -> usize {
    const SEPARATORS: [&str; 7] = [",", "|", "?", "%2C", "%7C", "%3F", "253F"];
    let within = |value: &str| SEPARATORS.iter().map(|separator| value.matches(separator).count()).sum::<usize>();
    // A parameter that comes twice is piling up, also one for paging.
    let piled = pairs(query).count().saturating_sub(filters(query).count() + 1);
    piled + filters(query).map(|(_, value)| 1 + within(value)).sum::<usize>()
}

/// The parameters that say which item is shown. Each item has a ration of its own.
fn item(query: &str) -> String {
    let is_single = |&(name, value): &(&str, &str)| {
        !value.contains([',', '|', '?']) && filters(query).filter(|(other, _)| *other == name).count() == 1
    };
    let is_numbered = |value: &str| value.len() >= 3 && value.bytes().all(|byte| byte.is_ascii_digit());
    let takes_numbers = filters(query).filter(|(_, value)| is_numbered(value)).count() <= MAX_NUMBERED;
    let naming = filters(query).filter(|(name, value)| names_an_item(name) || (takes_numbers && is_numbered(value)));
    let mut naming: Vec<String> = naming.filter(is_single).map(|(name, value)| format!("{name}={value}")).collect();
    naming.sort();
    naming.join("&")
}
