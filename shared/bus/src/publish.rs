//! Publishing. A call returns once the stream has stored the message.

use std::error::Error;
use std::time::Duration;

use anyhow::{Context, Result};
use async_nats::jetstream::context::PublishError;
use async_nats::jetstream::message::PublishMessage;
use async_nats::jetstream::{self, ErrorCode};
use seine_model::failure::{PermanentError, TransientError};
use seine_model::job::JobId;
use seine_model::message::wire;
use seine_model::topology::Stream;
use seine_telemetry::Dependency;
use serde::Serialize;

use crate::{Bus, boxed, names};

/// NATS's default limit, less room for the headers of a dead letter.
pub const MAX_MESSAGE_BYTES: usize = (1 << 20) - 8192;
const FULL_STREAM_PAUSE: Duration = Duration::from_millis(50);

#[derive(PartialEq)]
enum Sent {
    Stored,
    StreamIsFull,
}

impl Bus {
    /// The stream stores a message once however often its `id` is sent, within NATS's duplicate window.
    pub async fn publish<M: Serialize>(&self, stream: &Stream<M>, job: &JobId, id: &str, message: &M) -> Result<()> {
        let payload = wire::encode(message)?;
        if payload.len() > MAX_MESSAGE_BYTES {
            return Err(too_large(stream.name, payload.len()));
        }
        self.store(stream.name, job.as_str(), PublishMessage::build().payload(payload).message_id(id)).await
    }

    /// Publishes `items` in as few messages as they fit in. The reader must not mind getting one twice.
    ///
    /// An item that fits in no message is a permanent error, which comes once all the others are published.
    pub async fn publish_all<T: Clone, M: Serialize>(
        &self,
        stream: &Stream<M>,
        job: &JobId,
        items: &[T],
        wrap: impl Fn(JobId, Vec<T>) -> M,
    ) -> Result<()> {
        if items.is_empty() {
            return Ok(());
        }
        let mut result = Ok(());
        let mut unsent = vec![items];
        while let Some(run) = unsent.pop() {
            let payload = wire::encode(&wrap(job.clone(), run.to_vec()))?;
            if payload.len() <= MAX_MESSAGE_BYTES {
                self.store(stream.name, job.as_str(), PublishMessage::build().payload(payload)).await?;
            } else if run.len() > 1 {
                let (first, second) = run.split_at(run.len() / 2);
                unsent.extend([second, first]);
            } else {
                result = Err(too_large(stream.name, payload.len()));
            }
        }
        result
    }

    /// Waits for as long as the stream is full. `last` ends the subject.
    #[boxed]
    pub(crate) async fn store(&self, stream: &'static str, last: &str, message: PublishMessage) -> Result<()> {
        let gate = self.publish_gates.get(stream).with_context(|| format!("no stage reads the stream `{stream}`"))?;
        let subject = names::subject(stream, last);
        let storing = async {
            // If another publisher has found the stream full, this waits until that one has got through.
            drop(gate.lock().await);
            if self.send(&subject, &message).await? == Sent::StreamIsFull {
                let _gate = gate.lock().await;
                let _paused = self.activity.pause_watchdog();
                while self.send(&subject, &message).await? == Sent::StreamIsFull {
                    tokio::time::sleep(FULL_STREAM_PAUSE).await;
                }
            }
            anyhow::Ok(())
        };
        self.activity.call(Dependency::Nats, storing).await.with_context(|| format!("NATS did not store {subject}"))
    }

    async fn send(&self, subject: &str, message: &PublishMessage) -> Result<Sent> {
        let result = match self.jetstream.send_publish(subject.to_owned(), message.clone()).await {
            Ok(acknowledgement) => acknowledgement.await,
            Err(error) => Err(error),
        };
        let Err(error) = result else { return Ok(Sent::Stored) };
        match refusal(&error) {
            // A full disk has the same code, and only the server's words tell it apart. That is an outage.
            Some(refusal) if refusal.error_code() == ErrorCode::STREAM_STORE_FAILED => {
                if refusal.to_string().contains("maximum") {
                    Ok(Sent::StreamIsFull)
                } else {
                    Err(TransientError::mark(error))
                }
            }
            Some(refusal) if refusal.error_code() == ErrorCode::STREAM_MESSAGE_EXCEEDS_MAXIMUM => Err(error.into()),
            _ => Err(TransientError::mark(error)),
        }
    }
}

/// What the server answered, if it did.
fn refusal(error: &PublishError) -> Option<&jetstream::Error> {
    error.source()?.downcast_ref()
}

fn too_large(stream: &str, bytes: usize) -> anyhow::Error {
    PermanentError(format!("a message of {bytes} bytes is too large for `{stream}`")).into()
}
