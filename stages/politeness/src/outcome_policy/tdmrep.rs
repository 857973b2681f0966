//! A job that extracts asks each origin for its TDMRep file, after its robots.txt and before any page.
//!
//! The rules of robots.txt are stored at once, but as stale, and the origin's URLs go on waiting. The answer for the
//! TDMRep file is added to them, whatever it is, and that releases the URLs.

use seine_frontier::RobotsHop;
use seine_model::job::{Example, Finding};
use seine_model::message::{TDMREP_PATH, Target};
use seine_model::url::{self, Lineage};

use super::VisitDecision;
use super::url_context::FinalResult;

pub struct TdmrepResult {
    pub origin: String,
    /// Empty if the site has none, or has not given it.
    pub file: Vec<u8>,
}

/// `None` if the site has given its file, or has none.
fn why_unread(result: FinalResult) -> Option<String> {
    let response = match result {
        Ok(response) => response,
        Err(error) => return Some(error.to_string()),
    };
    let status = response.facts.status;
    let redirect_to = response.robots.as_ref().and_then(|robots| robots.redirect_to.as_deref());
    // Sites send any unknown path to a page. A site that has moved sends its pages along, and is asked at its new origin.
    match redirect_to.filter(|target| target.ends_with(".json") && !target.ends_with(TDMREP_PATH)) {
        Some(target) => Some(format!("it redirects to {target}")),
        None => (status == 429 || status >= 500).then(|| format!("status {status}")),
    }
}

impl VisitDecision<'_> {
    pub(super) fn add_tdmrep(&mut self, target: &Target, result: FinalResult) {
        if let Some(detail) = why_unread(result) {
            let example = Example { url: target.url.clone(), source_url: None, detail: Some(detail) };
            self.settlement.findings.add(Finding::TdmrepUnread, example);
        }
        let found = result.ok().filter(|response| (200..300).contains(&response.facts.status));
        let file = found.and_then(|response| response.robots.as_ref()?.text.clone()).unwrap_or_default().to_vec();
        self.tdmrep_result = Some(TdmrepResult { origin: target.origin().to_owned(), file });
    }

    /// Call it once the robots results are adapted to the job, since that decides what may be requested.
    pub fn ask_for_tdmrep(&mut self) {
        let Some(robots_request) = self.visit.targets.first().filter(|_| self.visit.reads_tdmrep) else { return };
        for (number, result) in self.robots_results.iter_mut().enumerate() {
            let url = url::parse(&format!("{}{TDMREP_PATH}", result.origin));
            let Some(url) = url.filter(|_| !result.is_shared && result.policy.check(TDMREP_PATH).is_ok()) else {
                continue;
            };
            result.awaits_tdmrep = true;
            // The frontier applies no Crawl-delay to a request of this kind.
            self.settlement.hold_ms = self.settlement.hold_ms.max(result.policy.delay_ms());
            self.robots_hops.push(RobotsHop {
                capture: format!("{}.tdmrep{number}", self.visit.lease),
                job: self.job.clone(),
                origin: result.origin.clone(),
                url,
                lineage: Lineage { hops: 0, try_http: false, ..robots_request.lineage.clone() },
                is_for_tdmrep: true,
            });
        }
    }
}
