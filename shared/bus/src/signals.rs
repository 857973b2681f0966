//! Hints between stages. They are not stored: whoever needs one also polls or repeats.

use std::time::Duration;

use anyhow::Result;
use async_nats::{Message, Subject};
use bytes::Bytes;
use futures_util::stream::BoxStream;
use futures_util::{StreamExt, future};
use seine_model::job::JobId;
use seine_model::message::wire;
use seine_model::topology::Stage;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::{Bus, MessageKey, boxed, names};

/// Asks every archiver to write out what it holds.
#[derive(Debug, Serialize, Deserialize)]
pub struct Flush {
    /// Segments that hold a page at or below this sequence.
    pub pages_through: u64,
    /// The rows of this job. If it is set, the segments of other jobs stay open.
    pub rows_of: Option<JobId>,
    /// The one whose sequence `pages_through` is. Without it, that holds in each.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shard: Option<u16>,
}

impl Flush {
    /// For all that the archivers hold of a job.
    pub fn all_of(job: &JobId) -> Self {
        Self { pages_through: u64::MAX, rows_of: Some(job.clone()), shard: None }
    }

    pub fn rows_of(job: &JobId) -> Self {
        Self { pages_through: 0, ..Self::all_of(job) }
    }

    /// For the segments of all jobs that hold a page at or below this sequence.
    pub fn pages_through(shard: u16, sequence: u64) -> Self {
        Self { pages_through: sequence, rows_of: None, shard: Some(shard) }
    }

    pub fn asks_for_page(&self, job: &JobId, page: MessageKey) -> bool {
        page.sequence <= self.pages_through
            && self.shard.is_none_or(|shard| shard == page.shard)
            && self.rows_of.as_ref().is_none_or(|wanted| wanted == job)
    }
}

/// A flush as an archiver gets it.
pub struct FlushRequest {
    pub flush: Flush,
    /// Where its sender waits for [`Bus::confirm_flush`], if it does.
    pub(crate) reply: Option<Subject>,
}

/// Says that a stage is waiting for a dependency that fails.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct OutageNotice {
    pub stage: Stage,
    pub cause: String,
}

impl OutageNotice {
    /// It is repeated for as long as it lasts.
    pub const EVERY: Duration = Duration::from_millis(500);
}

impl Bus {
    /// Tells one scheduler that these partitions may have a domain due.
    pub async fn wake(&self, partitions: &[u16]) {
        if !partitions.is_empty() {
            self.signal(names::WAKE, &partitions).await;
        }
    }

    pub async fn wake_all(&self, partitions: u16) {
        self.wake(&(0..partitions).collect::<Vec<_>>()).await;
    }

    #[boxed]
    pub async fn wakes(&self) -> Result<BoxStream<'static, Vec<u16>>> {
        Ok(decoded(self.call(self.client.queue_subscribe(names::WAKE, "scheduler".into())).await?))
    }

    pub async fn flush(&self, flush: &Flush) {
        self.signal(names::FLUSH, flush).await;
    }

    #[boxed]
    pub async fn flushes(&self) -> Result<BoxStream<'static, FlushRequest>> {
        let messages = self.call(self.client.subscribe(names::FLUSH)).await?;
        let decode = |message: Message| {
            let flush = wire::decode(&message.payload).ok()?;
            Some(FlushRequest { flush, reply: message.reply })
        };
        Ok(messages.filter_map(move |message| future::ready(decode(message))).boxed())
    }

    /// Says that someone waits for the job's rows. Archivers store what they hold of it, and fetchers keep its visits
    /// short for a few seconds.
    pub async fn announce_follower(&self, job: &JobId) {
        self.signal(names::FOLLOW, job).await;
        self.flush(&Flush::all_of(job)).await;
    }

    #[boxed]
    pub async fn followed_jobs(&self) -> Result<BoxStream<'static, JobId>> {
        Ok(decoded(self.call(self.client.subscribe(names::FOLLOW)).await?))
    }

    pub async fn announce_outage(&self, notice: &OutageNotice) {
        self.signal(names::OUTAGE, notice).await;
    }

    #[boxed]
    pub async fn outage_notices(&self) -> Result<BoxStream<'static, OutageNotice>> {
        Ok(decoded(self.call(self.client.subscribe(names::OUTAGE)).await?))
    }

    pub(crate) async fn signal(&self, subject: impl Into<Subject>, message: &impl Serialize) {
        if let Ok(payload) = wire::encode(message) {
            self.send_unconfirmed(subject.into(), payload).await;
        }
    }

    /// It fails only once the client is closed, and whatever is sent this way may be lost anyway.
    #[boxed]
    pub(crate) async fn send_unconfirmed(&self, subject: Subject, payload: Bytes) {
        self.client.publish(subject, payload).await.ok();
    }
}

pub(crate) fn decoded<M: DeserializeOwned + Send + 'static>(
    subscriber: async_nats::Subscriber,
) -> BoxStream<'static, M> {
    subscriber.filter_map(|message| future::ready(wire::decode(&message.payload).ok())).boxed()
}
