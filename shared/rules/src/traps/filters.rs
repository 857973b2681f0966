//! Links that each turn one filter on or off. Twelve filters make 4,096 URLs, however the URL spells them.

use std::collections::HashSet;

use super::parameters;
use super::url_parts::{UrlParts, is_paging, names_an_item, pairs};

/// Fewer filters than this do not combine into many URLs.
const MIN_FILTERS: usize = 5;
/// A filter may have a name and a value, as in `/colour/red/`.
const MAX_MEMBERS_A_FILTER: usize = 2;

/// Links that may be filters. Ordinary pages can have such links too, but do not mark them `rel=nofollow`.
#[derive(Default)]
pub struct Candidates<'a> {
    pub links: Vec<&'a str>,
    /// The URLs alone show it: one list in them has members put in and taken out at any place.
    pub is_certain: bool,
}

impl Candidates<'_> {
    pub fn are_enough(&self) -> bool {
        self.links.len() >= MIN_FILTERS
    }
}

/// It is asked for every page, and so rules most links out by their start or their length.
pub fn candidates<'a>(page: &str, links: &'a [String]) -> Candidates<'a> {
    let found = match page.split_once('?') {
        Some((before_query, query)) => in_queries(before_query, query, links),
        None => in_paths(page, links),
    };
    if found.are_enough() { found } else { Candidates::default() }
}

/// The same for all pages of one listing.
pub(super) fn family(page: &str) -> String {
    match page.split_once('?') {
        Some((before_query, query)) => format!("{before_query}?{}", parameters::item_parameters(query, false)),
        None => section(page).to_owned(),
    }
}

fn in_queries<'a>(before_query: &str, query: &str, links: &'a [String]) -> Candidates<'a> {
    // A URL can have hundreds of parameters, so the page's own are looked up, and not searched for each of a link's.
    let own_pairs: HashSet<(&str, &str)> = pairs(query).collect();
    let mut found = Candidates::default();
    for link in links {
        let Some(link_query) = link.strip_prefix(before_query).and_then(|rest| rest.strip_prefix('?')) else {
            continue;
        };
        let mut changed = pairs(link_query).filter(|pair| !is_paging(pair.0) && !own_pairs.contains(pair));
        let Some((name, value)) = changed.next().filter(|(name, _)| !names_an_item(name)) else { continue };
        found.links.push(link);
        if let Some((_, own_value)) = pairs(query).find(|(own_name, _)| *own_name == name) {
            found.is_certain |= differs_in_the_middle(&members(own_value), &members(value));
        }
    }
    found
}

fn in_paths<'a>(page: &str, links: &'a [String]) -> Candidates<'a> {
    let section = section(page);
    let own = members(&page[section.len()..]);
    let [_, .., last] = own.as_slice() else { return Candidates::default() };
    let adds_to_the_page =
        |link: &&String| link.len() > page.len() && link.starts_with(section) && link.contains(*last);
    if links.iter().filter(adds_to_the_page).count() + own.len() < MIN_FILTERS {
        return Candidates::default();
    }

    let mut found = Candidates::default();
    let mut added = 0;
    for link in links {
        let Some(rest) = link.strip_prefix(section).filter(|rest| !rest.contains('?')) else { continue };
        let other = members(rest);
        if is_one_filter_more(&own, &other) {
            added += 1;
        } else if !is_one_filter_more(&other, &own) {
            continue;
        }
        found.links.push(link);
        found.is_certain |= parent(link) == parent(page) && differs_in_the_middle(&own, &other);
    }
    if added == 0 { Candidates::default() } else { found }
}

/// The origin and the first folder.
fn section(url: &str) -> &str {
    let UrlParts { origin, path, .. } = UrlParts::of(url);
    let end = path.match_indices('/').take(2).last().map_or(0, |(at, _)| at + 1);
    &url[..origin.len() + end]
}

fn parent(url: &str) -> Option<&str> {
    Some(url.trim_end_matches('/').rsplit_once('/')?.0)
}

/// The words of a list, whatever parts them. An escape parts them too.
fn members(list: &str) -> Vec<&str> {
    let mut members = Vec::new();
    for (number, piece) in list.split('%').enumerate() {
        let piece = if number == 0 { piece } else { piece.get(2..).unwrap_or_default() };
        members.extend(piece.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()));
    }
    members
}

fn is_one_filter_more(fewer: &[&str], more: &[&str]) -> bool {
    let added = more.len().saturating_sub(fewer.len());
    let mut unread = more.iter();
    (1..=MAX_MEMBERS_A_FILTER).contains(&added) && fewer.iter().all(|member| unread.any(|other| other == member))
}

/// A tree's paths, such as `1_2_3`, grow and shrink only at their end. A search's words are not taken for a list
/// unless there are three of them.
fn differs_in_the_middle(one: &[&str], other: &[&str]) -> bool {
    let (fewer, more) = if one.len() < other.len() { (one, other) } else { (other, one) };
    fewer.len() >= 2 && is_one_filter_more(fewer, more) && !more.starts_with(fewer)
}
