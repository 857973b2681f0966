//! Seine's subjects and streams on NATS JetStream.
//!
//! Internal to Seine: this crate's API may change in any release.

mod batching;
mod census;
mod connect;
mod dead;
mod drain;
mod inbox;
pub mod lanes;
mod observe;
mod publish;
mod signals;
mod topology;
mod window;

use std::collections::HashMap;
use std::sync::Arc;

use async_nats::jetstream;
use seine_telemetry::{Activity, Dependency};
use tokio::sync::Mutex;

pub use batching::Batching;
pub use census::{Obituary, Replica};
pub use connect::NatsSettings;
pub use dead::DeadLetter;
pub use inbox::{Delivery, Inbox, Receipt};
pub use observe::{Lag, PagesUsage};
pub use publish::MAX_MESSAGE_BYTES;
pub use signals::{Flush, Trouble};

#[derive(Clone)]
pub struct Bus {
    client: async_nats::Client,
    jetstream: jetstream::Context,
    settings: Arc<NatsSettings>,
    activity: Activity,
    /// By lane. Held by the one publisher that probes a full stream, while the others wait behind it.
    turnstiles: Arc<HashMap<&'static str, Mutex<()>>>,
}

impl Bus {
    pub fn settings(&self) -> &NatsSettings {
        &self.settings
    }

    pub async fn ping(&self) -> anyhow::Result<()> {
        self.call(self.jetstream.query_account()).await.map(drop)
    }

    async fn call<T, E: Into<anyhow::Error>>(&self, call: impl Future<Output = Result<T, E>>) -> anyhow::Result<T> {
        self.activity.call(Dependency::Nats, call).await.map_err(Into::into)
    }
}
