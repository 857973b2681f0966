//! Traps: parts of a site whose links lead on for ever, such as a calendar with a link to the next month.
//!
//! No single URL proves a trap, so none is dropped on sight. Links that look like the same trap form a *family*, and a
//! job admits only a limited number from each family.
//!
//! A link counts against a trap's limit only when the page that it is on looks like the same trap. So the URLs that a
//! listing or a sitemap leads to never count, and a large site is crawled whole.

mod calendar;
mod parameters;
mod repeats;
mod session;
#[cfg(test)]
mod tests;
mod url_parts;

use std::borrow::Cow;
use std::cell::OnceCell;

use jiff::Timestamp;
use seine_model::job::{DropReason, JobOptions};
use seine_model::message::LinkGroup;
use seine_model::url::{Kind, Source};

use self::calendar::CalendarTrap;
use self::parameters::ParametersTrap;
use self::repeats::RepeatsTrap;
use self::session::SessionTrap;
use crate::ignored_parameters;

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
    /// Worked out when the first link is checked. Most links have been seen before, so many pages never need it.
    traps: OnceCell<PossibleTraps>,
}

/// The traps that a page may be part of.
#[derive(Default)]
struct PossibleTraps {
    repeats: Option<RepeatsTrap>,
    session: Option<SessionTrap>,
    calendar: Option<CalendarTrap>,
    parameters: Option<ParametersTrap>,
}

/// A page and its links.
struct PageContext<'a> {
    /// Without the parameters that the job ignores.
    url: Cow<'a, str>,
    links: &'a [String],
    options: &'a JobOptions,
}

impl<'a> TrapDetector<'a> {
    /// `now` is when the job began, so that a link gets the same answer whenever it is checked.
    pub fn new(group: &'a LinkGroup, options: &'a JobOptions, now: Timestamp) -> Self {
        Self { group, options, now, traps: OnceCell::new() }
    }

    /// The first trap that the link looks like. `key` is the link's [`ignored_parameters::key`].
    pub fn detect(&self, key: &str) -> Option<TrapMatch> {
        let traps = self.traps.get_or_init(|| self.possible_traps());
        let repeats = traps.repeats.as_ref().and_then(|trap| trap.check(key));
        repeats
            .or_else(|| traps.session.as_ref()?.check(key))
            .or_else(|| traps.calendar.as_ref()?.check(key))
            .or_else(|| traps.parameters.as_ref()?.check(key))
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
        let page = PageContext { url, links: &self.group.urls, options };
        PossibleTraps {
            repeats: RepeatsTrap::on(&page),
            session: SessionTrap::on(&page),
            calendar: CalendarTrap::on(&page, self.now),
            parameters: ParametersTrap::on(&page),
        }
    }
}

impl PageContext<'_> {
    /// The links without the parameters that the job ignores.
    fn link_keys(&self) -> impl Iterator<Item = Cow<'_, str>> {
        self.links.iter().map(|link| ignored_parameters::key(link, &self.options.ignore_params))
    }
}
