//! The settings under `[parser]`.

use anyhow::Result;
use bytesize::ByteSize;
use seine_model::topology::Stage;
use seine_runtime::settings::{StageSettings, threads, within};
use serde::{Deserialize, Serialize};

const CORES_A_THREAD: usize = 2;

/// `pipeline.toml` describes each.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ParserSettings {
    pub max_decoded: ByteSize,
    pub threads: usize,
}

impl ParserSettings {
    /// How many batches of a stream are parsed at once, each on a thread.
    pub(crate) fn workers(&self) -> usize {
        threads(self.threads, CORES_A_THREAD)
    }
}

impl Default for ParserSettings {
    fn default() -> Self {
        Self { max_decoded: ByteSize::mib(64), threads: 0 }
    }
}

impl StageSettings for ParserSettings {
    const STAGE: Stage = Stage::Parser;

    fn validate(&self) -> Result<()> {
        within("parser.max_decoded", self.max_decoded, ByteSize::kib(1), ByteSize::gib(1))?;
        within("parser.threads", self.threads, 0, 256)
    }
}
