//! Every setting, with its default. `pipeline.toml` at the project's root explains each.

mod politeness;
mod scheduler;
mod server;
mod webhooks;

use std::net::SocketAddr;

use anyhow::{Result, ensure};
use bytesize::ByteSize;
use seine_archive::ArchiveSettings;
use seine_bus::NatsSettings;
use seine_frontier::RedisSettings;
use seine_model::options::JobOptions;
use seine_model::period::Period;
use seine_model::proxy::ProxyUrl;
use serde::{Deserialize, Serialize};

pub use self::politeness::{PolitenessSettings, QuotaSettings};
pub use self::scheduler::SchedulerSettings;
pub use self::server::ServerSettings;
pub use self::webhooks::WebhookSettings;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub nats: NatsSettings,
    pub redis: RedisSettings,
    pub archive: ArchiveSettings,
    pub scheduler: SchedulerSettings,
    pub politeness: PolitenessSettings,
    pub quota: QuotaSettings,
    pub webhooks: WebhookSettings,
    pub fetcher: FetcherSettings,
    pub parser: ParserSettings,
    pub dedup: DedupSettings,
    pub archiver: ArchiverSettings,
    pub server: ServerSettings,
    pub telemetry: TelemetrySettings,
    pub log: LogSettings,
    pub job: JobOptions,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct FetcherSettings {
    pub allow_private: bool,
    pub proxy: Option<ProxyUrl>,
    pub timeout: Period,
    pub connect_timeout: Period,
    pub max_body: ByteSize,
    pub max_memory: ByteSize,
    pub max_visits: usize,
    pub max_idle_connections: usize,
    pub threads: usize,
}

impl Default for FetcherSettings {
    fn default() -> Self {
        Self {
            allow_private: false,
            proxy: None,
            timeout: Period::from_secs(30),
            connect_timeout: Period::from_secs(10),
            max_body: ByteSize::mib(10),
            max_memory: ByteSize::mib(256),
            max_visits: 4096,
            max_idle_connections: 8192,
            threads: 0,
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ParserSettings {
    pub max_decoded: ByteSize,
    pub threads: usize,
}

impl Default for ParserSettings {
    fn default() -> Self {
        Self { max_decoded: ByteSize::mib(64), threads: 0 }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct DedupSettings {
    pub cache_urls: usize,
    pub import_share: f64,
}

impl Default for DedupSettings {
    fn default() -> Self {
        Self { cache_urls: 1_000_000, import_share: 0.2 }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ArchiverSettings {
    pub segment_size: ByteSize,
    pub segment_age: Period,
}

impl Default for ArchiverSettings {
    fn default() -> Self {
        Self { segment_size: ByteSize::mib(64), segment_age: Period::from_secs(60) }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TelemetrySettings {
    pub listen: Option<SocketAddr>,
    pub summary_every: Period,
    pub stall_timeout: Period,
}

impl Default for TelemetrySettings {
    fn default() -> Self {
        Self { listen: None, summary_every: Period::from_secs(60), stall_timeout: Period::from_secs(180) }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct LogSettings {
    pub level: String,
    pub format: LogFormat,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum LogFormat {
    /// Text on a terminal, and else JSON.
    Auto,
    Json,
    Text,
}

impl Default for LogSettings {
    fn default() -> Self {
        Self { level: "info".to_owned(), format: LogFormat::Auto }
    }
}

/// A `threads` setting of 0 means one thread for every `cores_each` cores.
pub fn threads(setting: usize, cores_each: usize) -> usize {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    if setting > 0 { setting } else { (cores / cores_each).max(1) }
}

impl Settings {
    pub(crate) fn validate(&self) -> Result<()> {
        let Self { nats, redis, scheduler, politeness, fetcher, parser, dedup, archiver, telemetry, log, .. } = self;
        let (seconds, mib) = (Period::from_secs, ByteSize::mib);

        within("nats.replicas", nats.replicas, 1, 5)?;
        ensure!(nats.cert_file.is_some() == nats.key_file.is_some(), "set both nats.cert_file and nats.key_file");
        ensure!(redis.cert_file.is_some() == redis.key_file.is_some(), "set both redis.cert_file and redis.key_file");
        within("telemetry.summary_every", telemetry.summary_every, seconds(1), seconds(24 * 3600))?;
        within("telemetry.stall_timeout", telemetry.stall_timeout, seconds(2), seconds(24 * 3600))?;
        within("nats.ack_wait", nats.ack_wait, seconds(1), seconds(3600))?;
        within("nats.pages_size", nats.pages_size, mib(8), ByteSize::pib(1))?;
        within("nats.stream_size", nats.stream_size, mib(8), ByteSize::pib(1))?;
        ensure!(
            nats.replay_window.as_u64() <= nats.pages_size.as_u64() / 2,
            "nats.replay_window must be at most half of nats.pages_size"
        );
        within("redis.partitions", redis.partitions, 1, 1024)?;
        within("scheduler.lease", scheduler.lease, seconds(1), seconds(3600))?;
        within("scheduler.visit_time", scheduler.visit_time, Period::from_millis(1), seconds(3600))?;
        within("scheduler.visit_urls", scheduler.visit_urls, 1, 64)?;
        within("scheduler.max_offered", scheduler.max_offered, 1, 1_000_000)?;
        within("scheduler.max_lag", scheduler.max_lag, 1, 1_000_000_000)?;
        within("scheduler.max_queued", scheduler.max_queued, 1, 1_000_000_000)?;
        politeness.validate()?;
        self.webhooks.validate()?;
        within("nats.max_imports", nats.max_imports, 1, 1000)?;
        within("fetcher.timeout", fetcher.timeout, Period::from_millis(1), seconds(24 * 3600))?;
        within("fetcher.connect_timeout", fetcher.connect_timeout, Period::from_millis(1), seconds(3600))?;
        within("fetcher.max_body", fetcher.max_body, ByteSize::kib(1), ByteSize::gib(1))?;
        within("fetcher.max_memory", fetcher.max_memory, mib(1), ByteSize::tib(1))?;
        within("fetcher.max_visits", fetcher.max_visits, 1, 1_000_000)?;
        within("fetcher.max_idle_connections", fetcher.max_idle_connections, 0, 1_000_000)?;
        within("fetcher.threads", fetcher.threads, 0, 256)?;
        within("parser.max_decoded", parser.max_decoded, ByteSize::kib(1), ByteSize::gib(1))?;
        within("parser.threads", parser.threads, 0, 256)?;
        within("dedup.cache_urls", dedup.cache_urls, 1, 1_000_000_000)?;
        within("dedup.import_share", dedup.import_share, 0.01, 1.0)?;
        within("archiver.segment_size", archiver.segment_size, ByteSize::kib(1), ByteSize::gib(2))?;
        ensure!(log.level.parse::<tracing::Level>().is_ok(), "log.level must be error, warn, info, debug or trace");
        self.server.validate()
    }
}

fn within<T: PartialOrd + std::fmt::Display>(key: &str, value: T, least: T, most: T) -> Result<()> {
    ensure!(least <= value && value <= most, "{key} is {value}, but must be from {least} to {most}");
    Ok(())
}
