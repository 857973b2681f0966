//! Links that may lead on for ever. No one URL proves a trap, so those that look like one are rationed.
//!
//! A trap feeds itself: a link is suspect only on a page that has the same look. What a listing or a sitemap
//! leads to never is, and that keeps a large site whole.

mod calendar;
mod parameters;
mod repeats;
mod session;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::cell::OnceCell;

use jiff::Timestamp;
use seine_model::job::{DropReason, JobOptions};
use seine_model::message::LinkGroup;
use seine_model::url::{self, Kind, Source};

use crate::ignored_parameters;

/// A list's later pages lead to more items.
const PAGING: &str = "page paged pg start offset skip from";

#[derive(Debug)]
pub struct TrapMatch {
    pub reason: DropReason,
    /// What the link looks like, to follow "it".
    pub words: &'static str,
    /// The same for the URLs that share one ration.
    pub family: String,
    pub allowed: u32,
}

/// Judges the links of one page.
pub struct TrapDetector<'a> {
    group: &'a LinkGroup,
    options: &'a JobOptions,
    now: Timestamp,
    /// Most links are repeats, so many a page needs none of this.
    traps: OnceCell<Vec<Box<Trap<'a>>>>,
}

/// What one kind of trap makes of a link, on a page that may be part of such a trap.
type Trap<'a> = dyn Fn(&str) -> Option<TrapMatch> + 'a;

/// A page and its links, without the parameters that the job ignores.
struct PageContext<'a> {
    url: Cow<'a, str>,
    links: &'a [String],
    options: &'a JobOptions,
}

impl<'a> TrapDetector<'a> {
    /// `now` is when the job began, so that a link is judged alike whenever it is.
    pub fn new(group: &'a LinkGroup, options: &'a JobOptions, now: Timestamp) -> Self {
        Self { group, options, now, traps: OnceCell::new() }
    }

    /// `key` is the link's [`ignored_parameters::key`].
    pub fn detect(&self, key: &str) -> Option<TrapMatch> {
        self.traps.get_or_init(|| self.possible_traps()).iter().find_map(|trap| trap(key))
    }

    fn possible_traps(&self) -> Vec<Box<Trap<'a>>> {
        let Self { group: LinkGroup { lineage, urls: links, .. }, options, now, .. } = *self;
        let is_link = (lineage.kind, lineage.source, lineage.hops) == (Kind::Page, Source::Link, 0);
        let Some(url) = lineage.source_url.as_deref().filter(|_| is_link && options.trap_limit > 0) else {
            return Vec::new();
        };
        let page = PageContext { url: ignored_parameters::key(url, &options.ignore_params), links, options };
        let year = calendar::year_at(now.as_second());
        let traps = [repeats::on(&page), session::on(&page), calendar::on(&page, year), parameters::on(&page)];
        traps.into_iter().flatten().collect()
    }
}

impl PageContext<'_> {
    fn keys(&self) -> impl Iterator<Item = Cow<'_, str>> {
        self.links.iter().map(|link| ignored_parameters::key(link, &self.options.ignore_params))
    }
}

/// The origin, the path and the query.
fn split(url: &str) -> (&str, &str, &str) {
    let (origin, rest) = url::split_origin(url);
    let (path, query) = rest.split_once('?').unwrap_or((rest, ""));
    (origin, path, query)
}

fn pairs(query: &str) -> impl Iterator<Item = (&str, &str)> {
    query.split('&').filter(|pair| !pair.is_empty()).map(|pair| pair.split_once('=').unwrap_or((pair, "")))
}

fn is_among(word: &str, words: &str) -> bool {
    words.split(' ').any(|known| known.eq_ignore_ascii_case(word))
}

/// Whether a parameter of this name says which item a page shows.
fn names_an_item(name: &str) -> bool {
    const NAMES: &str = "title slug name item article post product sku topic thread doc file path key hash t p v";
    name.as_bytes().last_chunk::<2>().is_some_and(|end| end.eq_ignore_ascii_case(b"id")) || is_among(name, NAMES)
}
