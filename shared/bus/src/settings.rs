//! The settings under `[nats]`.

use std::path::PathBuf;
use std::time::Duration;

use bytesize::ByteSize;
use seine_model::duration::HumanDuration;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct NatsSettings {
    pub url: Option<String>,
    pub replicas: usize,
    pub shards: u16,
    pub credentials_file: Option<PathBuf>,
    pub ca_file: Option<PathBuf>,
    pub cert_file: Option<PathBuf>,
    pub key_file: Option<PathBuf>,
    pub ack_wait: HumanDuration,
    pub pages_size: ByteSize,
    pub replay_window: ByteSize,
    pub stream_size: ByteSize,
    pub max_imports: u16,
    pub spool: Option<PathBuf>,
    pub spool_size: ByteSize,
    /// Without it there are none, but a folder's own pipeline then chooses for itself.
    pub bundles: Option<bool>,
}

impl NatsSettings {
    /// How often a replica says that it still holds its messages.
    pub fn extension_interval(&self) -> Duration {
        self.ack_wait.duration() / 3
    }
}

impl Default for NatsSettings {
    fn default() -> Self {
        Self {
            url: None,
            replicas: 1,
            shards: 1,
            credentials_file: None,
            ca_file: None,
            cert_file: None,
            key_file: None,
            ack_wait: HumanDuration::from_secs(10),
            pages_size: ByteSize::mib(512),
            replay_window: ByteSize::mib(128),
            stream_size: ByteSize::mib(128),
            max_imports: 3,
            spool: None,
            spool_size: ByteSize::mib(256),
            bundles: None,
        }
    }
}
