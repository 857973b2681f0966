//! Connecting, and checking that this Redis can keep our promises.

use std::collections::HashMap;
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, ensure};
use seine_model::failure::PermanentError;
use seine_model::url::redact;
use seine_telemetry::Activity;
use serde::{Deserialize, Serialize};

use crate::connection::Connection;
use crate::script::{Script, script};
use crate::{Frontier, boxed};

/// The version of the keys and of what they hold.
const FORMAT: u32 = 1;
const OLDEST_SERVER: (u32, u32) = (6, 2);
const DURABLE_CONFIG: [(&str, &str); 3] =
    [("appendonly", "yes"), ("appendfsync", "always"), ("maxmemory-policy", "noeviction")];

static LAYOUT: Script<Layout, Layout> = script!("jobs/layout");

/// The fields are optional, since a newer format need keep nothing but its number.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Layout {
    format: Option<u32>,
    partitions: Option<u32>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RedisSettings {
    pub url: Option<String>,
    pub partitions: u16,
    pub ca_file: Option<PathBuf>,
    pub cert_file: Option<PathBuf>,
    pub key_file: Option<PathBuf>,
}

impl Default for RedisSettings {
    fn default() -> Self {
        Self { url: None, partitions: 16, ca_file: None, cert_file: None, key_file: None }
    }
}

impl Frontier {
    #[boxed]
    pub async fn connect(settings: &RedisSettings, activity: Activity) -> Result<Self> {
        let url = settings.url.as_deref().context("no Redis server is set: set redis.url or SEINE_REDIS__URL")?;
        let shown = redact(url);
        let (redis, version) = Connection::open(url, settings).await.map_err(|error| {
            anyhow!("cannot reach Redis at {shown}: {error:#}. Start it with `redis-server`, or correct redis.url")
        })?;
        let mut numbers = version.split('.').map(|number| number.parse().unwrap_or(0));
        let major = numbers.next().unwrap_or(0);
        let minor = numbers.next().unwrap_or(0);
        ensure!((major, minor) >= OLDEST_SERVER, "Redis at {shown} is version {version}: install 6.2 or later");

        let mut frontier =
            Self { redis, activity, partitions: settings.partitions, error_listener: Default::default() };
        let wanted = Layout { format: Some(FORMAT), partitions: Some(settings.partitions.into()) };
        let layout = frontier.on_jobs(&LAYOUT, &wanted).await?;
        let damaged = || format!("Redis at {shown} holds a frontier whose layout is damaged");
        let format = layout.format.with_context(damaged)?;
        ensure!(
            format <= FORMAT,
            PermanentError(format!(
                "Redis at {shown} holds a frontier of format {format}, and this Seine reads {FORMAT}: upgrade Seine"
            ))
        );
        // Domains would change their partition, so the first number stays.
        let partitions = layout.partitions.and_then(|partitions| u16::try_from(partitions).ok());
        frontier.partitions = partitions.filter(|&partitions| partitions > 0).with_context(damaged)?;
        Ok(frontier)
    }

    /// Whether a server at `url` has loaded its data and takes commands.
    #[boxed]
    pub async fn is_ready(url: &str) -> bool {
        let Ok((mut redis, _)) = Connection::open(url, &RedisSettings::default()).await else { return false };
        redis::cmd("DBSIZE").exec_async(&mut redis).await.is_ok()
    }

    #[boxed]
    pub async fn ping(&self) -> Result<()> {
        self.partition_stats().await?;
        Ok(())
    }

    /// The settings to change so that Redis loses nothing. Empty also where a host forbids CONFIG.
    #[boxed]
    pub async fn unsafe_config(&self) -> Vec<String> {
        let mut changes = Vec::new();
        for (name, wanted) in DURABLE_CONFIG {
            let asked = redis::cmd("CONFIG").arg("GET").arg(name).query_async(&mut self.redis.clone()).await;
            // Many hosted servers forbid CONFIG, so an error here is no failure.
            let config: HashMap<String, String> = asked.unwrap_or_default();
            if config.get(name).is_some_and(|value| value != wanted) {
                changes.push(format!("{name} {wanted}"));
            }
        }
        changes
    }
}
