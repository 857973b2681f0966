//! Traps: parts of a site whose links lead on for ever, such as a calendar with a link to the next month.
//!
//! No single URL proves a trap, so none is dropped on sight. Links that look like the same trap form a *family*, and a
//! job admits only a limited number from each family.
//!
//! A link counts against a trap's limit only when the page that it is on looks like the same trap. So the URLs that a
//! listing or a sitemap leads to never count, and a large site is crawled whole.
//!
//! Real sites can have such URLs too. So the parser takes a [`fingerprint`] of a page that looks like a trap, and the
//! limit on its links is higher if it has shown something [new](Novelty).

mod calendar;
pub mod filters;
pub mod fingerprint;
mod novelty;
mod parameters;
mod repeats;
mod session;
#[cfg(test)]
mod tests;
pub(crate) mod url_parts;

use std::borrow::Cow;
use std::cell::OnceCell;

use jiff::Timestamp;
use seine_model::job::{DropReason, JobOptions};
use seine_model::message::{LinkGroup, UrlList};
use seine_model::url::{Kind, Source};

use self::calendar::CalendarTrap;
pub use self::calendar::is_date_step;
use self::novelty::Content;
pub use self::novelty::{Marks, Novelty};
use self::parameters::ParametersTrap;
use self::repeats::RepeatsTrap;
use self::session::SessionTrap;
use self::url_parts::UrlParts;
use crate::ignored_parameters;

/// Text can be made up without end, so even pages with new text have a limit: this many times the job's.
const NEW_TEXT_FACTOR: u32 = 10;

/// A link looks like part of a trap.
#[derive(Debug)]
pub struct TrapMatch {
    pub reason: DropReason,
    /// What the link looks like, in words that follow "it".
    pub words: &'static str,
    /// The same for all the URLs that count against one limit. Counts are stored under it, so it must not change.
    pub family: String,
    /// How many URLs of the family a job admits.
    pub allowed: u32,
}

/// Checks the links of one page.
pub struct TrapDetector<'a> {
    group: &'a LinkGroup,
    options: &'a JobOptions,
    now: Timestamp,
    novelty: Novelty,
    /// Worked out when the first link is checked. Most links have been seen before, so many pages never need it.
    traps: OnceCell<PossibleTraps>,
}

/// The traps that a page may be part of.
#[derive(Default)]
struct PossibleTraps {
    /// The family of the page's links, if they are filters.
    filters: Option<String>,
    repeats: Option<RepeatsTrap>,
    session: Option<SessionTrap>,
    calendar: Option<CalendarTrap>,
    parameters: Option<ParametersTrap>,
}

/// A page and its links.
struct PageContext<'a> {
    /// Without the parameters that the job ignores.
    url: Cow<'a, str>,
    links: &'a UrlList,
    options: &'a JobOptions,
    novelty: Novelty,
}

impl<'a> TrapDetector<'a> {
    /// `now` is when the job began, so that a link gets the same answer whenever it is checked.
    pub fn new(group: &'a LinkGroup, options: &'a JobOptions, now: Timestamp) -> Self {
        Self { group, options, now, novelty: Novelty::default(), traps: OnceCell::new() }
    }

    /// Without this, the page is judged by its URL alone.
    pub fn with_novelty(self, novelty: Novelty) -> Self {
        Self { novelty, ..self }
    }

    /// The first trap that the link looks like. `key` is the link's [`ignored_parameters::key`].
    pub fn detect(&self, key: &str) -> Option<TrapMatch> {
        let traps = self.traps.get_or_init(|| self.possible_traps());
        let limit = self.options.trap_limit;
        if let Some(family) = &traps.filters {
            return Some(parameters::trap_match(family.clone(), limit));
        }
        if let Some(found) = traps.repeats.as_ref().and_then(|trap| trap.check(key)) {
            return Some(found);
        }
        if let Some(found) = traps.session.as_ref().and_then(|trap| trap.check(key)) {
            return Some(self.raised_by_content(found, key, limit));
        }
        if let Some(found) = traps.calendar.as_ref().and_then(|trap| trap.check(key)) {
            // The years near the present come on top of this.
            return Some(self.raised_by_content(found, key, limit.div_ceil(2)));
        }
        if let Some(found) = traps.parameters.as_ref().and_then(|trap| trap.check(key)) {
            return Some(found);
        }
        if self.group.are_paging && limit > 0 {
            let found = TrapMatch {
                reason: DropReason::TrapPaging,
                words: "is one more page of a long list",
                family: list_of(key),
                allowed: limit.div_ceil(10),
            };
            return Some(self.raised_by_content(found, key, limit));
        }
        None
    }

    /// A clock or a counter makes new details on every page of a trap, so those get only `for_new_details`.
    fn raised_by_content(&self, found: TrapMatch, link: &str, for_new_details: u32) -> TrapMatch {
        let origin = UrlParts::of(link).origin;
        match self.novelty.content {
            Content::NewText => found.for_new_text(origin, self.options.trap_limit),
            Content::NewDetails if found.allowed < for_new_details => {
                TrapMatch { family: format!("new details {origin}"), allowed: for_new_details, ..found }
            }
            Content::NewDetails | Content::Seen => found,
        }
    }

    fn possible_traps(&self) -> PossibleTraps {
        let options = self.options;
        let lineage = &self.group.lineage;
        let are_page_links = lineage.kind == Kind::Page && lineage.source == Source::Link && lineage.hops == 0;
        if !are_page_links || options.trap_limit == 0 {
            return PossibleTraps::default();
        }
        let Some(url) = &lineage.source_url else { return PossibleTraps::default() };
        let url = ignored_parameters::key(url, &options.ignore_params);
        let page = PageContext { url, links: &self.group.urls, options, novelty: self.novelty };
        PossibleTraps {
            filters: self.group.are_filters.then(|| filters::family(&page.url)),
            repeats: RepeatsTrap::on(&page),
            session: SessionTrap::on(&page),
            calendar: CalendarTrap::on(&page, self.now),
            parameters: ParametersTrap::on(&page),
        }
    }
}

impl TrapMatch {
    fn for_new_text(self, origin: &str, trap_limit: u32) -> Self {
        Self { family: format!("new text {origin}"), allowed: trap_limit.saturating_mul(NEW_TEXT_FACTOR), ..self }
    }
}

/// The origin and the first folder, without digits. A cursor can be any text, so the rest of a URL cannot name a list.
fn list_of(url: &str) -> String {
    let UrlParts { origin, path, .. } = UrlParts::of(url);
    let (folder, _) = path[1.min(path.len())..].split_once('/').unwrap_or_default();
    format!("{origin}/{}", folder.replace(|c: char| c.is_ascii_digit(), ""))
}

impl PageContext<'_> {
    /// The links without the parameters that the job ignores.
    fn link_keys(&self) -> impl Iterator<Item = Cow<'_, str>> {
        self.links.iter().map(|link| ignored_parameters::key(link, &self.options.ignore_params))
    }
}
