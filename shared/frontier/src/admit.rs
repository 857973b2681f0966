//! Letting URLs into the frontier.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use anyhow::Result;
use futures_util::future::{try_join, try_join_all};
use seine_model::group;
use seine_model::job::{DropReason, JobId};
use seine_model::url::Lineage;
use seine_rules::traps::TrapMatch;
use serde::{Serialize, Serializer};
use xxhash_rust::xxh3::{xxh3_64, xxh3_128_with_seed};

use crate::Frontier;
use crate::entry::Entry;
use crate::script::{Script, script};

/// Priorities are kept to six decimals, which leaves a score's other bits for the order of arrival.
const PRIORITY_STEPS: f64 = 1e6;
/// Keeps one script to a few milliseconds.
const URLS_A_CALL: usize = 500;

const CROWDED_PAUSE: Duration = Duration::from_millis(100);

static ADMIT: Script = script!("partition": "bloom", "admit");

/// What makes two URLs the same within one job.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct UrlId(u128);

impl UrlId {
    pub fn new(job: &JobId, url: &str) -> Self {
        Self(xxh3_128_with_seed(url.as_bytes(), xxh3_64(job.as_str().as_bytes())))
    }

    pub fn bits(self) -> u128 {
        self.0
    }

    /// Twenty characters of six bits each, which `bloom.lua` reads by their codes.
    fn text(self) -> String {
        (0..20).map(|n| char::from(b'0' + (self.0 >> (6 * n)) as u8 % 64)).collect()
    }
}

impl Serialize for UrlId {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.text())
    }
}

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
    /// Its ration must not be used up.
    pub trap: Option<TrapMatch>,
}

/// The links of one group that rules dropped, by reason.
pub struct Drops<'a> {
    pub group: &'a str,
    pub counts: BTreeMap<DropReason, u64>,
}

pub struct SeenUrl<'a> {
    pub url: &'a str,
    pub domain: &'a str,
}

pub struct Admitted {
    /// Those that got any new URL.
    pub partitions: Vec<u16>,
    /// The URLs that failed a condition.
    pub refused: Vec<UrlId>,
}

#[derive(Serialize)]
struct Input<'a> {
    job: &'a JobId,
    crowd: u64,
    urls: Vec<Candidate<'a>>,
    drops: Vec<(UrlId, Vec<(DropReason, u64)>)>,
}

#[derive(Serialize)]
struct Candidate<'a>(
    UrlId,
    &'a str,
    u32,
    Entry,
    #[serde(skip_serializing_if = "Option::is_none")] Option<(String, String, u32)>,
);

/// How many URLs were new, and those that failed a condition: their number from 1, and whether it was their key.
type Answer = (i64, Vec<(usize, bool)>);

impl<'a> Candidate<'a> {
    fn new(job: &JobId, url: &'a Admission) -> Self {
        let conditions = url.conditions.as_deref().map(|Conditions { duplicate_key: key, trap: suspicion, .. }| {
            let family = suspicion.as_ref().map(|it| UrlId::new(job, &format!("{} {}", it.reason, it.family)));
            let [key, family] = [*key, family].map(|id| id.map(UrlId::text).unwrap_or_default());
            (key, family, suspicion.as_ref().map_or(0, |it| it.allowed))
        });
        Self(url.id, &url.domain, rank(url), Entry::new(url.url, url.lineage, ""), conditions)
    }
}

impl Frontier {
    /// Queues the URLs that the job has not seen.
    ///
    /// Waits while a partition holds more than `crowd` of the job's URLs and some of them could spill.
    pub async fn admit(
        &self,
        job: &JobId,
        urls: &[Admission<'_>],
        drops: &[Drops<'_>],
        crowd: u64,
    ) -> Result<Admitted> {
        let by_partition = Vec::from_iter(group(urls.iter().map(|url| (self.partition_of_domain(&url.domain), url))));
        let calls = by_partition.iter().flat_map(|(at, urls)| urls.chunks(URLS_A_CALL).map(|urls| (*at, urls)));
        let admitting = calls.map(async |(partition, urls)| {
            let candidates = urls.iter().map(|url| Candidate::new(job, url)).collect();
            let input = Input { job, crowd, urls: candidates, drops: Vec::new() };
            self.admit_when_there_is_room(partition, &input).await.map(|admitted| (partition, urls, admitted))
        });
        let (results, ()) = try_join(try_join_all(admitting), self.count_drops(job, drops, "")).await?;

        let refused = results.iter().flat_map(|(_, urls, (_, refused))| {
            refused
                .iter()
                .filter_map(|&(number, is_duplicate)| Some((*urls.get(number.checked_sub(1)?)?, is_duplicate)))
        });
        self.count_drops(job, &drops_of(refused.clone()), "conditions ").await?;
        let partitions = results.iter().filter(|(.., (new, _))| *new > 0).map(|(partition, ..)| *partition);
        Ok(Admitted { partitions: partitions.collect(), refused: refused.map(|(url, _)| url.id).collect() })
    }

    async fn admit_when_there_is_room(&self, partition: u16, input: &Input<'_>) -> Result<Answer> {
        loop {
            if let admitted @ (0.., _) = self.on_partition::<Answer>(&ADMIT, partition, input).await? {
                return Ok(admitted);
            }
            let _excused = self.activity.pause_watchdog();
            tokio::time::sleep(CROWDED_PAUSE).await;
        }
    }

    /// Once for each group and `round`. The filter remembers which have been counted, so they keep to one partition.
    async fn count_drops(&self, job: &JobId, drops: &[Drops<'_>], round: &str) -> Result<()> {
        if !drops.is_empty() {
            let counts = |it: &Drops| (UrlId::new(job, &[round, it.group].concat()), Vec::from_iter(it.counts.clone()));
            let input = Input { job, crowd: 0, urls: Vec::new(), drops: drops.iter().map(counts).collect() };
            self.on_partition::<Answer>(&ADMIT, self.partition_of_domain(job.as_str()), &input).await?;
        }
        Ok(())
    }

    /// Makes the job take these URLs, each with its domain, for seen, without queueing or counting them.
    pub async fn remember(&self, job: &JobId, urls: &[SeenUrl<'_>]) -> Result<()> {
        let ids = urls
            .iter()
            .map(|SeenUrl { url, domain }| (self.partition_of_domain(domain), (UrlId::new(job, url), Vec::new())));
        for (partition, ids) in group(ids) {
            for ids in ids.chunks(URLS_A_CALL) {
                self.on_partition::<Answer>(
                    &ADMIT,
                    partition,
                    &Input { job, crowd: 0, urls: Vec::new(), drops: ids.to_vec() },
                )
                .await?;
            }
        }
        Ok(())
    }
}

fn drops_of<'a>(refused: impl Iterator<Item = (&'a Admission<'a>, bool)>) -> Vec<Drops<'a>> {
    // A set, since a batch may hold a group twice.
    let links = refused.filter_map(|(url, is_duplicate)| {
        let Conditions { group, trap: suspicion, .. } = url.conditions.as_deref()?;
        let trap = suspicion.as_ref().filter(|_| !is_duplicate);
        Some((*group, trap.map_or(DropReason::IgnoreParams, |trap| trap.reason), url.url))
    });
    let mut groups = BTreeMap::<_, BTreeMap<_, u64>>::new();
    for (group, reason, _) in BTreeSet::from_iter(links) {
        *groups.entry(group).or_default().entry(reason).or_default() += 1;
    }
    groups.into_iter().map(|(group, counts)| Drops { group, counts }).collect()
}

fn rank(url: &Admission) -> u32 {
    ((1.0 - url.lineage.priority.clamp(0.0, 1.0)) * PRIORITY_STEPS).round() as u32
}
