//! Cookie gates that many pages redirect to under one URL. A job requests such a URL once, for the first of them.

use quick_cache::sync::Cache;
use seine_model::job::JobId;
use seine_model::message::Page;
use seine_model::url::{self, Kind};
use seine_rules::gates;

const REMEMBERED_GATES: usize = 4096;

/// The gates that this replica has been sent to.
pub struct SharedGates(Cache<(JobId, String), ()>);

impl SharedGates {
    pub fn new() -> Self {
        Self(Cache::new(REMEMBERED_GATES))
    }

    /// Whether the page redirects to a gate that an earlier page has. Nothing will lead back to this one from there.
    pub fn is_met_again(&self, page: &Page) -> bool {
        if !page.facts.is_redirect() || page.lineage.kind != Kind::Page || page.lineage.is_redirect_revisit() {
            return false;
        }
        let Some(gate) = page.redirect_to() else { return false };
        if !url::parse(&page.url).is_some_and(|from| gates::is_shared_cookie_gate(&gate, &from)) {
            return false;
        }
        let mut is_known = true;
        let note_first = || {
            is_known = false;
            Ok::<(), ()>(())
        };
        self.0.get_or_insert_with(&(page.job.clone(), gate.into()), note_first).ok();
        is_known
    }
}
