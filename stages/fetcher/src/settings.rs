//! The settings under `[fetcher]`.

use anyhow::Result;
use bytesize::ByteSize;
use seine_model::duration::HumanDuration;
use seine_model::topology::Stage;
use seine_runtime::settings::{StageSettings, threads, within};
use serde::{Deserialize, Serialize};

use crate::proxy::ProxyUrl;

const CORES_A_THREAD: usize = 4;

/// `pipeline.toml` describes each.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct FetcherSettings {
    pub allow_private: bool,
    pub proxy: Option<ProxyUrl>,
    pub timeout: HumanDuration,
    pub connect_timeout: HumanDuration,
    pub max_body: ByteSize,
    pub max_memory: ByteSize,
    pub max_visits: usize,
    pub max_idle_connections: usize,
    pub threads: usize,
}

impl Default for FetcherSettings {
    fn default() -> Self {
        Self {
            allow_private: false,
            proxy: None,
            timeout: HumanDuration::from_secs(30),
            connect_timeout: HumanDuration::from_secs(10),
            max_body: ByteSize::mib(10),
            max_memory: ByteSize::mib(256),
            max_visits: 4096,
            max_idle_connections: 8192,
            threads: 0,
        }
    }
}

impl StageSettings for FetcherSettings {
    const STAGE: Stage = Stage::Fetcher;

    fn validate(&self) -> Result<()> {
        within("fetcher.timeout", self.timeout, HumanDuration::MILLISECOND, HumanDuration::DAY)?;
        within("fetcher.connect_timeout", self.connect_timeout, HumanDuration::MILLISECOND, HumanDuration::HOUR)?;
        within("fetcher.max_body", self.max_body, ByteSize::kib(1), ByteSize::gib(1))?;
        within("fetcher.max_memory", self.max_memory, ByteSize::mib(1), ByteSize::tib(1))?;
        within("fetcher.max_visits", self.max_visits, 1, 1_000_000)?;
        within("fetcher.max_idle_connections", self.max_idle_connections, 0, 1_000_000)?;
        within("fetcher.threads", self.threads, 0, 256)
    }

    fn runtime_threads(&self) -> usize {
        threads(self.threads, CORES_A_THREAD)
    }
}
