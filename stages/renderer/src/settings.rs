//! The settings under `[renderer]`.

use std::path::PathBuf;

use anyhow::Result;
use bytesize::ByteSize;
use seine_model::duration::HumanDuration;
use seine_model::topology::Stage;
use seine_runtime::settings::{StageSettings, within};
use serde::{Deserialize, Serialize};

use crate::browser::Browser;

/// `pipeline.toml` describes each.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RendererSettings {
    pub browser: Option<PathBuf>,
    pub sandbox: bool,
    pub tabs: usize,
    pub timeout: HumanDuration,
    pub max_wait: HumanDuration,
    pub max_memory: ByteSize,
    pub audit_timeout: HumanDuration,
    pub audit_memory: ByteSize,
}

impl Default for RendererSettings {
    fn default() -> Self {
        Self {
            browser: None,
            sandbox: true,
            tabs: 4,
            timeout: HumanDuration::from_secs(30),
            max_wait: HumanDuration::from_secs(300),
            max_memory: ByteSize::mib(512),
            audit_timeout: HumanDuration::from_secs(90),
            audit_memory: ByteSize::mib(600),
        }
    }
}

impl RendererSettings {
    /// Starts a browser and ends it again, and says what to mend if that fails.
    pub async fn try_browser(&self) -> Result<()> {
        Browser::for_renders(self).await.map(drop)
    }
}

impl StageSettings for RendererSettings {
    const STAGE: Stage = Stage::Renderer;

    fn validate(&self) -> Result<()> {
        within("renderer.tabs", self.tabs, 1, 256)?;
        within("renderer.timeout", self.timeout, HumanDuration::SECOND, HumanDuration::HOUR)?;
        within("renderer.max_wait", self.max_wait, HumanDuration::SECOND, HumanDuration::DAY)?;
        within("renderer.max_memory", self.max_memory, ByteSize::mib(64), ByteSize::gib(64))?;
        within("renderer.audit_timeout", self.audit_timeout, HumanDuration::SECOND, HumanDuration::HOUR)
    }

    fn check_machine(&self) -> Result<()> {
        tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(self.try_browser())
    }
}
