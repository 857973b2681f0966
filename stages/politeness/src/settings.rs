//! The settings under `[politeness]`.

use std::path::PathBuf;

use anyhow::{Context, Result, anyhow};
use seine_model::duration::HumanDuration;
use seine_model::topology::Stage;
use seine_rules::blocklist::Blocklist;
use seine_runtime::settings::{StageSettings, within};
use serde::{Deserialize, Serialize};

/// `pipeline.toml` describes each.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct PolitenessSettings {
    pub retries: u32,
    pub busy_retries: u32,
    pub backoff: HumanDuration,
    pub patience: HumanDuration,
    pub address_rate: u32,
    pub robots_ttl: HumanDuration,
    pub slow_from: HumanDuration,
    pub slow_to: HumanDuration,
    pub slow_half_life: HumanDuration,
    pub max_retry_after: HumanDuration,
    pub max_crawl_delay: HumanDuration,
    pub wall_block: HumanDuration,
    pub blocklist: Option<PathBuf>,
    /// Without a value it is off. A folder turns it on.
    pub allow_overrides: Option<bool>,
}

impl StageSettings for PolitenessSettings {
    const STAGE: Stage = Stage::Politeness;

    fn validate(&self) -> Result<()> {
        within("politeness.address_rate", self.address_rate, 0, 10_000)?;
        within("politeness.retries", self.retries, 0, 20)?;
        within("politeness.busy_retries", self.busy_retries, 0, 20)?;
        within("politeness.backoff", self.backoff, HumanDuration::ZERO, HumanDuration::HOUR)?;
        within("politeness.patience", self.patience, HumanDuration::ZERO, HumanDuration::DAY)?;
        within("politeness.robots_ttl", self.robots_ttl, HumanDuration::SECOND, HumanDuration::DAY)?;
        within("politeness.slow_to", self.slow_to, HumanDuration::ZERO, HumanDuration::HOUR)?;
        within("politeness.slow_from", self.slow_from, HumanDuration::ZERO, self.slow_to)?;
        within("politeness.slow_half_life", self.slow_half_life, HumanDuration::SECOND, HumanDuration::DAY)?;
        within("politeness.max_retry_after", self.max_retry_after, HumanDuration::SECOND, HumanDuration::DAY)?;
        within("politeness.max_crawl_delay", self.max_crawl_delay, HumanDuration::SECOND, HumanDuration::DAY)?;
        let year = HumanDuration::from_secs(365 * 24 * 3600);
        within("politeness.wall_block", self.wall_block, HumanDuration::SECOND, year)
    }
}

impl PolitenessSettings {
    pub fn read_blocklist(&self) -> Result<Blocklist> {
        let Some(path) = &self.blocklist else { return Ok(Blocklist::default()) };
        let bytes = std::fs::read(path).with_context(|| format!("cannot read the blocklist {}", path.display()))?;
        Blocklist::parse(&bytes).map_err(|cause| anyhow!("the blocklist {} {cause}", path.display()))
    }
}

impl Default for PolitenessSettings {
    fn default() -> Self {
        Self {
            retries: 5,
            busy_retries: 3,
            backoff: HumanDuration::from_secs(1),
            patience: HumanDuration::from_secs(300),
            address_rate: 50,
            robots_ttl: HumanDuration::from_secs(24 * 3600),
            slow_from: HumanDuration::from_millis(500),
            slow_to: HumanDuration::from_secs(60),
            slow_half_life: HumanDuration::from_secs(120),
            max_retry_after: HumanDuration::from_secs(3600),
            max_crawl_delay: HumanDuration::from_secs(300),
            wall_block: HumanDuration::from_secs(24 * 3600),
            blocklist: None,
            allow_overrides: None,
        }
    }
}
