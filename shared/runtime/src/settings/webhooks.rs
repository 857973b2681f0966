//! How events are delivered.

use anyhow::Result;
use seine_model::duration::HumanDuration;
use serde::{Deserialize, Serialize};

use super::within;

#[derive(Clone, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct WebhookSettings {
    pub secret: Option<String>,
    pub retries: u32,
    pub backoff: HumanDuration,
}

impl Default for WebhookSettings {
    fn default() -> Self {
        Self { secret: None, retries: 10, backoff: HumanDuration::from_secs(1) }
    }
}

impl WebhookSettings {
    pub(super) fn validate(&self) -> Result<()> {
        within("webhooks.retries", self.retries, 0, 20)?;
        within("webhooks.backoff", self.backoff, HumanDuration::from_millis(1), HumanDuration::from_secs(3600))
    }
}
