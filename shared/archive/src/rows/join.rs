//! Joining parts into whole rows in memory, by the model's [`join_rules`](seine_model::row::join_rules).

use std::collections::{HashMap, HashSet};

use seine_model::job::JobId;
use seine_model::row::join_rules::{CaptureHash, ParseRank, RedirectRevisits};
use seine_model::row::{ParseResult, Part, Probe, Row, Verdict, WarcIndexEntry};

/// The parts of one capture whose verdict makes a row.
pub struct RowParts {
    pub verdict: Verdict,
    pub parsed: Option<ParseResult>,
    pub index_entry: Option<WarcIndexEntry>,
    pub probe: Option<Probe>,
    pub dom: Option<WarcIndexEntry>,
}

impl RowParts {
    pub fn into_row(self, job: &JobId) -> Row {
        Row::join(job, self.verdict, self.parsed, self.index_entry, self.probe, self.dom)
    }

    /// Whether any response has been both stored and read.
    pub fn is_whole(&self) -> bool {
        let rendering = self.parsed.as_ref().and_then(|parsed| parsed.rendering.as_ref());
        let lacks_dom = rendering.is_some_and(|rendering| rendering.is_rendered) && self.dom.is_none();
        self.verdict.response.is_none() || (self.parsed.is_some() && self.index_entry.is_some() && !lacks_dom)
    }
}

/// Parts by capture. A part that was delivered twice replaces itself.
#[derive(Default)]
pub(super) struct Join {
    verdicts: HashMap<String, Box<Verdict>>,
    parse_results: HashMap<String, ParseResult>,
    index_entries: HashMap<String, WarcIndexEntry>,
    probes: HashMap<String, Probe>,
    doms: HashMap<String, WarcIndexEntry>,
}

impl Join {
    pub(super) fn add(&mut self, part: Part) {
        let capture = part.capture().to_owned();
        match part {
            Part::Verdict(verdict) => {
                self.verdicts.insert(capture, verdict);
            }
            Part::ParseResult(new) => {
                let kept = self.parse_results.remove(&capture);
                self.parse_results.insert(capture, better_of(kept, new));
            }
            Part::WarcIndexEntry(index_entry) => {
                self.index_entries.insert(capture, index_entry);
            }
            Part::Dom(index_entry) => {
                self.doms.insert(capture, index_entry);
            }
            Part::Probe(probe) => {
                self.probes.insert(capture, probe);
            }
            Part::Request(_) | Part::Withdrawal(_) => {}
        }
    }

    /// The rows in the order of fetching, and then those that were never requested.
    pub(super) fn into_rows(
        mut self,
        revisits: &RedirectRevisits,
        withdrawn: &HashSet<CaptureHash>,
    ) -> impl Iterator<Item = RowParts> {
        let mut verdicts: Vec<Box<Verdict>> = self.verdicts.into_values().collect();
        verdicts.retain(|verdict| {
            let capture = CaptureHash::of(&verdict.capture);
            !withdrawn.contains(&capture) && !revisits.supersede(&verdict.url, verdict.lineage.kind, capture)
        });
        verdicts.sort_by(|a, b| fetching_order(a).cmp(&fetching_order(b)));
        verdicts.into_iter().map(move |verdict| {
            let parsed = self.parse_results.remove(&verdict.capture);
            let index_entry = self.index_entries.remove(&verdict.capture);
            let probe = self.probes.remove(&verdict.capture);
            let dom = self.doms.remove(&verdict.capture);
            RowParts { verdict: *verdict, parsed, index_entry, probe, dom }
        })
    }
}

/// It has the opt-outs of both. A replay reads an unchanged page's earlier record, which lacks the headers of its 304.
pub(super) fn better_of(kept: Option<ParseResult>, new: ParseResult) -> ParseResult {
    let Some(kept) = kept else { return new };
    let (mut better, other) = if rank(&new) >= rank(&kept) { (new, kept) } else { (kept, new) };
    better.opt_outs.extend(other.opt_outs);
    better
}

fn rank(parsed: &ParseResult) -> ParseRank<'_> {
    ParseRank::new(parsed.rendering.as_deref(), parsed.run.as_deref())
}

fn fetching_order(verdict: &Verdict) -> impl Ord {
    (verdict.fetched_at.is_none(), verdict.fetched_at, &verdict.url)
}
