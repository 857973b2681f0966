//! What Redis knows of a URL that has no row yet, for `why`.

use anyhow::Result;
use futures_util::future::BoxFuture;
use seine_frontier::QueueState;
use seine_model::job::JobId;
use seine_model::url::{self, Url};
use seine_reports::why::{LiveQueues, LiveUrl, Queue, State};

use crate::Control;

impl LiveQueues for Control {
    fn find<'a>(&'a self, job: &'a JobId, url: &'a Url) -> BoxFuture<'a, Result<Option<LiveUrl>>> {
        Box::pin(self.find_in_frontier(job, url))
    }
}

impl Control {
    async fn find_in_frontier(&self, job: &JobId, url: &Url) -> Result<Option<LiveUrl>> {
        if !self.frontier.job(job).await?.is_some_and(|stored| stored.active && !stored.job.state.has_ended()) {
            return Ok(None);
        }
        let found = self.frontier.url_status(job, url).await?;
        let state = match found.state {
            QueueState::Unknown => return Ok(None),
            QueueState::Over => State::Settled,
            QueueState::Spilled => State::Spilled,
            QueueState::Queued => State::Queued,
            QueueState::AwaitingRobots => State::AwaitingRobots,
            QueueState::AwaitingRetry => State::AwaitingRetry,
            QueueState::InFlight => State::InFlight,
        };
        let mut live = LiveUrl { state, lineage: None, queue: None, domain_block: None };
        let Some(target) = found.target() else { return Ok(Some(live)) };
        let domain = url::domain(url);
        if let Some(status) = self.frontier.domain_statuses(&[domain]).await?.pop() {
            live.domain_block = status.block;
            live.queue = Some(Queue {
                place: found.place,
                length: found.queued,
                attempts: target.attempts,
                retry_in_ms: found.retry_in_ms,
                domain: domain.to_owned(),
                domain_due_in_ms: status.due_in_ms,
            });
        }
        live.lineage = Some(target.lineage);
        Ok(Some(live))
    }
}
