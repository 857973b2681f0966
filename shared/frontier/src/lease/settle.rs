//! A lease's end: what became of its URLs, and what the site's answers mean for its domain.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::Result;
use seine_model::group;
use seine_model::message::LeaseId;
use seine_model::row::{FetchError, Outcome};
use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};

use crate::script::{Script, Wake, script};
use crate::{Frontier, JarUpdate, VisitFindings, boxed};

static SETTLE: Script<SettleInput<'static>, Wake> = script!("lease/settle");

#[derive(Serialize)]
struct SettleInput<'a> {
    bounds: AdaptiveDelayBounds,
    settlements: Vec<&'a Settlement>,
}

/// Where one URL of a visit goes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Disposition {
    /// To its place in the queue, untouched.
    Back,
    Retry {
        after: Duration,
        /// The request counts as one of its attempts.
        spent: bool,
    },
    /// Fetched as this capture, and to be requested once more to see whether that has warmed the cache.
    Probe(String),
    Done(Outcome),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UrlResult {
    pub disposition: Disposition,
    pub requested: bool,
}

/// `lua/lib/release.lua` reads it. There is one for every URL, so it has only the fields that its kind needs.
impl Serialize for UrlResult {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let fields = match self.disposition {
            Disposition::Back | Disposition::Done(_) => 2,
            Disposition::Probe(_) => 3,
            Disposition::Retry { .. } => 4,
        };
        let mut map = serializer.serialize_map(Some(fields))?;
        map.serialize_entry("requested", &self.requested)?;
        match &self.disposition {
            Disposition::Back => map.serialize_entry("kind", "back")?,
            Disposition::Done(outcome) => map.serialize_entry("kind", outcome)?,
            Disposition::Probe(capture) => {
                map.serialize_entry("kind", "probe")?;
                map.serialize_entry("capture", capture)?;
            }
            Disposition::Retry { after, spent } => {
                map.serialize_entry("kind", "retry")?;
                map.serialize_entry("spent", spent)?;
                map.serialize_entry("after_ms", &(after.as_millis() as u64))?;
            }
        }
        map.end()
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Settlement {
    pub lease: LeaseId,
    /// One for each of the visit's targets.
    pub results: Vec<UrlResult>,
    /// Whether the site was asked anything, so that its delay starts anew.
    pub touched: bool,
    /// How long the domain must rest, if that is longer than its delay.
    pub hold_ms: u64,
    /// The mean time of a response, which sizes the next visit.
    pub pace_ms: u64,
    pub signals: HostSignals,
    /// Pages that got a response of their own: no redirect, and no bot wall.
    pub reached: u32,
    /// Why a seed has no response.
    pub seed_error: Option<String>,
    /// A bot wall that the job has met.
    pub bot_wall: Option<String>,
    pub findings: VisitFindings,
    /// A request that has failed and will be retried, and why.
    pub retrying: Option<String>,
    pub cookie_changes: Option<JarUpdate>,
}

/// What a visit showed of its domain. A visit stops at its first failure, so that comes after all else.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct HostSignals {
    pub successes: u32,
    pub overload: Option<Overload>,
    /// The overload came from a URL that had failed before.
    pub is_repeated_failure: bool,
    /// Origins that gave any response.
    pub answered: BTreeSet<String>,
    /// An origin that gave none.
    pub no_response: Option<String>,
    /// How long the visit has waited in vain for a robots.txt.
    pub lost_ms: u64,
    /// A response that was no bot wall has ended any run of them.
    pub passed_bot_wall: bool,
    pub block: Option<DomainBlock>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Overload {
    /// Status 429: the pace itself is too fast.
    Limited,
    /// Status 503, or a timeout.
    Overloaded,
}

/// Grounds to refuse the domain's URLs in every job.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct DomainBlock {
    pub error: FetchError,
    /// How many such answers it takes.
    pub in_a_row: u32,
    pub for_ms: u64,
}

/// The bounds of adaptive pacing.
#[derive(Clone, Copy, Serialize)]
pub struct AdaptiveDelayBounds {
    pub from_ms: u64,
    pub to_ms: u64,
    pub half_life_ms: u64,
}

impl Frontier {
    /// Returns the partitions for which a scheduler should be woken.
    #[boxed]
    pub async fn settle(&self, settlements: &[&Settlement], bounds: AdaptiveDelayBounds) -> Result<Vec<u16>> {
        let by_partition =
            group(settlements.iter().map(|settlement| (self.partition_of_lease(&settlement.lease), *settlement)));
        let mut inputs = Vec::new();
        for (partition, settlements) in by_partition {
            inputs.push((partition, SettleInput { bounds, settlements }));
        }
        self.change_partitions(&SETTLE, inputs).await
    }
}
