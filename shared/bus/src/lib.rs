//! Seine's subjects and streams on NATS JetStream.
//!
//! A call that NATS fails or does not answer gives a transient error. A message that is too large or cannot be read
//! gives a permanent one.
//!
//! Internal to Seine: this crate's API may change in any release.

mod acks;
mod batching;
mod browser_tasks;
mod bundles;
mod checkpoints;
mod connect;
mod dead_letters;
mod delivery;
mod drain;
mod lag;
mod leaders;
mod names;
mod publish;
mod puller;
mod received;
mod replay_window;
mod replicas;
mod settings;
mod shard_puller;
mod shards;
mod signals;
mod spool;
mod streams;

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::Result;
use async_nats::jetstream;
use seine_model::failure::TransientError;
use seine_telemetry::{Activity, Dependency};
use tokio::sync::{Mutex, Notify, watch};

// An async function is compiled again in every crate that polls it, and with it all that it awaits. This attribute boxes
// its future, so that it is compiled once, here.
use async_recursion::async_recursion as boxed;

use crate::bundles::Outbox;
use crate::names::Shard;

pub use acks::{AckHandle, MessageKey};
pub use batching::Batching;
pub use checkpoints::{Checkpoint, StoredCheckpoint};
pub use dead_letters::{DeadLetter, DeadLetterSummary};
pub use delivery::Delivery;
pub use lag::{BackpressureLimits, Lag};
pub use publish::{MAX_MESSAGE_BYTES, OutgoingPage};
pub use puller::Puller;
pub use received::Received;
pub use replay_window::FullShard;
pub use replicas::Replica;
pub use settings::NatsSettings;
pub use shards::MAX_SHARDS;
pub use signals::{Flush, FlushRequest, OutageNotice};
pub use spool::{SpoolCleaner, SpoolWriter, reopen_spool};

#[derive(Clone)]
pub struct Bus {
    client: async_nats::Client,
    jetstream: jetstream::Context,
    settings: Arc<NatsSettings>,
    activity: Activity,
    shard_count: watch::Sender<u16>,
    /// One for each shard. While a shard is full, one publisher holds its gate and keeps trying, and the others wait.
    publish_gates: Arc<HashMap<Shard, Mutex<()>>>,
    outbox: Arc<Outbox>,
    /// Told of each lost connection and each failed call, after which a stream or a consumer may be missing.
    streams_in_doubt: Arc<Notify>,
}

impl Bus {
    pub fn settings(&self) -> &NatsSettings {
        &self.settings
    }

    /// Succeeds if JetStream answers.
    #[boxed]
    pub async fn check(&self) -> Result<()> {
        self.call(self.jetstream.query_account()).await?;
        Ok(())
    }

    /// Times a call to NATS, and marks its failure as transient.
    async fn call<T, E: Into<anyhow::Error>>(&self, call: impl Future<Output = Result<T, E>>) -> Result<T> {
        let result = self.activity.call(Dependency::Nats, call).await;
        result.map_err(TransientError::mark).inspect_err(|_| self.streams_in_doubt.notify_one())
    }

    /// A handle, which takes no call to make.
    async fn stream(&self, shard: Shard) -> Result<jetstream::stream::Stream<()>> {
        Ok(self.jetstream.get_stream_no_info(shard.in_nats()).await?)
    }
}
