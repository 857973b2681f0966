//! The replay window: the newest pages stay in their stream after every consumer has acknowledged them.

use std::time::Duration;

use anyhow::Result;
use async_nats::jetstream::consumer::{self, AckPolicy, PullConsumer, pull};
use futures_util::future::try_join_all;
use futures_util::{StreamExt, TryStreamExt};
use seine_model::job::JobId;
use seine_model::message::{Page, wire};
use seine_model::topology::PAGES;

use crate::names::Shard;
use crate::streams::consumers_of;
use crate::{Batching, Bus, boxed};

const READ_AT_ONCE: usize = 256;
/// A reader keeps the stream from being trimmed, like any consumer. So it must not outlast a process that died.
const READER_EXPIRES_AFTER: Duration = Duration::from_secs(30);

/// A shard of the stream of pages that is too full for new visits.
pub struct FullShard {
    pub number: u16,
    pub last_sequence: u64,
}

/// Reads the pages of one job that are still in one shard's window.
pub struct WindowReader(PullConsumer);

fn is_nearly_full(bytes: u64, max_bytes: i64) -> bool {
    bytes > max_bytes as u64 / 4 * 3
}

impl Bus {
    /// Purges pages that every consumer has acknowledged, a user's own included, down to the replay window.
    #[boxed]
    pub async fn trim_pages(&self) -> Result<Vec<FullShard>> {
        let trimmed = try_join_all(self.shards_of(PAGES.name).map(|shard| self.trim_shard(shard))).await?;
        Ok(trimmed.into_iter().flatten().collect())
    }

    async fn trim_shard(&self, shard: Shard) -> Result<Option<FullShard>> {
        let stream = self.stream(shard).await?;
        let info = self.call(stream.get_info()).await?;
        // A replay cannot use references to the spool, and they would keep its files from being freed.
        let window = if self.settings.spool.is_some() { 0 } else { self.settings.replay_window.as_u64() };
        let mut bytes = info.state.bytes;
        if bytes > window {
            let mean_bytes = (bytes / info.state.messages.max(1)).max(1);
            let mut through = info.state.last_sequence.saturating_sub(window / mean_bytes);
            let consumers = self.all_consumers_of(shard).await?;
            for consumer in &consumers {
                through = through.min(consumer.ack_floor.stream_sequence);
            }
            // A stage's consumer that is missing will be made again, and then needs its pages.
            for needed in consumers_of(PAGES.name) {
                if !consumers.iter().any(|consumer| consumer.name == needed.stage.name()) {
                    through = 0;
                }
            }
            if through >= info.state.first_sequence {
                let purged = self.call(stream.purge().sequence(through + 1).into_future()).await?.purged;
                bytes = bytes.saturating_sub(purged * mean_bytes);
            }
        }
        let full = FullShard { number: shard.number, last_sequence: info.state.last_sequence };
        Ok(is_nearly_full(bytes, info.config.max_bytes).then_some(full))
    }

    /// If a shard of pages is too full for new visits, the consumer that is furthest behind on it.
    #[boxed]
    pub async fn holder_of_pages(&self) -> Result<Option<String>> {
        for shard in self.shards_of(PAGES.name) {
            let info = self.call(self.stream(shard).await?.get_info()).await?;
            if is_nearly_full(info.state.bytes, info.config.max_bytes) {
                let consumers = self.all_consumers_of(shard).await?;
                let slowest = consumers.into_iter().min_by_key(|consumer| consumer.ack_floor.stream_sequence);
                return Ok(slowest.map(|consumer| consumer.name));
            }
        }
        Ok(None)
    }

    /// Each shard of pages has a window of its own.
    #[boxed]
    pub async fn open_window(&self, number: u16, job: &JobId) -> Result<WindowReader> {
        let shard = Shard { stream: PAGES.name, number };
        let config = pull::Config {
            filter_subject: shard.subject(job.as_str()),
            ack_policy: AckPolicy::None,
            inactive_threshold: READER_EXPIRES_AFTER,
            memory_storage: true,
            num_replicas: 1,
            ..Default::default()
        };
        Ok(WindowReader(self.call(self.stream(shard).await?.create_consumer(config)).await?))
    }

    /// A reader that cannot be deleted expires by itself.
    #[boxed]
    pub async fn close_window(&self, reader: WindowReader) {
        let info = reader.0.cached_info();
        self.jetstream.delete_consumer_from_stream(&info.name, &info.stream_name).await.ok();
    }

    pub(crate) async fn pages_have_other_consumers(&self) -> Result<bool> {
        let own = consumers_of(PAGES.name);
        for shard in self.shards_of(PAGES.name) {
            for consumer in self.all_consumers_of(shard).await? {
                let is_window_reader = consumer.config.durable_name.is_none()
                    && consumer.config.inactive_threshold == READER_EXPIRES_AFTER;
                if !is_window_reader && own.iter().all(|own| own.stage.name() != consumer.name) {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    async fn all_consumers_of(&self, shard: Shard) -> Result<Vec<consumer::Info>> {
        self.call(self.stream(shard).await?.consumers().try_collect()).await
    }
}

impl WindowReader {
    /// `None` at the end, and after any error. The archive has whatever this does not give, such as a spooled page.
    #[boxed]
    pub async fn next_batch(&self) -> Option<Vec<Page>> {
        let request = self.0.fetch().max_messages(READ_AT_ONCE).max_bytes(Batching::MAX_BYTES);
        let mut batch = request.messages().await.ok()?;
        let mut payloads = Vec::new();
        // A batch that reaches its size in bytes ends with an error.
        while let Some(Ok(message)) = batch.next().await {
            payloads.push(message.message.payload);
        }
        if payloads.is_empty() {
            return None;
        }
        Some(payloads.iter().filter_map(|payload| wire::decode(payload).ok()).collect())
    }
}
