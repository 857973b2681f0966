//! The settings under `[telemetry]` and `[log]`.

use std::net::SocketAddr;

use anyhow::{Result, ensure};
use seine_model::duration::HumanDuration;
use seine_model::url::{self, Url};
use serde::{Deserialize, Serialize};

use super::within;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TelemetrySettings {
    pub listen: Option<SocketAddr>,
    pub summary_every: HumanDuration,
    pub stall_timeout: HumanDuration,
}

impl Default for TelemetrySettings {
    fn default() -> Self {
        Self { listen: None, summary_every: HumanDuration::from_secs(60), stall_timeout: HumanDuration::from_secs(180) }
    }
}

impl TelemetrySettings {
    pub(super) fn validate(&self) -> Result<()> {
        within("telemetry.summary_every", self.summary_every, HumanDuration::SECOND, HumanDuration::DAY)?;
        within("telemetry.stall_timeout", self.stall_timeout, HumanDuration::from_secs(2), HumanDuration::DAY)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct LogSettings {
    pub level: String,
    pub format: LogFormat,
    pub url: Option<FollowedUrl>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum LogFormat {
    /// Text on a terminal, and else JSON.
    Auto,
    Json,
    Text,
}

/// The URL whose debug lines are logged. It is in normal form, as those lines have it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct FollowedUrl(pub Url);

impl TryFrom<String> for FollowedUrl {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        url::parse(&text).map(Self).ok_or("write the whole URL, like https://example.com/page")
    }
}

impl Default for LogSettings {
    fn default() -> Self {
        Self { level: "info".to_owned(), format: LogFormat::Auto, url: None }
    }
}

impl LogSettings {
    pub(super) fn validate(&self) -> Result<()> {
        ensure!(self.level.parse::<tracing::Level>().is_ok(), "log.level must be error, warn, info, debug or trace");
        Ok(())
    }
}
