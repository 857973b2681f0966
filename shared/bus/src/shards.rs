//! How many shards the busy streams have, and which of them a message goes to.
//!
//! The number is what NATS has, which `nats.shards` can only raise. So a process with a lower setting, such as a command
//! or a replica that is yet to be restarted, still sees every message.

use std::convert::Infallible;
use std::time::Duration;

use anyhow::Result;
use futures_util::{StreamExt, future};
use seine_model::topology::{self, PAGES};
use tokio::time::timeout;
use xxhash_rust::xxh3::xxh3_64;

use crate::names::{self, Shard};
use crate::streams::is_not_found;
use crate::{Bus, boxed};

pub const MAX_SHARDS: u16 = 64;
/// A signal can be missed.
const COUNT_EVERY: Duration = Duration::from_secs(10);

/// The stream's shards, if there are `count` of those that are sharded.
pub(crate) fn shards_among(count: u16, stream: &'static str) -> impl Iterator<Item = Shard> {
    (0..if topology::is_sharded(stream) { count } else { 1 }).map(move |number| Shard { stream, number })
}

impl Bus {
    pub fn shard_count(&self) -> u16 {
        *self.shard_count.borrow()
    }

    pub(crate) async fn until_shards_exceed(&self, known: u16) {
        // This fails only without a sender, and we hold that.
        let _ = self.shard_count.subscribe().wait_for(|count| *count > known).await;
    }

    pub(crate) fn shards_of(&self, stream: &'static str) -> impl Iterator<Item = Shard> + use<> {
        shards_among(self.shard_count(), stream)
    }

    /// Each stream knows only its own ids, so a message that is sent again must go where it went before.
    pub(crate) fn shard_for(&self, stream: &'static str, id: Option<&str>) -> Shard {
        let count = self.shard_count();
        if count == 1 || !topology::is_sharded(stream) {
            return Shard::first(stream);
        }
        let hash = id.map_or_else(|| fastrand::u64(..), |id| xxh3_64(id.as_bytes()));
        Shard { stream, number: (hash % u64::from(count)) as u16 }
    }

    /// The greatest of the setting, of what this process has known, and of what NATS has.
    pub(crate) async fn count_shards(&self) -> Result<u16> {
        let mut count = self.shard_count().max(self.settings.shards);
        while count < MAX_SHARDS {
            match self.jetstream.get_stream(Shard { stream: PAGES.name, number: count }.in_nats()).await {
                Ok(_) => count += 1,
                Err(error) if is_not_found(&error) => break,
                Err(error) => return Err(error.into()),
            }
        }
        Ok(count)
    }

    /// Call this once all those shards exist.
    pub(crate) async fn use_shards(&self, count: u16) {
        if count > self.shard_count() {
            self.shard_count.send_modify(|known| *known = count.max(*known));
            self.signal(names::NEW_SHARDS, &count).await;
        }
    }

    /// Takes up the shards that another process adds. Each process that stays up must run this.
    #[boxed]
    pub async fn follow_shards(&self) -> Infallible {
        // A subscription outlasts any outage, and fails only once the client is closed.
        let Ok(mut signals) = self.client.subscribe(names::NEW_SHARDS).await else { return future::pending().await };
        loop {
            // After an error, the next round tries again.
            if self.count_shards().await.is_ok_and(|count| count > self.shard_count()) {
                let _ = self.restore_streams().await;
                // A scheduler then applies its settings to the new streams.
                self.streams_in_doubt.notify_one();
            }
            if let Ok(None) = timeout(COUNT_EVERY, signals.next()).await {
                return future::pending().await;
            }
        }
    }
}
