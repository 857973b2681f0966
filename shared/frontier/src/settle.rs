//! A lease's end: what became of its URLs, and what the site's answers mean for its domain.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::Result;
use futures_util::future::try_join_all;
use seine_model::group;
use seine_model::message::LeaseId;
use seine_model::row::{FetchError, Outcome};
use serde::Serialize;

use crate::Frontier;
use crate::script::{Script, script};

static SETTLE: Script = script!("partition": "release", "pace", "heed", "settle");

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Disposition {
    /// To its place in the queue, untouched.
    Back,
    Retry {
        after: Duration,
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

impl Serialize for UrlResult {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match &self.disposition {
            Disposition::Back => ("back", self.requested).serialize(serializer),
            Disposition::Retry { after, spent } => {
                ("retry", self.requested, spent, after.as_millis() as u64).serialize(serializer)
            }
            Disposition::Probe(capture) => ("probe", self.requested, capture).serialize(serializer),
            Disposition::Done(outcome) => (outcome, self.requested).serialize(serializer),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Settlement {
    #[serde(rename = "token")]
    pub lease: LeaseId,
    /// One for each of the visit's targets.
    #[serde(rename = "endings")]
    pub results: Vec<UrlResult>,
    /// Whether the site was asked anything, so that its delay starts anew.
    pub touched: bool,
    /// How long the domain must rest, if that is longer than its delay.
    pub hold_ms: u64,
    /// The mean time of a response, which sizes the next visit.
    pub pace_ms: u64,
    #[serde(rename = "signs")]
    pub signals: HostSignals,
    /// Pages that got a response of their own: no redirect, and no wall.
    pub reached: u32,
    /// Why a seed has no response.
    #[serde(rename = "problem")]
    pub seed_error: Option<String>,
    /// A bot wall that the job has met.
    #[serde(rename = "wall")]
    pub bot_wall: Option<String>,
}

/// What a visit showed of its domain. A visit stops at its first trouble, so that comes after all else.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct HostSignals {
    pub successes: u32,
    #[serde(rename = "strain")]
    pub overload: Option<Overload>,
    /// The strain came from a URL that had failed before.
    #[serde(rename = "again")]
    pub is_repeated_failure: bool,
    /// Origins that gave any response, and one that gave none.
    pub answered: BTreeSet<String>,
    #[serde(rename = "silent")]
    pub no_response: Option<String>,
    /// A response that was no wall has ended any run of them.
    #[serde(rename = "unwalled")]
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
    #[serde(rename = "problem")]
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
    /// Returns the partitions that it changed.
    pub async fn settle(&self, settlements: &[&Settlement], slowing: AdaptiveDelayBounds) -> Result<Vec<u16>> {
        let groups = group(settlements.iter().map(|it| (self.partition_of_lease(&it.lease), it)));
        let inputs: Vec<_> = groups.iter().map(|(partition, all)| (*partition, (slowing, all))).collect();
        try_join_all(inputs.iter().map(|(partition, input)| self.on_partition::<bool>(&SETTLE, *partition, input)))
            .await?;
        Ok(groups.into_keys().collect())
    }
}
