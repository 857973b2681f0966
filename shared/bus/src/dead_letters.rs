//! Dead letters: messages that met a permanent error, kept unchanged with its cause.

use anyhow::{Context, Result};
use async_nats::HeaderMap;
use async_nats::jetstream::message::StreamMessage;
use async_nats::jetstream::stream::RawMessageErrorKind;
use bytes::Bytes;
use seine_model::failure::TransientError;
use seine_model::job::JobId;
use seine_model::topology;

use crate::names::Shard;
use crate::publish::{Outgoing, id_in};
use crate::{Bus, Delivery, MAX_MESSAGE_BYTES, boxed, names};

const DEAD: Shard = Shard::first(names::DEAD);
const SUBJECT: &str = "Seine-Subject";
const CAUSE: &str = "Seine-Cause";
const MAX_CAUSE_CHARS: usize = 500;

pub struct DeadLetter {
    /// The [`Delivery::name`] of the message.
    pub name: String,
    pub stream: &'static str,
    pub cause: String,
    sequence: u64,
    payload: Bytes,
}

/// A dead letter without its message.
pub struct DeadLetterSummary {
    pub job: Option<JobId>,
    pub stage: String,
    pub cause: String,
}

impl DeadLetter {
    /// The name without the stage, which is the same for the letters that two stages made of one page.
    pub fn original(&self) -> &str {
        self.name.split_once('.').map_or(&self.name, |(_stage, original)| original)
    }
}

impl Bus {
    pub async fn dead_letter(&self, delivery: &Delivery, cause: &str) -> Result<()> {
        let cause: String = cause.chars().filter(|c| !c.is_control()).take(MAX_CAUSE_CHARS).collect();
        // Only a message that Seine did not write can be longer.
        let payload = delivery.payload.slice(..delivery.payload.len().min(MAX_MESSAGE_BYTES));
        let name = delivery.name();
        let headers = [(SUBJECT, delivery.subject.as_str()), (CAUSE, cause.as_str())];
        let letter = Outgoing { payload, id: Some(&name), headers: &headers };
        self.store(DEAD, delivery.consumer.stage.name(), &letter).await
    }

    #[boxed]
    pub async fn dead_letters(&self, job: &JobId) -> Result<Vec<DeadLetter>> {
        let shards = self.all_shards();
        let mut letters = Vec::new();
        let mut from = 1;
        while let Some(letter) = self.first_dead_letter(from).await? {
            from = letter.sequence + 1;
            let subject = header(&letter.headers, SUBJECT);
            if let Some(shard) = shards.iter().find(|shard| shard.subject(job.as_str()) == subject) {
                letters.push(DeadLetter {
                    name: id_in(&letter.headers).unwrap_or_default(),
                    stream: shard.stream,
                    cause: header(&letter.headers, CAUSE),
                    sequence: letter.sequence,
                    payload: letter.payload,
                });
            }
        }
        Ok(letters)
    }

    /// How many dead letters all jobs have together, and the oldest of them.
    #[boxed]
    pub async fn dead_letter_summaries(&self, most: usize) -> Result<(u64, Vec<DeadLetterSummary>)> {
        let count = self.call(self.stream(DEAD).await?.get_info()).await?.state.messages;
        let mut oldest = Vec::new();
        let mut from = 1;
        while oldest.len() < most.min(count as usize)
            && let Some(letter) = self.first_dead_letter(from).await?
        {
            from = letter.sequence + 1;
            oldest.push(DeadLetterSummary {
                job: names::job_of(&header(&letter.headers, SUBJECT)),
                stage: letter.subject.rsplit('.').next().unwrap_or_default().to_owned(),
                cause: header(&letter.headers, CAUSE),
            });
        }
        Ok((count, oldest))
    }

    /// Publishes the message again where it came from.
    pub async fn requeue(&self, job: &JobId, letter: &DeadLetter) -> Result<()> {
        self.store(
            self.shard_for(letter.stream, None),
            job.as_str(),
            &Outgoing { payload: letter.payload.clone(), ..Default::default() },
        )
        .await
    }

    #[boxed]
    pub async fn discard(&self, letter: &DeadLetter) -> Result<()> {
        self.call(self.stream(DEAD).await?.delete_message(letter.sequence)).await?;
        Ok(())
    }

    /// Removes all that the streams hold of an ended job: its pages in the replay window, and its dead letters.
    #[boxed]
    pub async fn purge(&self, job: &JobId) -> Result<()> {
        for shard in self.all_shards() {
            let purging = self.stream(shard).await?.purge().filter(shard.subject(job.as_str()));
            self.call(purging.into_future()).await?;
        }
        for letter in self.dead_letters(job).await? {
            self.discard(&letter).await?;
        }
        Ok(())
    }

    /// Of all streams that carry jobs' messages.
    fn all_shards(&self) -> Vec<Shard> {
        topology::streams().into_iter().flat_map(|stream| self.shards_of(stream)).collect()
    }

    async fn first_dead_letter(&self, from_sequence: u64) -> Result<Option<StreamMessage>> {
        let stream = self.stream(DEAD).await?;
        let of_any_stage = DEAD.subject("*");
        match stream.get_first_raw_message_by_subject(&of_any_stage, from_sequence).await {
            Ok(letter) => Ok(Some(letter)),
            Err(error) if error.kind() == RawMessageErrorKind::NoMessageFound => Ok(None),
            Err(error) => Err(TransientError::mark(error)).context("NATS did not give the dead letters"),
        }
    }
}

fn header(headers: &HeaderMap, name: &'static str) -> String {
    headers.get(name).map(ToString::to_string).unwrap_or_default()
}
