//! The settings that all processes share. A stage's own section is defined in its crate.
//!
//! `pipeline.toml` at the project's root explains each.

mod outbound;
mod quota;
mod scheduling;
mod server;
mod sources;
mod telemetry;
mod webhooks;

use std::fmt::Display;
use std::path::Path;

use anyhow::{Result, ensure};
use bytesize::ByteSize;
use seine_archive::ArchiveSettings;
use seine_bus::NatsSettings;
use seine_frontier::RedisSettings;
use seine_model::duration::HumanDuration;
use seine_model::job::{DEFAULT_MAX_DEPTH, JobOptions};
use seine_model::topology::Stage;
use serde::de::DeserializeOwned;

pub use self::outbound::OutboundSettings;
pub use self::quota::QuotaSettings;
pub use self::scheduling::SchedulingSettings;
pub use self::server::ServerSettings;
use self::sources::Sources;
pub use self::telemetry::{LogFormat, LogSettings, TelemetrySettings};
pub use self::webhooks::WebhookSettings;

const SHARED_SECTIONS: [&str; 9] =
    ["nats", "redis", "archive", "quota", "webhooks", "server", "telemetry", "log", "job"];

#[derive(Clone)]
pub struct Settings {
    pub nats: NatsSettings,
    pub redis: RedisSettings,
    pub archive: ArchiveSettings,
    pub quota: QuotaSettings,
    pub webhooks: WebhookSettings,
    pub server: ServerSettings,
    pub telemetry: TelemetrySettings,
    pub log: LogSettings,
    pub job: JobOptions,
    pub scheduling: SchedulingSettings,
    sources: Sources,
}

/// The section that is named after a stage.
pub trait StageSettings: DeserializeOwned {
    const STAGE: Stage;

    fn validate(&self) -> Result<()>;

    /// Fails if this machine lacks what the stage needs. The stage then never connects, and so never passes for running.
    fn check_machine(&self) -> Result<()> {
        Ok(())
    }

    /// The threads of the stage's runtime. One costs the least CPU, and is enough unless there is much I/O.
    fn runtime_threads(&self) -> usize {
        1
    }
}

impl Settings {
    /// Reads the file, or `./pipeline.toml` if none is named and there is one, and then the `SEINE_` variables.
    pub fn load(file: Option<&Path>) -> Result<Self> {
        Self::from_sources(Sources::read(file)?)
    }

    /// As `load`, but from the file's text and these variables.
    pub fn parse(file: &str, variables: &[(&str, &str)]) -> Result<Self> {
        let variables = variables.iter().map(|&(name, value)| (name.to_owned(), value.to_owned()));
        Self::from_sources(Sources::combine(sources::DEFAULT_FILE, file, variables.collect())?)
    }

    /// Reads and checks one stage's section.
    pub fn of_stage<S: StageSettings>(&self) -> Result<S> {
        let settings: S = self.sources.section(S::STAGE.name())?;
        settings.validate()?;
        Ok(settings)
    }

    pub fn outbound(&self) -> Result<OutboundSettings> {
        self.sources.section(Stage::Fetcher.name())
    }

    fn from_sources(sources: Sources) -> Result<Self> {
        sources.refuse_other_sections(&[&SHARED_SECTIONS[..], &Stage::ALL.map(Stage::name)].concat())?;
        let settings = Self {
            nats: sources.section("nats")?,
            redis: sources.section("redis")?,
            archive: sources.section("archive")?,
            quota: sources.section("quota")?,
            webhooks: sources.section("webhooks")?,
            server: sources.section("server")?,
            telemetry: sources.section("telemetry")?,
            log: sources.section("log")?,
            job: job_defaults(&sources)?,
            scheduling: sources.section(Stage::Scheduler.name())?,
            sources,
        };
        validate_nats(&settings.nats)?;
        validate_redis(&settings.redis)?;
        settings.webhooks.validate()?;
        settings.server.validate()?;
        settings.telemetry.validate()?;
        settings.log.validate()?;
        settings.scheduling.validate()?;
        Ok(settings)
    }
}

fn job_defaults(sources: &Sources) -> Result<JobOptions> {
    let mut job: JobOptions = sources.section("job")?;
    // The default limit, once a user gives it, is one like any other.
    if sources.has("job.max_depth") && !sources.has("job.paging_uses_depth") {
        job.paging_uses_depth = job.max_depth == DEFAULT_MAX_DEPTH;
    }
    Ok(job)
}

fn validate_nats(nats: &NatsSettings) -> Result<()> {
    within("nats.replicas", nats.replicas, 1, 5)?;
    within("nats.shards", nats.shards, 1, seine_bus::MAX_SHARDS)?;
    ensure!(nats.cert_file.is_some() == nats.key_file.is_some(), "set both nats.cert_file and nats.key_file");
    within("nats.ack_wait", nats.ack_wait, HumanDuration::SECOND, HumanDuration::HOUR)?;
    within("nats.pages_size", nats.pages_size, ByteSize::mib(8), ByteSize::pib(1))?;
    within("nats.stream_size", nats.stream_size, ByteSize::mib(8), ByteSize::pib(1))?;
    ensure!(
        nats.replay_window.as_u64() <= nats.pages_size.as_u64() / 2,
        "nats.replay_window must be at most half of nats.pages_size"
    );
    within("nats.max_imports", nats.max_imports, 1, 1000)
}

fn validate_redis(redis: &RedisSettings) -> Result<()> {
    ensure!(redis.cert_file.is_some() == redis.key_file.is_some(), "set both redis.cert_file and redis.key_file");
    ensure!(
        redis.sentinel_master.is_none() || redis.url.is_some(),
        "redis.sentinel_master needs the Sentinels' addresses in redis.url"
    );
    within("redis.partitions", redis.partitions, 1, 1024)
}

/// Refuses a value outside its range, and names its key.
pub fn within<T: PartialOrd + Display>(key: &str, value: T, least: T, most: T) -> Result<()> {
    ensure!(least <= value && value <= most, "{key} is {value}, but must be from {least} to {most}");
    Ok(())
}

/// A `threads` setting of 0 means one thread for every `cores_each` cores.
pub fn threads(setting: usize, cores_each: usize) -> usize {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    if setting > 0 { setting } else { (cores / cores_each).max(1) }
}
