//! Joining parts one by one, and giving each row as soon as it is whole.

use std::collections::{BTreeMap, HashSet};

use seine_model::job::JobOptions;
use seine_model::row::join_rules::{self, CaptureHash};
use seine_model::row::{ParseResult, Part, Probe, Verdict, WarcIndexEntry};
use seine_model::url::Kind;

use super::join::{RowParts, better_of};

pub(super) struct GrowingJoin {
    renders: bool,
    warms_cache: bool,
    waiting: BTreeMap<String, Waiting>,
    /// The captures that have had their row, or that must have none.
    closed: HashSet<CaptureHash>,
}

#[derive(Default)]
struct Waiting {
    verdict: Option<Box<Verdict>>,
    parsed: Option<ParseResult>,
    index_entry: Option<WarcIndexEntry>,
    probe: Option<Probe>,
    dom: Option<WarcIndexEntry>,
}

impl Waiting {
    fn into_parts(self) -> Option<RowParts> {
        let Self { verdict, parsed, index_entry, probe, dom } = self;
        Some(RowParts { verdict: *verdict?, parsed, index_entry, probe, dom })
    }
}

impl GrowingJoin {
    pub(super) fn new(options: &JobOptions) -> Self {
        Self {
            renders: options.renders(),
            warms_cache: options.warm_cache,
            waiting: BTreeMap::new(),
            closed: HashSet::new(),
        }
    }

    /// Gives the row that this part makes whole, if it does.
    pub(super) fn add(&mut self, part: Part) -> Option<RowParts> {
        let capture = part.capture().to_owned();
        let hash = CaptureHash::of(&capture);
        if self.closed.contains(&hash) {
            return None;
        }
        let mut waiting = self.waiting.remove(&capture).unwrap_or_default();
        match part {
            Part::Verdict(verdict) => waiting.verdict = Some(verdict),
            Part::ParseResult(new) => waiting.parsed = Some(better_of(waiting.parsed.take(), new)),
            Part::WarcIndexEntry(entry) => waiting.index_entry = Some(entry),
            Part::Dom(entry) => waiting.dom = Some(entry),
            Part::Probe(probe) => waiting.probe = Some(probe),
            Part::Request(_) | Part::Withdrawal(_) => {
                self.closed.insert(hash);
                return None;
            }
        }
        if !self.is_whole(&waiting) {
            self.waiting.insert(capture, waiting);
            return None;
        }
        self.closed.insert(hash);
        waiting.into_parts()
    }

    /// The rows that still lack a part. Once their job has ended, it will not come.
    pub(super) fn take_rest(&mut self) -> impl Iterator<Item = RowParts> + use<> {
        std::mem::take(&mut self.waiting).into_values().filter_map(Waiting::into_parts)
    }

    fn is_whole(&self, waiting: &Waiting) -> bool {
        let Some(verdict) = &waiting.verdict else { return false };
        let Some(response) = &verdict.response else { return true };
        let (Some(parsed), Some(_)) = (&waiting.parsed, &waiting.index_entry) else { return false };
        let is_page = verdict.lineage.kind == Kind::Page;
        let is_content =
            join_rules::is_content(Some(response.status), response.original.is_some(), verdict.reason.as_ref());
        let awaits_browser = match &parsed.rendering {
            Some(rendering) => rendering.is_rendered && waiting.dom.is_none(),
            None => self.renders && is_page && is_content,
        };
        let was_cold = verdict.cache_status.is_some_and(|status| status.was_cold()) && response.status < 400;
        let is_probed = self.warms_cache && is_page && was_cold && !verdict.lineage.is_redirect_revisit();
        !awaits_browser && (!is_probed || waiting.probe.is_some())
    }
}
