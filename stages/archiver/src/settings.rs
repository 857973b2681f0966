//! The settings under `[archiver]`.

use anyhow::Result;
use bytesize::ByteSize;
use seine_model::duration::HumanDuration;
use seine_model::topology::Stage;
use seine_runtime::settings::{StageSettings, within};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ArchiverSettings {
    pub segment_size: ByteSize,
    pub segment_age: HumanDuration,
}

impl Default for ArchiverSettings {
    fn default() -> Self {
        Self { segment_size: ByteSize::mib(64), segment_age: HumanDuration::from_secs(60) }
    }
}

impl StageSettings for ArchiverSettings {
    const STAGE: Stage = Stage::Archiver;

    fn validate(&self) -> Result<()> {
        within("archiver.segment_size", self.segment_size, ByteSize::kib(1), ByteSize::gib(2))
    }
}
