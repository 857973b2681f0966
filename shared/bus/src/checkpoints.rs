//! The one message by which NATS and Redis each vouch for the other. Only schedulers store it.

use anyhow::Result;
use async_nats::jetstream::context::PublishErrorKind;
use async_nats::jetstream::message::PublishMessage;
use async_nats::jetstream::stream::{self, LastRawMessageErrorKind};
use seine_model::failure::TransientError;
use seine_model::job::JobId;
use seine_model::message::wire;
use serde::{Deserialize, Serialize};

use crate::names::Shard;
use crate::streams::is_not_found;
use crate::{Bus, MAX_MESSAGE_BYTES, boxed};

const STREAM: Shard = Shard::first("checkpoints");

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Checkpoint {
    /// It is higher than that of any checkpoint before it. Redis is told it once NATS has stored it.
    pub number: u64,
    /// The number that Redis had then.
    pub in_redis: u64,
    /// The jobs that were active then.
    pub jobs: Vec<JobId>,
    /// How many shards there were then. It is 0 if the checkpoint is from before there were any.
    #[serde(default)]
    pub shards: u16,
}

/// Without any checkpoint, all its numbers are 0.
#[derive(Default)]
pub struct StoredCheckpoint {
    pub checkpoint: Checkpoint,
    sequence: u64,
}

impl Bus {
    #[boxed]
    pub async fn last_checkpoint(&self) -> Result<StoredCheckpoint> {
        let stream = self.stream(STREAM).await?;
        match stream.get_last_raw_message_by_subject(&subject()).await {
            Ok(message) => {
                Ok(StoredCheckpoint { checkpoint: wire::decode(&message.payload)?, sequence: message.sequence })
            }
            Err(error) if error.kind() == LastRawMessageErrorKind::NoMessageFound => Ok(StoredCheckpoint::default()),
            Err(error) => {
                // The stream is missing in a new NATS, and in one that has come back empty.
                let created = self.call(self.jetstream.get_or_create_stream(self.checkpoints_config())).await?;
                if created.cached_info().state.messages > 0 {
                    return Err(TransientError::mark(error));
                }
                Ok(StoredCheckpoint::default())
            }
        }
    }

    /// False if another scheduler has stored one since `last` was read.
    #[boxed]
    pub async fn store_checkpoint(&self, last: &StoredCheckpoint, next: &Checkpoint) -> Result<bool> {
        let message =
            PublishMessage::build().payload(wire::encode(next)?).expected_last_subject_sequence(last.sequence);
        match self.call(self.jetstream.send_publish(subject(), message)).await?.await {
            Ok(_) => Ok(true),
            Err(error) if error.kind() == PublishErrorKind::WrongLastSequence => Ok(false),
            Err(error) => Err(TransientError::mark(error)),
        }
    }

    /// Call this before a stream is made. If that one alone was lost, nothing else would tell the schedulers.
    pub(crate) async fn void_checkpoint(&self, missing: Shard) -> Result<()> {
        // A shard that is being added has lost nothing.
        if missing.number > 0 && missing.number >= self.last_checkpoint().await?.checkpoint.shards {
            return Ok(());
        }
        match self.jetstream.get_stream(STREAM.in_nats()).await {
            Ok(stream) => drop(stream.purge().await?),
            Err(error) if is_not_found(&error) => {}
            Err(error) => return Err(error.into()),
        }
        Ok(())
    }

    fn checkpoints_config(&self) -> stream::Config {
        stream::Config {
            name: STREAM.in_nats(),
            subjects: vec![STREAM.subject("*")],
            max_messages_per_subject: 1,
            max_bytes: 2 * MAX_MESSAGE_BYTES as i64,
            num_replicas: self.settings.replicas,
            ..Default::default()
        }
    }
}

fn subject() -> String {
    STREAM.subject("last")
}
