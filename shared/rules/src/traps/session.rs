//! Session ids under names that the job does not ignore: each page links to the same pages with a new one.

use std::collections::HashSet;

use seine_model::job::DropReason;

use super::{PageContext, Trap, TrapMatch, is_among, names_an_item, pairs, split};
use crate::ignored_parameters::is_token;

const NAMES: &str = "sid token nonce rand random rnd ts timestamp nocache cb _";
/// With new ids for so many different pages, there is no doubt left.
const ENOUGH_PAGES: usize = 3;
/// Shorter numbers count stories or people.
const MIN_DIGITS: usize = 7;

/// A URL, taken apart.
struct Marked {
    /// With `*` for each id.
    page: String,
    ids: String,
    is_in_path: bool,
}

pub fn on<'a>(page: &PageContext) -> Option<Box<Trap<'a>>> {
    let own = Marked::of(&page.url)?;
    let renewed = move |link: &str| Marked::of(link).filter(|link| link.ids != own.ids && link.place() == own.place());
    let pages: HashSet<String> = page.keys().filter_map(|link| Some(renewed(&link)?.page)).collect();
    let pages = pages.len().clamp(1, ENOUGH_PAGES) as u32;
    let allowed = page.options.trap_limit.div_ceil(10u32.pow(pages - 1));
    Some(Box::new(move |link| {
        // `/product/…/details` that links only to its like is a catalogue.
        let Marked { page: family, .. } = renewed(link).filter(|marked| pages > 1 || !marked.is_in_path)?;
        let words = "differs from other URLs only in what looks like a session id";
        Some(TrapMatch { reason: DropReason::TrapSession, words, family, allowed })
    }))
}

impl Marked {
    fn of(url: &str) -> Option<Self> {
        let (origin, path, query) = split(url);
        let mut marked = Self { page: origin.to_owned(), ids: String::new(), is_in_path: false };
        // A path's last name says which item it is, however it looks.
        let last = path.trim_end_matches('/').rfind('/').unwrap_or(0);
        for part in path[..last].split_inclusive('/') {
            marked.add(part, is_token(part.trim_end_matches('/')));
        }
        marked.is_in_path = !marked.ids.is_empty();
        let mut parts = path[last..].split(';');
        marked.add(parts.next().unwrap_or_default(), false);
        for (name, value) in parts.flat_map(pairs).chain(pairs(query)) {
            marked.page.extend(["&", name, "="]);
            let lower = name.to_ascii_lowercase();
            let is_named = is_among(name, NAMES) || (lower.contains("sess") && !lower.contains("ssess"));
            let is_numbered = value.bytes().filter(u8::is_ascii_digit).count() >= MIN_DIGITS;
            marked.add(value, (is_named && is_numbered) || (is_token(value) && (is_named || !names_an_item(name))));
        }
        (!marked.ids.is_empty()).then_some(marked)
    }

    /// A session keeps to its origin, and to its folder. Ids under other folders name other kinds of things.
    fn place(&self) -> &str {
        match self.page.split_once('*') {
            Some((folders, _)) if self.is_in_path => folders,
            _ => split(&self.page).0,
        }
    }

    fn add(&mut self, text: &str, is_id: bool) {
        self.page.push_str(if is_id { "*" } else { text });
        self.ids.push_str(if is_id { text } else { "" });
    }
}
