//! The rules that decide which of a job's parts make its rows, and what a row then counts as.
//!
//! The archive's join builds whole rows, and the console's index keeps a few fields of each. Both follow these rules:
//!
//! - Each verdict makes one row. Messages may be delivered twice, so a part that is stored twice counts once.
//! - A verdict that a repair has [withdrawn](crate::row::Withdrawal) counts as if it were not there.
//! - If a URL has [redirect revisits](RedirectRevisits), only the last of them makes its row.
//! - Of a capture's parse results, that of the highest [rank](ParseRank) is used.
//! - The verdict's reason [comes before](row_reason) the parser's.

use std::collections::{HashMap, HashSet};

use xxhash_rust::xxh3::{xxh3_64, xxh3_128_with_seed};

use crate::row::{Cause, Outcome, Reason, Rendering};
use crate::url::Kind;

/// Stands for a capture's name where many are kept in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CaptureHash(u64);

impl CaptureHash {
    pub fn of(capture: &str) -> Self {
        Self(xxh3_64(capture.as_bytes()))
    }
}

/// The URLs that were requested again because their own redirects led back to them, as a cookie check does.
#[derive(Default)]
pub struct RedirectRevisits {
    last_by_url: HashMap<u128, RedirectRevisit>,
}

/// The revisit with more hops is the later one. The capture breaks a tie, so that the order of reading cannot matter.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct RedirectRevisit {
    hops: u8,
    capture: CaptureHash,
}

impl RedirectRevisits {
    /// Notes a verdict whose lineage is that of a redirect revisit.
    pub fn add(&mut self, url: &str, kind: Kind, hops: u8, capture: CaptureHash) {
        let revisit = RedirectRevisit { hops, capture };
        let last = self.last_by_url.entry(url_key(url, kind)).or_insert(revisit);
        *last = revisit.max(*last);
    }

    /// Whether this verdict makes no row, because a later request for its URL does.
    pub fn supersede(&self, url: &str, kind: Kind, capture: CaptureHash) -> bool {
        // Most jobs have no revisit, and their URLs need not be hashed.
        if self.last_by_url.is_empty() {
            return false;
        }
        self.last_by_url.get(&url_key(url, kind)).is_some_and(|last| last.capture != capture)
    }
}

/// The URLs that have a row in the later jobs of a chain, while its jobs are read from the newest to the oldest.
#[derive(Default)]
pub struct NewerRows(HashSet<u128>);

impl NewerRows {
    /// Whether no later job has a row for this URL. The rows of the oldest job need not be kept in mind.
    pub fn is_newest(&mut self, url: &str, kind: Kind, is_in_oldest_job: bool) -> bool {
        if is_in_oldest_job {
            return self.0.is_empty() || !self.0.contains(&url_key(url, kind));
        }
        self.0.insert(url_key(url, kind))
    }
}

/// A URL has one row for each kind that it was fetched as.
pub fn url_key(url: &str, kind: Kind) -> u128 {
    xxh3_128_with_seed(url.as_bytes(), kind as u64)
}

/// A parse result takes the place of an earlier one for the same capture, unless that has a higher rank.
#[derive(PartialEq, PartialOrd)]
pub struct ParseRank<'a> {
    /// The rendered page wins over the plain one, and any last word on rendering over none.
    is_rendered: Option<bool>,
    /// Runs sort by time, and the crawl's own result has no run, so any replay wins over it.
    run: Option<&'a str>,
}

impl<'a> ParseRank<'a> {
    pub fn new(rendering: Option<&Rendering>, run: Option<&'a str>) -> Self {
        Self { is_rendered: rendering.map(|rendering| rendering.is_rendered), run }
    }
}

/// What went wrong with the request matters more than what the parser says of the body.
pub fn row_reason<R>(of_verdict: Option<R>, of_parse_result: Option<R>) -> Option<R> {
    of_verdict.or(of_parse_result)
}

/// Whether the site gave the page, or said that it is unchanged.
pub fn is_content(status: Option<u16>, is_unchanged: bool, reason: Option<&Reason>) -> bool {
    (matches!(status, Some(200..300)) || is_unchanged) && !is_bot_wall(reason)
}

/// Whether a visitor would get an error or no response.
///
/// A bot wall, a refusal or the end of our own session says nothing of what they would get.
pub fn is_broken(outcome: Outcome, status: Option<u16>, reason: Option<&Reason>) -> bool {
    let has_failed = outcome == Outcome::Failed && !reason.is_some_and(|reason| reason.is(Cause::LoggedOut));
    has_failed || (matches!(status, Some(400..)) && !is_bot_wall(reason))
}

fn is_bot_wall(reason: Option<&Reason>) -> bool {
    reason.is_some_and(|reason| reason.is(Cause::BotWall))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_last_redirect_revisit_makes_a_row() {
        let mut revisits = RedirectRevisits::default();
        revisits.add("/", Kind::Page, 4, CaptureHash::of("third"));
        revisits.add("/", Kind::Page, 2, CaptureHash::of("second"));
        assert!(revisits.supersede("/", Kind::Page, CaptureHash::of("first")));
        assert!(revisits.supersede("/", Kind::Page, CaptureHash::of("second")));
        assert!(!revisits.supersede("/", Kind::Page, CaptureHash::of("third")));
        assert!(!revisits.supersede("/", Kind::Sitemap, CaptureHash::of("other")));
    }
}
