//! Reserving pages for the leases of jobs that have a limit.

use std::collections::BTreeMap;

use anyhow::Result;
use seine_model::job::JobId;
use seine_model::message::LeaseId;
use serde::{Deserialize, Serialize};

use super::{Grant, Totals};
use crate::script::{Items, Results, Script, script};
use crate::{Frontier, boxed};

static RESERVE: Script<Items<LeaseRequest<'static>>, Results<Reserved>> = script!("budget/reserve_pages");
static GRANT_BLOCKS: Script<GrantInput<'static>, Results<Grant>> = script!("budget/grant_blocks");

pub struct Reservation<'a> {
    pub job: &'a JobId,
    pub lease: &'a LeaseId,
    pub wanted: usize,
    /// As `JobOptions::account` gives it.
    pub owner: &'a str,
    pub quota: Option<u64>,
}

#[derive(Serialize)]
struct LeaseRequest<'a> {
    job: &'a JobId,
    lease: &'a LeaseId,
    wanted: usize,
    grant: Option<Grant>,
}

#[derive(Deserialize)]
struct Reserved {
    pages: usize,
    /// The partition needs another block.
    short: Option<Totals>,
}

#[derive(Serialize)]
struct GrantInput<'a> {
    partitions: u16,
    requests: Vec<&'a BlockRequest<'a>>,
}

#[derive(Serialize)]
struct BlockRequest<'a> {
    job: &'a JobId,
    partition: u16,
    totals: Totals,
    wanted: usize,
    owner: &'a str,
    quota: Option<u64>,
    /// The places of the reservations that wait for it.
    #[serde(skip)]
    waiting: Vec<usize>,
}

impl Frontier {
    /// Says how many pages each lease may request. A lease that has got any gets the same answer again.
    #[boxed]
    pub async fn reserve(&self, reservations: &[Reservation<'_>]) -> Result<Vec<usize>> {
        let mut reserved = self.reserve_in_partitions(reservations.iter().map(|it| (it, None)).collect()).await?;
        let blocks = self.blocks_wanted(reservations, &reserved);
        if !blocks.is_empty() {
            let input = GrantInput { partitions: self.partitions, requests: blocks.iter().collect() };
            let grants = self.on_jobs(&GRANT_BLOCKS, &input).await?.results;
            let mut again = Vec::new();
            for (block, grant) in blocks.iter().zip(grants) {
                again.extend(block.waiting.iter().map(|&place| (&reservations[place], Some(grant))));
            }
            let places = blocks.iter().flat_map(|block| &block.waiting);
            for (&place, answer) in places.zip(self.reserve_in_partitions(again).await?) {
                reserved[place] = answer;
            }
        }
        Ok(reserved.into_iter().map(|answer| answer.pages).collect())
    }

    async fn reserve_in_partitions(&self, requests: Vec<(&Reservation<'_>, Option<Grant>)>) -> Result<Vec<Reserved>> {
        let mut items = Vec::with_capacity(requests.len());
        for (&Reservation { job, lease, wanted, .. }, grant) in requests {
            items.push((self.partition_of_lease(lease), LeaseRequest { job, lease, wanted, grant }));
        }
        self.scatter(&RESERVE, items, |items| Items { items }).await
    }

    /// One for each job and partition that is short of pages.
    fn blocks_wanted<'a>(&self, reservations: &'a [Reservation<'a>], answers: &[Reserved]) -> Vec<BlockRequest<'a>> {
        let mut blocks = BTreeMap::new();
        for (place, (reservation, answer)) in reservations.iter().zip(answers).enumerate() {
            let Some(totals) = answer.short else { continue };
            let &Reservation { job, lease, wanted, owner, quota } = reservation;
            let partition = self.partition_of_lease(lease);
            let empty = BlockRequest { job, partition, totals, wanted: 0, owner, quota, waiting: Vec::new() };
            let block = blocks.entry((job, partition)).or_insert(empty);
            block.wanted += wanted;
            block.waiting.push(place);
        }
        blocks.into_values().collect()
    }
}
