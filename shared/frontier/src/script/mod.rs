//! Running the Lua scripts, and the hash slots that they run on.

mod call;
mod packed;
mod source;

use std::marker::PhantomData;

use anyhow::{Result, ensure};
use futures_util::future::{BoxFuture, try_join_all};
use seine_model::failure::PermanentError;
use seine_model::group;
use seine_model::job::JobId;
use seine_model::message::LeaseId;
use seine_telemetry::Dependency;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use self::call::Code;
pub(crate) use self::packed::Packed;
use crate::Frontier;
use crate::failure::classify;

/// A file of `lua/scripts/`, with the types of its `input` and of what it returns.
///
/// An input that borrows is declared with `'static`, and is then accepted with any lifetime.
pub(crate) struct Script<Input, Output> {
    code: Code,
    types: PhantomData<fn() -> (Input, Output)>,
}

impl<Input, Output> Script<Input, Output> {
    pub(crate) const fn new(name: &'static str, file: &'static str) -> Self {
        Self { code: Code::new(name, file), types: PhantomData }
    }
}

/// Takes the file's path below `lua/scripts/`, without `.lua`.
macro_rules! script {
    ($name:literal) => {
        $crate::script::Script::new(
            $name,
            include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/lua/scripts/", $name, ".lua")),
        )
    };
}
pub(crate) use script;

#[derive(Serialize)]
pub(crate) struct NoInput {}

#[derive(Deserialize)]
pub(crate) struct NoOutput {}

/// The input of a script that needs only a job's id.
#[derive(Serialize)]
pub(crate) struct JobInput<'a> {
    pub(crate) job: &'a JobId,
}

/// The input of a script that needs only several jobs' ids.
#[derive(Serialize)]
pub(crate) struct JobsInput<'a> {
    pub(crate) jobs: &'a [&'a JobId],
}

/// The input of a script that needs only its partition's share of some items.
#[derive(Serialize)]
pub(crate) struct Items<T> {
    pub(crate) items: Vec<T>,
}

/// The output of a script that answers for each of its input's items, in their order.
#[derive(Deserialize)]
pub(crate) struct Results<T> {
    pub(crate) results: Vec<T>,
}

/// The output of a compare-and-set.
#[derive(Deserialize)]
pub(crate) struct Swapped {
    pub(crate) is_changed: bool,
}

/// The output of a script that can make a domain due.
#[derive(Deserialize)]
pub(crate) struct Wake {
    pub(crate) needs_scheduler: bool,
}

/// What `reply` in `prelude.lua` packs.
#[derive(Deserialize)]
struct Reply<Output> {
    output: Output,
    #[serde(default)]
    errors: Vec<IsolatedError>,
}

/// An error that `isolation.try` has caught.
#[derive(Deserialize)]
struct IsolatedError {
    job: Option<String>,
    what: String,
    message: String,
}

impl Frontier {
    pub(crate) fn partition_of_domain(&self, domain: &str) -> u16 {
        (xxh3_64(domain.as_bytes()) % u64::from(self.partitions)) as u16
    }

    /// An id that we did not make goes to partition 0, which has no such lease.
    pub fn partition_of_lease(&self, lease: &LeaseId) -> u16 {
        lease.0.split_once('-').and_then(|(partition, _)| partition.parse().ok()).unwrap_or(0)
    }

    pub(crate) async fn on_jobs<I: Serialize, O: DeserializeOwned>(
        &self,
        script: &Script<I, O>,
        input: &I,
    ) -> Result<O> {
        self.run(script, "seine:{jobs}:", input).await
    }

    pub(crate) async fn on_partition<I: Serialize, O: DeserializeOwned>(
        &self,
        script: &Script<I, O>,
        partition: u16,
        input: &I,
    ) -> Result<O> {
        self.run(script, &format!("seine:{{p{partition}}}:"), input).await
    }

    pub(crate) async fn on_every_partition<I: Serialize, O: DeserializeOwned>(
        &self,
        script: &Script<I, O>,
        input: &I,
    ) -> Result<Vec<O>> {
        try_join_all((0..self.partitions).map(|partition| self.on_partition(script, partition, input))).await
    }

    /// Runs the script with each partition's input, and gives the partitions for which a scheduler should be woken.
    pub(crate) async fn change_partitions<I: Serialize>(
        &self,
        script: &Script<I, Wake>,
        inputs: impl IntoIterator<Item = (u16, I)>,
    ) -> Result<Vec<u16>> {
        let calls = inputs.into_iter().map(|(partition, input)| async move {
            let wake = self.on_partition(script, partition, &input).await?;
            anyhow::Ok(wake.needs_scheduler.then_some(partition))
        });
        Ok(try_join_all(calls.collect::<Vec<_>>()).await?.into_iter().flatten().collect())
    }

    /// Sends each item to its partition, one call a partition, and returns one result for each in their order.
    ///
    /// The calls share a connection, so Redis answers them all after a single fsync.
    pub(crate) async fn scatter<T, I: Serialize, R: DeserializeOwned>(
        &self,
        script: &Script<I, Results<R>>,
        partitions_and_items: impl IntoIterator<Item = (u16, T)>,
        make_input: impl Fn(Vec<T>) -> I,
    ) -> Result<Vec<R>> {
        let numbered = partitions_and_items.into_iter().enumerate();
        let by_partition = group(numbered.map(|(index, (partition, item))| (partition, (index, item))));
        let mut calls = Vec::new();
        for (partition, numbered_items) in by_partition {
            let (indexes, items): (Vec<usize>, Vec<T>) = numbered_items.into_iter().unzip();
            let input = make_input(items);
            calls.push(async move {
                let results = self.on_partition(script, partition, &input).await?.results;
                ensure!(results.len() == indexes.len(), "Redis gave {} results for {}", results.len(), indexes.len());
                Ok(indexes.into_iter().zip(results))
            });
        }
        let mut results: Vec<(usize, R)> = try_join_all(calls).await?.into_iter().flatten().collect();
        results.sort_unstable_by_key(|(index, _)| *index);
        Ok(results.into_iter().map(|(_, result)| result).collect())
    }

    async fn run<I: Serialize, O: DeserializeOwned>(
        &self,
        script: &Script<I, O>,
        prefix: &str,
        input: &I,
    ) -> Result<O> {
        let name = script.code.name;
        let packed = self.invoke(&script.code, prefix, rmp_serde::to_vec_named(input)?).await?;
        let reply: Reply<O> = rmp_serde::from_slice(&packed).map_err(|error| {
            PermanentError(format!("Redis holds a record that is damaged, or from a newer Seine: {name}.lua: {error}"))
        })?;
        for error in reply.errors {
            let job = error.job.and_then(|id| JobId::try_from(id).ok());
            self.pass_on_error(job, &error.what, format!("Redis: {name}.lua: {}", error.message));
        }
        Ok(reply.output)
    }

    /// Boxed, so that it is compiled here once and not for each script.
    fn invoke<'a>(&'a self, code: &'a Code, prefix: &'a str, input: Vec<u8>) -> BoxFuture<'a, Result<Vec<u8>>> {
        Box::pin(async move {
            let call = code.call(&self.redis, prefix, &input);
            self.activity.call(Dependency::Redis, call).await.map_err(|error| classify(code.name, &error))
        })
    }
}
