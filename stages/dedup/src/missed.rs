//! Dropped links that may be pages which the user meant. The frontier tells at the job's end whether any still is.

use std::collections::HashSet;

use seine_frontier::{MissedLink, UrlId};
use seine_model::job::{Example, Job, MissedBy};
use seine_model::url::{self, Kind, Lineage};
use seine_rules::ignored_parameters;

/// A depth limit drops most links of its last level. One that is missed makes the warning, so a few of them are enough.
const BEYOND_DEPTH_A_BATCH: usize = 64;

/// Those of one batch, each once.
#[derive(Default)]
pub struct MissedLinks {
    pub links: Vec<MissedLink>,
    ids: HashSet<UrlId>,
    beyond_depth: usize,
}

impl MissedLinks {
    pub fn add(&mut self, job: &Job, rule: MissedBy, link: &str, lineage: &Lineage, detail: Option<&str>) {
        let is_over_the_sample = rule == MissedBy::MaxDepth && self.beyond_depth == BEYOND_DEPTH_A_BATCH;
        if is_over_the_sample || lineage.kind != Kind::Page || !job.options.goes_beyond_seeds() {
            return;
        }
        let id = UrlId::new(&job.id, &ignored_parameters::key(link, &job.options.ignore_params));
        if !self.ids.insert(id) {
            return;
        }
        let Some(parsed) = url::parse(link) else { return };
        self.beyond_depth += usize::from(rule == MissedBy::MaxDepth);
        let detail = detail.map(|words| format!("it {words}"));
        let example = Example { url: link.to_owned(), source_url: lineage.source_url.clone(), detail };
        self.links.push(MissedLink { id, domain: url::domain(&parsed).to_owned(), rule, example });
    }
}
