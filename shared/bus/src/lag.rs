//! How far each stage is behind, and whether that should hold the crawl back.

use anyhow::Result;
use async_nats::jetstream::consumer;
use futures_util::future::try_join_all;
use seine_model::topology::{self, Backpressure, Consumer, Stage};
use serde::Serialize;

use crate::names::Shard;
use crate::streams::consumers_of;
use crate::{Bus, boxed};

#[derive(Clone, Debug, Serialize)]
pub struct Lag {
    pub stage: Stage,
    pub subject: &'static str,
    /// Messages not yet delivered.
    pub waiting: u64,
    /// Messages delivered and not yet acknowledged.
    pub working: u64,
    /// Deliveries so far, which stand still when no replica runs.
    #[serde(skip)]
    pub delivered: u64,
}

/// The scheduler's settings of the same names.
#[derive(Clone, Copy)]
pub struct BackpressureLimits {
    pub max_offered: u64,
    pub max_lag: u64,
}

impl Lag {
    pub fn consumer(&self) -> Consumer {
        Consumer { stream: self.subject, stage: self.stage }
    }

    /// Whether it stops the scheduler from offering visits.
    pub fn exceeds(&self, limits: BackpressureLimits) -> bool {
        match self.consumer().backpressure() {
            Backpressure::Never => false,
            Backpressure::MaxOffered => self.waiting > limits.max_offered,
            Backpressure::MaxLag => self.waiting > limits.max_lag,
        }
    }
}

impl Bus {
    /// In the order of [`topology::consumers`].
    #[boxed]
    pub async fn lags(&self) -> Result<Vec<Lag>> {
        try_join_all(topology::consumers().into_iter().map(|consumer| self.lag(consumer))).await
    }

    /// Those of one stream's consumers.
    #[boxed]
    pub async fn lags_of(&self, stream: &str) -> Result<Vec<Lag>> {
        try_join_all(consumers_of(stream).into_iter().map(|consumer| self.lag(consumer))).await
    }

    /// Over all shards.
    #[boxed]
    pub async fn lag(&self, consumer: Consumer) -> Result<Lag> {
        let mut lag = Lag { stage: consumer.stage, subject: consumer.stream, waiting: 0, working: 0, delivered: 0 };
        let shards = self.shards_of(consumer.stream);
        for info in try_join_all(shards.map(|shard| self.consumer_info(shard, consumer.stage))).await? {
            lag.waiting += info.num_pending;
            lag.working += info.num_ack_pending as u64;
            lag.delivered += info.delivered.consumer_sequence;
        }
        Ok(lag)
    }

    pub(crate) async fn consumer_info(&self, shard: Shard, stage: Stage) -> Result<consumer::Info> {
        self.call(self.stream(shard).await?.consumer_info(stage.name())).await
    }
}
