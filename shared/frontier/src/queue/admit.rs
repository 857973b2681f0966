//! Letting URLs into the frontier.

use std::collections::{BTreeMap, HashSet};
use std::time::Duration;

use anyhow::{Context, Result};
use futures_util::future::{try_join, try_join_all};
use seine_model::group;
use seine_model::job::{DropReason, JobId};
use seine_model::url::Lineage;
use seine_rules::traps::TrapMatch;
use serde::{Deserialize, Serialize};

use crate::queue::drops::{BY_CONDITIONS, BY_RULES, Drops};
use crate::queue::entry::QueueEntry;
use crate::script::{Script, script};
use crate::{Frontier, UrlId};

/// Priorities are kept to six decimals, which leaves a score's other bits for the order of arrival.
const PRIORITY_STEPS: f64 = 1e6;
/// Keeps one script to a few milliseconds.
pub(crate) const URLS_A_CALL: usize = 500;
const PAUSE_FOR_SPILL: Duration = Duration::from_millis(100);

static ADMIT: Script<AdmitInput<'static>, AdmitOutput> = script!("queue/admit");

pub struct Admission<'a> {
    pub id: UrlId,
    pub url: &'a str,
    pub domain: String,
    pub lineage: &'a Lineage,
    pub conditions: Option<Box<Conditions<'a>>>,
}

/// What only the frontier can tell of a new URL. One that fails is dropped, and counted.
pub struct Conditions<'a> {
    /// The id of the link's group.
    pub group: &'a str,
    /// No URL with this duplicate key may have been admitted.
    pub duplicate_key: Option<UrlId>,
    /// The limit of this trap must not be used up.
    pub trap: Option<TrapMatch>,
}

pub struct Admitted {
    /// Those for which a scheduler should be woken.
    pub partitions: Vec<u16>,
    /// The URLs that failed a condition.
    pub refused: Vec<UrlId>,
}

#[derive(Serialize)]
struct AdmitInput<'a> {
    job: &'a JobId,
    high_water_mark: Option<u64>,
    urls: Vec<NewUrl<'a>>,
}

#[derive(Serialize)]
struct NewUrl<'a> {
    id: UrlId,
    domain: &'a str,
    rank: u32,
    entry: QueueEntry,
    #[serde(skip_serializing_if = "Option::is_none")]
    conditions: Option<NewUrlConditions>,
}

#[derive(Serialize)]
struct NewUrlConditions {
    duplicate_key: Option<UrlId>,
    trap_family: Option<UrlId>,
    trap_limit: Option<u32>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct AdmitOutput {
    /// Nothing was done, since the job is over the high-water mark.
    must_wait: bool,
    needs_scheduler: bool,
    refused: Vec<Refusal>,
}

#[derive(Deserialize)]
struct Refusal {
    /// Into the input's URLs.
    index: usize,
    /// Otherwise its trap's limit is used up.
    is_duplicate: bool,
}

impl<'a> NewUrl<'a> {
    fn new(job: &JobId, url: &'a Admission) -> Self {
        let conditions = url.conditions.as_deref().map(|conditions| {
            let trap = conditions.trap.as_ref();
            NewUrlConditions {
                duplicate_key: conditions.duplicate_key,
                trap_family: trap.map(|trap| UrlId::new(job, &format!("{} {}", trap.reason, trap.family))),
                trap_limit: trap.map(|trap| trap.allowed),
            }
        });
        Self {
            id: url.id,
            domain: &url.domain,
            rank: rank(url.lineage.priority),
            entry: QueueEntry::new(url.url, url.lineage, None),
            conditions,
        }
    }
}

impl Frontier {
    /// Queues the URLs that the job has not seen, and counts the links that rules have dropped.
    ///
    /// Waits while a partition holds more than `high_water_mark` of the job's URLs and some of them could spill.
    pub async fn admit(
        &self,
        job: &JobId,
        urls: &[Admission<'_>],
        drops: &[Drops<'_>],
        high_water_mark: u64,
    ) -> Result<Admitted> {
        let by_partition = group(urls.iter().map(|url| (self.partition_of_domain(&url.domain), url)));
        let mut batches = Vec::new();
        let mut calls = Vec::new();
        for (partition, urls) in &by_partition {
            for batch in urls.chunks(URLS_A_CALL) {
                let urls = batch.iter().map(|url| NewUrl::new(job, url)).collect();
                let input = AdmitInput { job, high_water_mark: Some(high_water_mark), urls };
                calls.push(self.admit_when_there_is_room(*partition, input));
                batches.push((*partition, batch));
            }
        }
        let (outputs, ()) = try_join(try_join_all(calls), self.count_drops(job, drops, BY_RULES)).await?;

        let mut partitions = Vec::new();
        let mut refused = Vec::new();
        for ((partition, batch), output) in batches.into_iter().zip(outputs) {
            if output.needs_scheduler {
                partitions.push(partition);
            }
            for refusal in output.refused {
                let url = batch.get(refusal.index).context("Redis has refused a URL that it was not given")?;
                refused.push((*url, refusal));
            }
        }
        self.count_drops(job, &drops_of(&refused), BY_CONDITIONS).await?;
        Ok(Admitted { partitions, refused: refused.iter().map(|(url, _)| url.id).collect() })
    }

    async fn admit_when_there_is_room(&self, partition: u16, mut input: AdmitInput<'_>) -> Result<AdmitOutput> {
        loop {
            let output = self.on_partition(&ADMIT, partition, &input).await?;
            if !output.must_wait {
                return Ok(output);
            }
            // A damaged job may never spill, and other jobs' links wait behind these.
            if self.has_recurring_error(input.job).await? {
                input.high_water_mark = None;
            }
            let _paused = self.activity.pause_watchdog();
            tokio::time::sleep(PAUSE_FOR_SPILL).await;
        }
    }
}

pub(crate) fn rank(priority: f64) -> u32 {
    ((1.0 - priority.clamp(0.0, 1.0)) * PRIORITY_STEPS).round() as u32
}

fn drops_of<'a>(refused: &[(&'a Admission<'a>, Refusal)]) -> Vec<Drops<'a>> {
    // A batch may hold a group twice.
    let mut counted = HashSet::new();
    let mut groups: BTreeMap<&str, Drops> = BTreeMap::new();
    for (url, refusal) in refused {
        let Some(conditions) = url.conditions.as_deref() else { continue };
        let reason = match &conditions.trap {
            Some(trap) if !refusal.is_duplicate => trap.reason,
            _ => DropReason::IgnoreParams,
        };
        if counted.insert((conditions.group, url.url, refusal.is_duplicate)) {
            let of_group = groups.entry(conditions.group).or_insert_with(|| Drops::new(conditions.group, url.lineage));
            of_group.add(reason, url.url);
        }
    }
    groups.into_values().collect()
}
