//! Redirects that lead back to their start, as a cookie check's do, and whose redirect revisit has no row.
//!
//! Only the queue knew of that revisit, and its cookies are in no archive. So the whole check must be made again.

use std::collections::HashMap;

use seine_archive::RowParts;
use seine_model::row::Verdict;
use seine_model::url::{Kind, MAX_REDIRECT_HOPS};

/// The target and the verdict of each page that redirects, by its URL.
#[derive(Default)]
pub struct Redirects(HashMap<String, (String, Verdict)>);

impl Redirects {
    pub fn add(&mut self, RowParts { verdict, parsed, .. }: &RowParts) {
        // A loop that the crawl has given up on has a reason.
        let Some(parsed) = parsed.as_ref().filter(|parsed| parsed.reason.is_none()) else { return };
        if let Some(target) = &parsed.redirect_to
            && verdict.lineage.kind == Kind::Page
            && !verdict.lineage.is_redirect_revisit()
        {
            self.0.insert(verdict.url.clone(), (target.clone(), verdict.clone()));
        }
    }

    pub fn in_cycles(&self) -> Vec<Verdict> {
        let in_cycles = self.0.iter().filter(|(url, _)| self.leads_back_to(url));
        in_cycles.map(|(_, (_, verdict))| verdict.clone()).collect()
    }

    fn leads_back_to(&self, start: &str) -> bool {
        let mut url = start;
        for _ in 0..MAX_REDIRECT_HOPS {
            let Some((target, _)) = self.0.get(url) else { return false };
            if target == start {
                return true;
            }
            url = target;
        }
        false
    }
}
