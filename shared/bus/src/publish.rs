//! Publishing. A call returns once the stream has stored the message.

use std::error::Error;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use async_nats::HeaderMap;
use async_nats::header::NATS_MESSAGE_ID;
use async_nats::jetstream::context::PublishError;
use async_nats::jetstream::message::PublishMessage;
use async_nats::jetstream::publish::PublishAck;
use async_nats::jetstream::{self, ErrorCode};
use bytes::Bytes;
use seine_model::failure::{PermanentError, TransientError};
use seine_model::job::JobId;
use seine_model::message::{Page, wire};
use seine_model::topology::{PAGES, Stream};
use seine_telemetry::Dependency;
use serde::Serialize;

use crate::names::Shard;
use crate::spool::Spooled;
use crate::{Bus, SpoolWriter, boxed};

/// NATS's default limit, less room for the headers of a dead letter.
pub const MAX_MESSAGE_BYTES: usize = (1 << 20) - 8192;
const FULL_STREAM_PAUSE: Duration = Duration::from_millis(50);

/// Holds a message's id in place of `Nats-Msg-Id`, once the server will not take that id any more.
const UNCHECKED_ID: &str = "Seine-Id";

#[derive(Default)]
pub(crate) struct Outgoing<'a> {
    pub payload: Bytes,
    pub id: Option<&'a str>,
    pub headers: &'a [(&'static str, &'a str)],
}

/// A page's message, or a reference to it in the spool.
pub struct OutgoingPage<'a> {
    page: &'a Page,
    payload: Bytes,
    _spooled: Option<Spooled>,
}

impl<'a> OutgoingPage<'a> {
    pub fn new(page: &'a Page, spool: Option<&SpoolWriter>) -> Result<Self, PermanentError> {
        let mut payload = encode_within_limit(&PAGES, page)?;
        let spooled = spool.and_then(|spool| spool.write(&payload));
        if let Some(spooled) = &spooled {
            payload = spooled.reference.encode()?;
        }
        Ok(Self { page, payload, _spooled: spooled })
    }
}

#[derive(Debug, PartialEq)]
enum Sent {
    Stored,
    StreamIsFull,
    /// The server knows the id, and has no message for it. Clusters before 2.12 note an id before they store its
    /// message, and keep it for the whole duplicate window even if the stream then refuses the message.
    IdWithoutMessage,
}

impl Outgoing<'_> {
    fn build(&self, server_checks_id: bool) -> PublishMessage {
        let mut message = PublishMessage::build().payload(self.payload.clone());
        for &(name, value) in self.headers {
            message = message.header(name, value);
        }
        match self.id {
            Some(id) if server_checks_id => message.message_id(id),
            Some(id) => message.header(UNCHECKED_ID, id),
            None => message,
        }
    }
}

/// The id that a message was published with.
pub(crate) fn id_in(headers: &HeaderMap) -> Option<String> {
    headers.get(NATS_MESSAGE_ID).or_else(|| headers.get(UNCHECKED_ID)).map(ToString::to_string)
}

impl Bus {
    /// Sending an `id` again within NATS's duplicate window mostly stores nothing more, but may store a second copy.
    pub async fn publish<M: Serialize>(&self, stream: &Stream<M>, job: &JobId, id: &str, message: &M) -> Result<()> {
        let payload = encode_within_limit(stream, message)?;
        if self.may_bundle(stream.name) {
            return self.store_in_bundle(stream.name, job, id, payload).await;
        }
        self.store_with_id(stream.name, job, id, payload).await
    }

    /// As `publish`. After a failure it must be called with the same `page`, since the first may yet be stored.
    pub async fn publish_page(&self, page: &OutgoingPage<'_>) -> Result<()> {
        self.store_with_id(PAGES.name, &page.page.job, &page.page.capture, page.payload.clone()).await
    }

    pub(crate) async fn store_with_id(
        &self,
        stream: &'static str,
        job: &JobId,
        id: &str,
        payload: Bytes,
    ) -> Result<()> {
        let message = Outgoing { payload, id: Some(id), headers: &[] };
        self.store(self.shard_for(stream, Some(id)), job.as_str(), &message).await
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
        // In one shard, the messages keep the items' order.
        let shard = self.shard_for(stream.name, None);
        let mut unsent = vec![items];
        while let Some(run) = unsent.pop() {
            let payload = wire::encode(&wrap(job.clone(), run.to_vec()))?;
            if payload.len() <= MAX_MESSAGE_BYTES {
                self.store(shard, job.as_str(), &Outgoing { payload, ..Default::default() }).await?;
            } else if run.len() > 1 {
                let (first, second) = run.split_at(run.len() / 2);
                unsent.extend([second, first]);
            } else {
                result = Err(too_large(stream.name, payload.len()).into());
            }
        }
        result
    }

    /// Waits for as long as the stream is full. `last` ends the subject.
    #[boxed]
    pub(crate) async fn store<'a>(&self, shard: Shard, last: &str, message: &Outgoing<'a>) -> Result<()> {
        let gate =
            self.publish_gates.get(&shard).with_context(|| format!("no stage reads the stream `{}`", shard.stream))?;
        let subject = shard.subject(last);
        let storing = async {
            // If another publisher has found the stream full, this waits until that one has got through.
            drop(gate.lock().await);
            let mut server_checks_id = true;
            if self.send(&subject, message, &mut server_checks_id).await? == Sent::StreamIsFull {
                let _gate = gate.lock().await;
                let _paused = self.activity.pause_watchdog();
                while self.send(&subject, message, &mut server_checks_id).await? == Sent::StreamIsFull {
                    tokio::time::sleep(FULL_STREAM_PAUSE).await;
                }
            }
            anyhow::Ok(())
        };
        self.activity.call(Dependency::Nats, storing).await.with_context(|| format!("NATS did not store {subject}"))
    }

    /// Gives `Stored` or `StreamIsFull`. It turns `server_checks_id` off once the id stands in the message's way.
    async fn send(&self, subject: &str, message: &Outgoing<'_>, server_checks_id: &mut bool) -> Result<Sent> {
        let mut sent = self.send_once(subject, message.build(*server_checks_id)).await?;
        if sent == Sent::IdWithoutMessage {
            // The first copy may only be on its way. A second one does no harm, and a lost one would.
            *server_checks_id = false;
            sent = self.send_once(subject, message.build(false)).await?;
        }
        if sent == Sent::IdWithoutMessage {
            return Err(TransientError::mark(anyhow!("its acknowledgement names no place in the stream")));
        }
        Ok(sent)
    }

    async fn send_once(&self, subject: &str, message: PublishMessage) -> Result<Sent> {
        let result = match self.jetstream.send_publish(subject.to_owned(), message).await {
            Ok(acknowledgement) => acknowledgement.await,
            Err(error) => Err(error),
        };
        meaning_of(result).inspect_err(|_| self.streams_in_doubt.notify_one())
    }
}

fn meaning_of(answer: Result<PublishAck, PublishError>) -> Result<Sent> {
    let error = match answer {
        // NATS 2.10 says `{"seq":0,"duplicate":true}`, where 2.11 has an error.
        Ok(acknowledgement) if acknowledgement.sequence == 0 => return Ok(Sent::IdWithoutMessage),
        Ok(_) => return Ok(Sent::Stored),
        Err(error) => error,
    };
    let Some(refusal) = refusal(&error) else { return Err(TransientError::mark(error)) };
    match refusal.error_code() {
        ErrorCode::STREAM_DUPLICATE_MESSAGE_CONFLICT => Ok(Sent::IdWithoutMessage),
        // A full disk has the same code, and only the server's words tell it apart. That is an outage.
        ErrorCode::STREAM_STORE_FAILED if refusal.to_string().contains("maximum") => Ok(Sent::StreamIsFull),
        ErrorCode::STREAM_MESSAGE_EXCEEDS_MAXIMUM => Err(error.into()),
        _ => Err(TransientError::mark(error)),
    }
}

/// What the server answered, if it did.
fn refusal(error: &PublishError) -> Option<&jetstream::Error> {
    error.source()?.downcast_ref()
}

fn encode_within_limit<M: Serialize>(stream: &Stream<M>, message: &M) -> Result<Bytes, PermanentError> {
    let payload = wire::encode(message)?;
    if payload.len() > MAX_MESSAGE_BYTES {
        return Err(too_large(stream.name, payload.len()));
    }
    Ok(payload)
}

fn too_large(stream: &str, bytes: usize) -> PermanentError {
    PermanentError(format!("a message of {bytes} bytes is too large for `{stream}`"))
}

#[cfg(test)]
mod tests {
    use async_nats::jetstream::context::PublishErrorKind;

    use super::*;

    #[test]
    fn error_10158_of_nats_2_11_is_an_id_without_a_message() {
        let answer = r#"{"code":409,"err_code":10158,"description":"duplicate message id is in process"}"#;
        let refusal: jetstream::Error = serde_json::from_str(answer).unwrap();
        let error = PublishError::with_source(PublishErrorKind::Other, refusal);
        assert_eq!(meaning_of(Err(error)).unwrap(), Sent::IdWithoutMessage);
    }
}
