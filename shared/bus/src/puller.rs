//! Receiving from all shards of a stream, as if they were one.

use std::convert::Infallible;

use anyhow::Result;
use futures_util::FutureExt;
use futures_util::future::{join_all, select_all};
use seine_model::failure::TransientError;
use seine_model::topology::Consumer;

use crate::shard_puller::ShardPuller;
use crate::{Batching, Bus, Delivery, boxed};

pub struct Puller {
    bus: Bus,
    consumer: Consumer,
    batching: Batching,
    /// They take turns at being the first, so that a busy shard cannot starve another.
    shards: Vec<ShardPuller>,
}

impl Bus {
    #[boxed]
    pub async fn puller(&self, consumer: Consumer, batching: Batching) -> Result<Puller> {
        let mut puller = Puller { bus: self.clone(), consumer, batching, shards: Vec::new() };
        puller.add_new_shards().await?;
        Ok(puller)
    }
}

impl Puller {
    /// Waits for a message, and returns all that the open pulls have brought. Safe to cancel. Every error is transient.
    #[boxed]
    pub async fn next_batch(&mut self) -> Result<Vec<Delivery>> {
        loop {
            let bus = self.bus.clone();
            let known_shards = bus.shard_count();
            self.add_new_shards().await?;
            tokio::select! {
                biased;
                batch = self.gather() => return batch.map_err(TransientError::mark),
                () = bus.until_shards_exceed(known_shards) => {}
            }
        }
    }

    async fn gather(&mut self) -> Result<Vec<Delivery>> {
        if let [only] = &mut self.shards[..] {
            return only.next_batch().await;
        }
        self.shards.rotate_left(1);
        // A shard that was interrupted while it waited for the rest of its pull would else be interrupted again.
        let mut batch = match self.shards.iter_mut().find(|shard| shard.has_messages()) {
            Some(shard) => shard.next_batch().await?,
            None => select_all(self.shards.iter_mut().map(|shard| Box::pin(shard.next_batch()))).await.0?,
        };
        for shard in &mut self.shards {
            // An error comes again at that shard's next turn.
            if batch.len() < self.batching.most
                && let Some(Ok(more)) = shard.next_batch().now_or_never()
            {
                batch.extend(more);
            }
        }
        Ok(batch)
    }

    async fn add_new_shards(&mut self) -> Result<()> {
        let all: Vec<_> = self.bus.shards_of(self.consumer.stream).collect();
        let share = self.batching.share_among(all.len());
        for &shard in &all[self.shards.len()..] {
            self.shards.push(self.bus.shard_puller(shard, self.consumer, share).await?);
        }
        for shard in &mut self.shards {
            shard.batching = share;
        }
        Ok(())
    }

    /// Keeps the messages that were pulled ahead from being delivered to another replica, for as long as it is
    /// polled. Safe to cancel.
    #[boxed]
    pub async fn keep_alive(&mut self) -> Infallible {
        select_all(self.shards.iter_mut().map(|shard| Box::pin(shard.keep_alive()))).await.0
    }

    /// Stops pulling, and returns what was already on its way.
    #[boxed]
    pub async fn close(self) -> Vec<Delivery> {
        join_all(self.shards.into_iter().map(ShardPuller::close)).await.into_iter().flatten().collect()
    }
}
