//! Which pages may be audited, and how many are.

use seine_model::job::Job;
use seine_model::row::Verdict;
use seine_model::url::{self, Kind};

use crate::findings;

const SHARE_OF_ROOT: f64 = 0.15;
pub const MOST_A_BAND: u64 = 15;

/// The page's response time, if it may be audited.
pub fn response_time(job: &Job, verdict: &Verdict) -> Option<u64> {
    let facts = verdict.response.as_ref()?;
    let is_html = facts.content_type.as_deref().is_some_and(|name| name.to_ascii_lowercase().contains("html"));
    let is_page = verdict.lineage.kind == Kind::Page && is_html && findings::has_content(verdict, facts);
    // A route has had no request of its own.
    let is_timed = url::route(&verdict.url).is_none();
    if is_page && is_timed && job.is_own_site(&verdict.url) { verdict.total_ms } else { None }
}

/// How many of the fastest pages are to have an audit by now, and how many of the slowest.
///
/// It is rounded down until the job's end. A small site would otherwise spend its audits on its first two pages.
pub fn wanted_a_band(pages: u64, is_at_end: bool) -> u64 {
    let exact = SHARE_OF_ROOT * (pages as f64).sqrt();
    let wanted = if is_at_end { exact.round().max(1.0) } else { exact.floor() };
    (wanted as u64).min(MOST_A_BAND)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_sample_grows_with_the_root_of_the_pages() {
        let pages = [1, 44, 45, 100, 400, 10_000, 1_000_000];
        assert_eq!(pages.map(|pages| wanted_a_band(pages, true)), [1, 1, 1, 2, 3, 15, 15]);
        assert_eq!(pages.map(|pages| wanted_a_band(pages, false)), [0, 0, 1, 1, 3, 15, 15]);
    }
}
