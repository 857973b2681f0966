//! Running the Lua scripts, and the hash slots that they run on.

use std::sync::LazyLock;

use anyhow::{Context, Result, ensure};
use futures_util::future::try_join_all;
use seine_model::group;
use seine_model::message::LeaseId;
use seine_telemetry::Dependency;
use serde::Serialize;
use serde::de::DeserializeOwned;
use xxhash_rust::xxh3::xxh3_64;

use crate::Frontier;
use crate::failure::classify;

pub(crate) type Script = LazyLock<redis::Script>;

/// Joins files of `lua/<slot>/` into one script, after the prelude and that folder's `common.lua`.
macro_rules! script {
    ($slot:literal: $($file:literal),+) => {
        std::sync::LazyLock::new(|| {
            redis::Script::new(concat!(
                include_str!("lua/prelude.lua"),
                include_str!(concat!("lua/", $slot, "/common.lua")),
                $(include_str!(concat!("lua/", $slot, "/", $file, ".lua"))),+
            ))
        })
    };
}
pub(crate) use script;

impl Frontier {
    pub(crate) fn partition_of_domain(&self, domain: &str) -> u16 {
        (xxh3_64(domain.as_bytes()) % u64::from(self.partitions)) as u16
    }

    /// A token that we did not make goes to partition 0, which has no such lease.
    pub fn partition_of_lease(&self, token: &LeaseId) -> u16 {
        token.0.split_once('-').and_then(|(partition, _)| partition.parse().ok()).unwrap_or(0)
    }

    pub(crate) async fn on_jobs<R: DeserializeOwned>(&self, script: &Script, input: &impl Serialize) -> Result<R> {
        self.run(script, "seine:{jobs}:", input).await
    }

    pub(crate) async fn on_partition<R: DeserializeOwned>(
        &self,
        script: &Script,
        partition: u16,
        input: &impl Serialize,
    ) -> Result<R> {
        self.run(script, &format!("seine:{{p{partition}}}:"), input).await
    }

    pub(crate) async fn on_every_partition<R: DeserializeOwned>(
        &self,
        script: &Script,
        input: &impl Serialize,
    ) -> Result<Vec<R>> {
        try_join_all((0..self.partitions).map(|partition| self.on_partition(script, partition, input))).await
    }

    /// Sends each item to its partition, one call a partition, and returns one result for each in their order.
    ///
    /// The calls share a connection, so Redis answers them all after a single fsync.
    pub(crate) async fn scatter<T, I: Serialize, R: DeserializeOwned>(
        &self,
        script: &Script,
        items: impl IntoIterator<Item = (u16, T)>,
        input: impl Fn(Vec<T>) -> I,
    ) -> Result<Vec<R>> {
        let numbered = items.into_iter().enumerate().map(|(index, (partition, item))| (partition, (index, item)));
        let calls = group(numbered).into_iter().map(|(partition, items)| {
            let (indexes, items): (Vec<usize>, Vec<T>) = items.into_iter().unzip();
            let input = input(items);
            async move {
                let results: Vec<R> = self.on_partition(script, partition, &input).await?;
                ensure!(results.len() == indexes.len(), "Redis gave {} results for {}", results.len(), indexes.len());
                Ok(indexes.into_iter().zip(results))
            }
        });
        let mut results: Vec<(usize, R)> = try_join_all(calls).await?.into_iter().flatten().collect();
        results.sort_unstable_by_key(|(index, _)| *index);
        Ok(results.into_iter().map(|(_, result)| result).collect())
    }

    async fn run<R: DeserializeOwned>(&self, script: &Script, prefix: &str, input: &impl Serialize) -> Result<R> {
        let input = rmp_serde::to_vec_named(input)?;
        let call = async { script.key(prefix).arg(&input[..]).invoke_async(&mut self.redis.clone()).await };
        let output: Vec<u8> = self.activity.call(Dependency::Redis, call).await.map_err(|error| classify(&error))?;
        rmp_serde::from_slice(&output).context("Redis holds a record that is damaged, or from a newer Seine")
    }
}
