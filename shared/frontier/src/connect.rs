//! Connecting, and checking the server's version and the layout of what it holds.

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
    /// With this, `url` lists Sentinels, and this is their name for the master.
    pub sentinel_master: Option<String>,
    /// The Sentinels' own password. The one in `url` is the master's.
    pub sentinel_password: Option<String>,
    pub partitions: u16,
    pub ca_file: Option<PathBuf>,
    pub cert_file: Option<PathBuf>,
    pub key_file: Option<PathBuf>,
}

impl Default for RedisSettings {
    fn default() -> Self {
        Self {
            url: None,
            sentinel_master: None,
            sentinel_password: None,
            partitions: 16,
            ca_file: None,
            cert_file: None,
            key_file: None,
        }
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

    /// A Redis that has come back empty must keep the number of partitions that the running stages use.
    pub(crate) async fn restore_layout(&self) -> Result<()> {
        self.on_jobs(&LAYOUT, &Layout { format: Some(FORMAT), partitions: Some(self.partitions.into()) }).await?;
        Ok(())
    }

    /// Whether a server at `url` has loaded its data and takes commands.
    #[boxed]
    pub async fn is_ready(url: &str) -> bool {
        let Ok((mut redis, _)) = Connection::open(url, &RedisSettings::default()).await else { return false };
        redis::cmd("DBSIZE").exec_async(&mut redis).await.is_ok()
    }
}
