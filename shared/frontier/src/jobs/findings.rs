//! The counters behind a job's warnings, and their examples, as scripts take them.

use std::collections::BTreeMap;
use std::fmt;

use seine_model::job::{DropReason, Example, Finding};
use seine_model::row::Verdict;
use seine_model::url::{Kind, RedirectChain};
use seine_rules::findings;
use serde::de::DeserializeOwned;
use serde::de::value::{Error, StrDeserializer};
use serde::{Deserialize, Serialize, Serializer};

/// `lua/lib/findings.lua` keeps no more for a job.
pub(crate) const MOST_EXAMPLES: usize = 3;

pub(crate) const DROPPED: &str = "dropped:";
pub(crate) const FOUND: &str = "found:";
pub(crate) const STATUS: &str = "status:";

/// A field of a job's hash in a partition.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Counter {
    Dropped(DropReason),
    Found(Finding),
    /// By the status's first digit.
    Status(u16),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub(crate) struct Examples(BTreeMap<Counter, Vec<StoredExample>>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct StoredExample {
    /// No two examples of a counter have the same.
    url: String,
    /// The example as JSON.
    pub(crate) text: String,
}

/// What one visit adds to its job's counters.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct VisitFindings {
    counts: BTreeMap<Counter, i64>,
    examples: Examples,
}

impl Examples {
    /// `make` is called only while there is room.
    pub(crate) fn add(&mut self, counter: Counter, make: impl FnOnce() -> Example) {
        let kept = self.0.entry(counter).or_default();
        if kept.len() < MOST_EXAMPLES {
            let example = make();
            if kept.iter().all(|earlier| earlier.url != example.url) {
                kept.push(StoredExample { text: encode(&example), url: example.url });
            }
        }
    }
}

impl VisitFindings {
    /// `first_hop` is the URL at which any redirects to this one began.
    pub fn add_verdict(&mut self, verdict: &Verdict, first_hop: Option<&str>, warms_cache: bool) {
        if verdict.lineage.kind == Kind::Page
            && let Some(facts) = &verdict.response
        {
            self.count(Counter::Status(facts.status / 100), 1);
            if !findings::has_content(verdict, facts) {
                self.count(Counter::Found(Finding::NoContent), 1);
            }
        }
        for finding in findings::of_verdict(verdict, first_hop, warms_cache) {
            self.count(Counter::Found(finding), 1);
            self.examples.add(Counter::Found(finding), || findings::example(finding, verdict));
        }
    }

    /// For a request that has no row.
    pub fn add(&mut self, finding: Finding, example: Example) {
        self.count(Counter::Found(finding), 1);
        self.examples.add(Counter::Found(finding), || example);
    }

    /// For the row of a page that is replaced by the revisit which has this chain.
    pub fn take_back_replaced_row(&mut self, chain: &RedirectChain) {
        if chain.follows_refresh {
            self.count(Counter::Status(2), -1);
        } else {
            self.count(Counter::Status(3), -1);
            self.count(Counter::Found(Finding::NoContent), -1);
        }
    }

    fn count(&mut self, counter: Counter, by: i64) {
        *self.counts.entry(counter).or_default() += by;
    }
}

impl fmt::Display for Counter {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Dropped(reason) => write!(out, "{DROPPED}{reason}"),
            Self::Found(finding) => write!(out, "{FOUND}{finding}"),
            Self::Status(class) => write!(out, "{STATUS}{class}xx"),
        }
    }
}

impl Serialize for Counter {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

pub(crate) fn encode(example: &Example) -> String {
    serde_json::json!(example).to_string()
}

/// An example is only an illustration, so one that is damaged is left out.
pub(crate) fn decode(text: &str) -> Option<Example> {
    serde_json::from_str(text).ok()
}

/// `None` for a name that only a later release knows.
pub(crate) fn variant_named<T: DeserializeOwned>(name: &str) -> Option<T> {
    T::deserialize(StrDeserializer::<Error>::new(name)).ok()
}
