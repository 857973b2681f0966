//! Reading the pages of a job that are still in the replay window.

use std::time::Duration;

use anyhow::Result;
use async_nats::jetstream::consumer::{AckPolicy, PullConsumer, pull};
use futures_util::TryStreamExt;
use seine_model::job::JobId;
use seine_model::page::Page;
use seine_model::wire;

use crate::Batching;
use crate::Bus;
use crate::lanes::{self, PAGES};

const BATCH: usize = 256;
/// Like any consumer it keeps the stream from being trimmed, so it must not outlast a reader that died.
const ABANDONED_AFTER: Duration = Duration::from_secs(30);

pub struct Window(PullConsumer);

impl Bus {
    pub async fn window(&self, job: &JobId) -> Result<Window> {
        let config = pull::Config {
            filter_subject: lanes::subject(PAGES.name, job.as_str()),
            ack_policy: AckPolicy::None,
            inactive_threshold: ABANDONED_AFTER,
            memory_storage: true,
            num_replicas: 1,
            ..Default::default()
        };
        Ok(Window(self.stream(PAGES.name).await?.create_consumer(config).await?))
    }

    pub async fn close_window(&self, Window(consumer): Window) {
        self.jetstream.delete_consumer_from_stream(&consumer.cached_info().name, lanes::stream(PAGES.name)).await.ok();
    }
}

impl Window {
    /// `None` at the end, and on any trouble: the archive has whatever this does not give.
    pub async fn next_batch(&self) -> Option<Vec<Page>> {
        let batch = self.0.fetch().max_messages(BATCH).max_bytes(Batching::MAX_BYTES).messages().await.ok()?;
        let mut messages = Vec::new();
        // A batch that reaches its size in bytes ends with an error.
        batch
            .try_for_each(|message| {
                messages.push(message);
                std::future::ready(Ok(()))
            })
            .await
            .ok();
        let pages = messages.iter().filter_map(|message| wire::decode(&message.payload).ok());
        (!messages.is_empty()).then(|| pages.collect())
    }
}
