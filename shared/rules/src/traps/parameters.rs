//! Filters and sort orders that combine into more URLs than a site has items.

use std::collections::{HashMap, HashSet};

use seine_model::job::DropReason;

use super::url_parts::{UrlParts, is_paging, names_an_item, pairs};
use super::{PageContext, TrapMatch};

/// Fewer choices than this do not combine into many URLs.
const MIN_CHOICES: usize = 3;
/// Long numbers are taken for ids, whatever their parameters are named, unless a query has more of them than this.
const MAX_NUMERIC_IDS: usize = 2;
/// What parts the members of a list, or starts the query of a URL within the URL: plain, escaped, and escaped twice.
const SEPARATORS: [&str; 7] = [",", "|", "?", "%2C", "%7C", "%3F", "253F"];

/// A page with a query.
pub struct ParametersTrap {
    /// The page's URL up to and including its `?`.
    prefix: String,
    page_choices: usize,
    /// The page's links vary many of its parameters. Links to other items would vary their id, and little else.
    has_facets: bool,
    trap_limit: u32,
}

impl ParametersTrap {
    pub fn on(page: &PageContext) -> Option<Self> {
        let (before_query, query) = page.url.split_once('?')?;
        let prefix = format!("{before_query}?");
        let page_filters: HashSet<(&str, &str)> = filters(query).collect();
        let mut varied_names = HashSet::new();
        for link in page.link_keys().filter(|link| link.starts_with(&prefix)) {
            for (name, value) in filters(UrlParts::of(&link).query) {
                if !page_filters.contains(&(name, value)) {
                    varied_names.insert(name.to_owned());
                }
            }
        }
        Some(Self {
            prefix,
            page_choices: count_choices(query),
            has_facets: varied_names.len() >= MIN_CHOICES,
            trap_limit: page.options.trap_limit,
        })
    }

    pub fn check(&self, link: &str) -> Option<TrapMatch> {
        let query = link.strip_prefix(&self.prefix)?;
        let choices = count_choices(query);
        let adds_a_choice = choices > self.page_choices;
        if choices < MIN_CHOICES || !(self.has_facets || adds_a_choice) {
            return None;
        }
        // Each item has a limit of its own.
        Some(trap_match(self.prefix.clone() + &item_parameters(query, true), self.trap_limit))
    }
}

pub fn trap_match(family: String, allowed: u32) -> TrapMatch {
    let words = "is one more combination of filters on the same page";
    TrapMatch { reason: DropReason::TrapParameters, words, family, allowed }
}

/// The parameters other than those for paging.
fn filters(query: &str) -> impl Iterator<Item = (&str, &str)> {
    pairs(query).filter(|(name, _)| !is_paging(name))
}

/// Each filter is a choice. So is each further member of a list, and each query of a URL within the URL.
fn count_choices(query: &str) -> usize {
    let mut choices = 0;
    let mut paging_parameters: usize = 0;
    for (name, value) in pairs(query) {
        if is_paging(name) {
            paging_parameters += 1;
            continue;
        }
        choices += 1;
        // Setting up the searches costs more than most values' bytes do.
        if value.contains([',', '|', '?', '%']) {
            choices += SEPARATORS.iter().map(|separator| value.matches(separator).count()).sum::<usize>();
        }
    }
    // A list needs one parameter for paging. Any more are piling up, and count too.
    choices + paging_parameters.saturating_sub(1)
}

/// The parameters that say which item is shown, sorted.
pub fn item_parameters(query: &str, numbers_may_be_ids: bool) -> String {
    let numbers_are_ids =
        numbers_may_be_ids && filters(query).filter(|(_, value)| is_long_number(value)).count() <= MAX_NUMERIC_IDS;
    let mut times_named: HashMap<&str, usize> = HashMap::new();
    for (name, _) in filters(query) {
        *times_named.entry(name).or_default() += 1;
    }
    let mut parameters = Vec::new();
    for (name, value) in filters(query) {
        let is_an_id = names_an_item(name) || (numbers_are_ids && is_long_number(value));
        // Several ids are a selection, as on a page that compares products.
        let is_a_list = value.contains([',', '|', '?']) || times_named[name] > 1;
        if is_an_id && !is_a_list {
            parameters.push(format!("{name}={value}"));
        }
    }
    parameters.sort();
    parameters.join("&")
}

fn is_long_number(value: &str) -> bool {
    value.len() >= 3 && value.bytes().all(|byte| byte.is_ascii_digit())
}
