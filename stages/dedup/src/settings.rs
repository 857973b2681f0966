//! The settings under `[dedup]`.

use anyhow::Result;
use seine_model::topology::Stage;
use seine_runtime::settings::{StageSettings, within};
use serde::{Deserialize, Serialize};

/// `pipeline.toml` describes each.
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

impl StageSettings for DedupSettings {
    const STAGE: Stage = Stage::Dedup;

    fn validate(&self) -> Result<()> {
        within("dedup.cache_urls", self.cache_urls, 1, 1_000_000_000)?;
        within("dedup.import_share", self.import_share, 0.01, 1.0)
    }
}
