//! Seine 0.1.0 kept a reservation for each lease in the jobs' slot. Those that are left at an upgrade are closed here.

use anyhow::Result;
use seine_model::job::JobId;
use seine_model::message::LeaseId;
use serde::{Deserialize, Serialize};

use crate::Frontier;
use crate::script::{Items, JobsInput, NoOutput, Results, Script, script};

static LIST: Script<JobsInput<'static>, ReservingLeases> = script!("budget/old_list");
static FIND_ENDED: Script<Items<&JobLease>, Results<LeaseEnd>> = script!("budget/old_find_ended");
static COMMIT: Script<Items<Usage<'static>>, NoOutput> = script!("budget/old_commit");

#[derive(Deserialize)]
struct ReservingLeases {
    leases: Vec<JobLease>,
}

#[derive(Serialize, Deserialize)]
struct JobLease {
    job: JobId,
    lease: LeaseId,
}

#[derive(Deserialize)]
struct LeaseEnd {
    has_ended: bool,
    used: usize,
}

#[derive(Serialize)]
struct Usage<'a> {
    job: &'a JobId,
    lease: &'a LeaseId,
    used: usize,
}

impl Frontier {
    pub(super) async fn close_old_reservations(&self, job: &JobId) -> Result<()> {
        let leases = self.on_jobs(&LIST, &JobsInput { jobs: &[job] }).await?.leases;
        let items: Vec<_> = leases.iter().map(|item| (self.partition_of_lease(&item.lease), item)).collect();
        let ends = self.scatter(&FIND_ENDED, items, |items| Items { items }).await?;
        let ended = leases.iter().zip(ends).filter(|(_, end)| end.has_ended);
        let items = ended.map(|(item, end)| Usage { job, lease: &item.lease, used: end.used }).collect();
        self.on_jobs(&COMMIT, &Items { items }).await?;
        Ok(())
    }
}
