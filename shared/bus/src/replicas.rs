//! Finding out which replicas run, by a ping that each one answers.

use std::convert::Infallible;
use std::time::Duration;

use anyhow::Result;
use futures_util::stream::BoxStream;
use futures_util::{StreamExt, future};
use seine_model::topology::Stage;
use serde::{Deserialize, Serialize};
use tokio::time::{Instant, timeout_at};

use crate::signals::decoded;
use crate::{Bus, boxed, names};

#[derive(PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Replica {
    pub stage: Stage,
    pub name: String,
}

impl Bus {
    /// The answers come on [`Self::replicas`].
    pub async fn ping_replicas(&self) {
        self.signal(names::PING, &()).await;
    }

    #[boxed]
    pub async fn replicas(&self) -> Result<BoxStream<'static, Replica>> {
        Ok(decoded(self.call(self.client.subscribe(names::PONG)).await?))
    }

    /// Those of `stages` of which no replica answers a ping in time. It returns as soon as all have answered.
    #[boxed]
    pub async fn silent_stages(&self, mut stages: Vec<Stage>, patience: Duration) -> Result<Vec<Stage>> {
        let mut answers = self.replicas().await?;
        self.ping_replicas().await;
        let deadline = Instant::now() + patience;
        while !stages.is_empty()
            && let Ok(Some(replica)) = timeout_at(deadline, answers.next()).await
        {
            stages.retain(|stage| *stage != replica.stage);
        }
        Ok(stages)
    }

    #[boxed]
    pub async fn answer_pings(&self, stage: Stage) -> Infallible {
        // An inbox's name is unique, and this one is used for nothing else.
        let replica = Replica { stage, name: self.client.new_inbox() };
        // A subscription outlasts any outage, and fails only once the client is closed.
        if let Ok(pings) = self.client.subscribe(names::PING).await {
            pings.for_each(|_| self.signal(names::PONG, &replica)).await;
        }
        future::pending().await
    }
}
