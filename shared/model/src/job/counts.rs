//! How many of a job's URLs are in each state.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::job::DropReason;

/// `admitted` is the sum of the six fields after it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Counts {
    pub admitted: u64,
    pub queued: u64,
    pub in_flight: u64,
    pub fetched: u64,
    pub failed: u64,
    pub refused: u64,
    pub unvisited: u64,
    /// The part of `fetched` that is of kind `page`.
    pub pages: u64,
    /// Those pages by the class of their status, such as `2xx`.
    pub statuses: BTreeMap<String, u64>,
    /// Messages that ended as dead letters.
    pub dead: u64,
    /// Links that a rule kept out, by reason. A link counts once for each page that has it.
    pub dropped: BTreeMap<String, u64>,
}

impl Counts {
    /// URLs that have their row.
    pub fn done(&self) -> u64 {
        self.fetched + self.failed + self.refused
    }

    pub fn has_dropped(&self, reason: DropReason) -> bool {
        self.dropped.contains_key(&reason.to_string())
    }

    /// Pages with an error status, and URLs that gave no response.
    pub fn broken(&self) -> u64 {
        self.failed + ["4xx", "5xx"].iter().filter_map(|class| self.statuses.get(*class)).sum::<u64>()
    }

    /// The counts of a job that has ended: what was still queued will not be visited.
    pub fn closed(self) -> Self {
        Self { queued: 0, unvisited: self.unvisited + self.queued, ..self }
    }
}
