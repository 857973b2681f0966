//! Counting in the jobs' slot what the partitions have used, and taking back the pages that they have left.

use std::collections::BTreeMap;

use anyhow::Result;
use seine_model::job::{Job, JobId};
use serde::{Deserialize, Serialize};

use super::{Grant, Totals};
use crate::script::{Items, NoOutput, Results, Script, script};
use crate::{Frontier, boxed};

static READ_GRANTS: Script<ReadInput<'static>, ReadOutput> = script!("budget/read_grants");
static GIVE_BACK: Script<Items<GiveBack<'static>>, Results<GivenBack>> = script!("budget/give_back");
static COUNT_PAGES: Script<CountInput<'static>, NoOutput> = script!("budget/count_pages");

#[derive(Serialize)]
struct ReadInput<'a> {
    jobs: Vec<&'a JobId>,
    partitions: u16,
}

#[derive(Deserialize)]
struct ReadOutput {
    jobs: Vec<JobGrants>,
}

#[derive(Deserialize)]
struct JobGrants {
    job: JobId,
    epoch: u64,
    /// One for each partition.
    granted: Vec<u64>,
    /// The version at which the running job got its first limit, until all earlier leases have ended. Otherwise 0.
    uncounted_before: u64,
    has_old_reservations: bool,
}

#[derive(Serialize)]
struct GiveBack<'a> {
    job: &'a JobId,
    grant: Grant,
    uncounted_before: u64,
}

#[derive(Deserialize)]
struct GivenBack {
    totals: Option<Totals>,
    is_counted: bool,
}

#[derive(Serialize)]
struct CountInput<'a> {
    jobs: Vec<JobShares<'a>>,
}

#[derive(Serialize)]
struct JobShares<'a> {
    job: &'a JobId,
    owner: String,
    shares: Vec<Share>,
    counted_before: Option<u64>,
}

#[derive(Serialize)]
struct Share {
    partition: u16,
    totals: Totals,
}

impl Frontier {
    /// Any number of sweeps may run at once, and one that breaks off is made up for by the next.
    #[boxed]
    pub async fn sweep_budgets(&self, jobs: &[&Job]) -> Result<()> {
        if jobs.is_empty() {
            return Ok(());
        }
        let jobs: BTreeMap<&JobId, &Job> = jobs.iter().map(|job| (&job.id, *job)).collect();
        let input = ReadInput { jobs: jobs.keys().copied().collect(), partitions: self.partitions };
        let all_grants = self.on_jobs(&READ_GRANTS, &input).await?.jobs;

        let mut items = Vec::new();
        for &JobGrants { ref job, epoch, ref granted, uncounted_before, has_old_reservations } in &all_grants {
            if has_old_reservations {
                self.close_old_reservations(job).await?;
            }
            for (partition, &granted) in (0..).zip(granted) {
                items.push((partition, GiveBack { job, grant: Grant { epoch, granted }, uncounted_before }));
            }
        }
        let given_back = self.scatter(&GIVE_BACK, items, |items| Items { items }).await?;

        let mut counts = Vec::new();
        for (grants, by_partition) in all_grants.iter().zip(given_back.chunks(self.partitions.into())) {
            if let Some(job) = jobs.get(&grants.job) {
                counts.push(shares_of(job, grants, by_partition));
            }
        }
        self.on_jobs(&COUNT_PAGES, &CountInput { jobs: counts }).await?;
        Ok(())
    }
}

fn shares_of<'a>(job: &'a Job, grants: &JobGrants, by_partition: &[GivenBack]) -> JobShares<'a> {
    let shares = (0..).zip(by_partition).filter_map(|(partition, it)| Some(Share { partition, totals: it.totals? }));
    JobShares {
        job: &job.id,
        owner: job.options.account(),
        // A small job is in few partitions.
        shares: shares.filter(|share| share.totals.used + share.totals.closed > 0).collect(),
        counted_before: by_partition.iter().all(|it| it.is_counted).then_some(grants.uncounted_before),
    }
}
