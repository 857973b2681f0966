//! Origins whose URLs have rows, and whose robots.txt has lost its own.

use std::collections::{HashMap, HashSet};

use seine_frontier::Tally;
use seine_model::row::Verdict;
use seine_model::url::{self, Kind, Lineage};

#[derive(Default)]
pub struct Origins {
    /// With the lineage of a URL that was requested there.
    requested: HashMap<String, Lineage>,
    with_robots_row: HashSet<String>,
}

impl Origins {
    pub fn add(&mut self, verdict: &Verdict) {
        let (origin, _) = url::split_origin(&verdict.url);
        if verdict.lineage.kind == Kind::Robots {
            self.with_robots_row.insert(origin.to_owned());
        } else if verdict.attempts > 0 && !self.requested.contains_key(origin) {
            self.requested.insert(origin.to_owned(), verdict.lineage.clone());
        }
    }

    pub fn lacks_robots_row(&self, verdict: &Verdict) -> bool {
        !self.with_robots_row.contains(url::split_origin(&verdict.url).0)
    }

    /// No URL may be left there that would ask for it.
    pub fn ask_for_lost_robots_txt(&self, tally: &mut Tally) {
        for (origin, lineage) in &self.requested {
            if !self.with_robots_row.contains(origin)
                && let Some(url) = url::parse(origin)
            {
                tally.domains.entry(url::domain(&url).to_owned()).or_default().ask_for_robots_txt(origin, lineage);
            }
        }
    }
}
