//! The records of the owners' tokens and of each job's share links, by id.

use anyhow::Result;
use seine_model::job::JobId;
use serde::{Deserialize, Serialize};

use crate::Frontier;
use crate::script::{Script, script};

static GRANTS: Script<GrantsInput<'static>, GrantsOutput> = script!("jobs/grants");

#[derive(Serialize)]
#[serde(tag = "action", rename_all = "lowercase")]
pub enum GrantAction<'a> {
    Put { id: &'a str, record: &'a str },
    Get { id: &'a str },
    Remove { id: &'a str },
    List,
}

#[derive(Serialize)]
struct GrantsInput<'a> {
    job: Option<&'a JobId>,
    #[serde(flatten)]
    action: GrantAction<'a>,
}

#[derive(Deserialize)]
struct GrantsOutput {
    records: Vec<String>,
}

impl Frontier {
    /// Acts on the share links of `job`, or else on the tokens. Gives the records that it has got, removed or listed.
    pub async fn grants(&self, job: Option<&JobId>, action: GrantAction<'_>) -> Result<Vec<String>> {
        Ok(self.on_jobs(&GRANTS, &GrantsInput { job, action }).await?.records)
    }
}
