//! The settings under `[parser]`.

use anyhow::Result;
use bytesize::ByteSize;
use seine_model::duration::HumanDuration;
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
    pub pdf_time: HumanDuration,
    pub pdf_memory: ByteSize,
}

impl ParserSettings {
    pub fn pdf_limits(&self) -> seine_pdf::Limits {
        seine_pdf::Limits { cpu_time: self.pdf_time.duration(), memory_bytes: self.pdf_memory.as_u64() }
    }

    /// How many batches of a stream are parsed at once, each on a thread.
    pub(crate) fn workers(&self) -> usize {
        threads(self.threads, CORES_A_THREAD)
    }
}

impl Default for ParserSettings {
    fn default() -> Self {
        Self {
            max_decoded: ByteSize::mib(64),
            threads: 0,
            pdf_time: HumanDuration::from_secs(10),
            pdf_memory: ByteSize::mib(512),
        }
    }
}

impl StageSettings for ParserSettings {
    const STAGE: Stage = Stage::Parser;

    fn validate(&self) -> Result<()> {
        within("parser.max_decoded", self.max_decoded, ByteSize::kib(1), ByteSize::gib(1))?;
        within("parser.pdf_time", self.pdf_time, HumanDuration::from_secs(1), HumanDuration::from_secs(120))?;
        within("parser.pdf_memory", self.pdf_memory, ByteSize::mib(128), ByteSize::gib(64))?;
        within("parser.threads", self.threads, 0, 256)
    }
}
