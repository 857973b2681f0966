//! Finding jobs by their identity, and forgetting them.

use anyhow::Result;
use seine_model::job::JobId;
use serde::{Deserialize, Serialize};

use crate::script::{JobInput, NoOutput, Script, script};
use crate::{Frontier, Identity, boxed};

static IDENTIFY: Script<IdentifyInput<'static>, IdentifyOutput> = script!("jobs/identify");
static FORGET_RECORD: Script<ForgetRecordInput<'static>, NoOutput> = script!("jobs/forget_record");
static FORGET_COUNTERS: Script<JobInput<'static>, NoOutput> = script!("jobs/forget_counters");

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Forget {
    /// Its identity stays, so that the same `seine crawl` still finds the job, in the archive.
    State,
    Everything,
}

#[derive(Serialize)]
struct IdentifyInput<'a> {
    identity: &'a Identity,
}

#[derive(Deserialize)]
struct IdentifyOutput {
    #[serde(default)]
    job: Option<JobId>,
}

#[derive(Serialize)]
struct ForgetRecordInput<'a> {
    job: &'a JobId,
    everything: bool,
}

impl Frontier {
    /// The newest job with this identity. It may be known only to the archive by now.
    #[boxed]
    pub async fn identify(&self, identity: &Identity) -> Result<Option<JobId>> {
        Ok(self.on_jobs(&IDENTIFY, &IdentifyInput { identity }).await?.job)
    }

    /// Frees what `retire` has left of a job.
    #[boxed]
    pub async fn forget(&self, job: &JobId, what: Forget) -> Result<()> {
        self.on_jobs(&FORGET_RECORD, &ForgetRecordInput { job, everything: what == Forget::Everything }).await?;
        self.on_every_partition(&FORGET_COUNTERS, &JobInput { job }).await?;
        Ok(())
    }
}
