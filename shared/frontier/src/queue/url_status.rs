//! Where one URL is in the frontier of a job that has not ended.

use anyhow::Result;
use seine_model::job::JobId;
use seine_model::message::Target;
use seine_model::url::{self, Url};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::queue::entry::QueueEntry;
use crate::script::{Script, script};
use crate::{Frontier, UrlId, boxed};

static URL_STATUS: Script<UrlStatusInput<'static>, UrlStatus> = script!("queue/url_status");

#[derive(Serialize)]
struct UrlStatusInput<'a> {
    job: &'a JobId,
    id: UrlId,
    domain: &'a str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum QueueState {
    /// It was never admitted.
    Unknown,
    Queued,
    AwaitingRobots,
    AwaitingRetry,
    InFlight,
    /// It is in the part of its queue that has spilled, unless it has just got its verdict.
    Spilled,
    /// It has its verdict, or was left unvisited.
    Over,
}

#[derive(Deserialize)]
pub struct UrlStatus {
    pub state: QueueState,
    entry: Option<QueueEntry>,
    /// In the queue of its job and domain, from 1.
    pub place: Option<u64>,
    /// The length of that queue.
    pub queued: u64,
    pub retry_in_ms: Option<u64>,
}

impl UrlStatus {
    /// Its lineage and attempts, unless it is unknown or over.
    pub fn target(&self) -> Option<Target> {
        self.entry.clone().map(|entry| entry.into_target(0))
    }
}

impl Frontier {
    #[boxed]
    pub async fn url_status(&self, job: &JobId, url: &Url) -> Result<UrlStatus> {
        let domain = url::domain(url);
        let input = UrlStatusInput { job, id: UrlId::new(job, url.as_str()), domain };
        self.on_partition(&URL_STATUS, self.partition_of_domain(domain), &input).await
    }
}
