//! Whether Redis takes writes, has memory left, and is set up to lose nothing.

use std::collections::HashMap;

use anyhow::Result;
use redis::{InfoDict, Value};
use serde::Deserialize;

use crate::script::{NoInput, Script, script};
use crate::{Frontier, boxed};

static PROBE: Script<NoInput, ProbeOutput> = script!("jobs/probe");

#[derive(Deserialize)]
struct ProbeOutput {
    is_full: bool,
}

impl Frontier {
    /// Fails unless every master takes writes. A replica answers, but is of no use.
    #[boxed]
    pub async fn ping(&self) -> Result<()> {
        tokio::try_join!(self.on_jobs(&PROBE, &NoInput {}), self.is_full())?;
        Ok(())
    }

    /// Whether the master of any partition has reached its `maxmemory`.
    #[boxed]
    pub async fn is_full(&self) -> Result<bool> {
        let partitions = self.on_every_partition(&PROBE, &NoInput {}).await?;
        Ok(partitions.iter().any(|partition| partition.is_full))
    }

    /// The settings to change so that Redis loses nothing.
    #[boxed]
    pub async fn unsafe_config(&self) -> Vec<&'static str> {
        let masters = self.info_of_masters().await;
        let any_differs = |field: &str, wanted: &str| {
            masters.iter().any(|info| info.get::<String>(field).is_some_and(|value| value != wanted))
        };
        let mut changes = Vec::new();
        if any_differs("aof_enabled", "1") {
            changes.push("appendonly yes");
        }
        if self.config("appendfsync").await.is_some_and(|value| value != "always") {
            changes.push("appendfsync always");
        }
        if any_differs("maxmemory_policy", "noeviction") {
            changes.push("maxmemory-policy noeviction");
        }
        changes
    }

    /// A cluster answers with a map from each master's address to its text.
    async fn info_of_masters(&self) -> Vec<InfoDict> {
        let texts = match redis::cmd("INFO").query_async(&mut self.redis.clone()).await {
            Ok(Value::Map(masters)) => masters.into_iter().map(|(_address, text)| text).collect(),
            Ok(text) => vec![text],
            Err(error) => {
                tracing::warn!("cannot check that Redis is set up to lose nothing: {error}");
                Vec::new()
            }
        };
        texts.into_iter().filter_map(|text| redis::from_redis_value(text).ok()).collect()
    }

    /// Many hosted servers forbid CONFIG, so it is only for what INFO does not show, and an error is no failure.
    async fn config(&self, name: &str) -> Option<String> {
        let asked = redis::cmd("CONFIG").arg("GET").arg(name).query_async(&mut self.redis.clone()).await;
        let mut config: HashMap<String, String> = asked.ok()?;
        config.remove(name)
    }
}
