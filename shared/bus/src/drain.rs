//! Waiting until the stages have handled all of a job's messages.
//!
//! A stage acknowledges a message only after it has published what follows from it. So each stream's last sequence is
//! read only once the streams before it have been drained.

use std::ops::Range;
use std::time::Duration;

use anyhow::{Result, anyhow};
use futures_util::future::try_join_all;
use futures_util::{StreamExt, TryStreamExt};
use seine_model::failure::TransientError;
use seine_model::job::JobId;
use seine_model::message::wire;
use seine_model::topology::{self, PAGES, Stage};
use tokio::time::{Instant, sleep, timeout_at};

use crate::names::Shard;
use crate::received::covers;
use crate::signals::decoded;
use crate::{Bus, Flush, boxed, names};

const FIRST_PAUSE: Duration = Duration::from_millis(5);
const LONGEST_PAUSE: Duration = Duration::from_millis(250);
/// An archiver that has died or lost its connection cannot say what it had received. So after this long all jobs'
/// segments are asked for, and the consumer's acknowledgements decide.
const CONFIRMATION_TIMEOUT: Duration = Duration::from_secs(5);
/// A consumer reads one replica of its stream. If that replica lacks a message, the consumer never reaches the stream's
/// last sequence. One that has had nothing to do for this long is taken to have got all that it will get.
const IDLE_TIMEOUT: Duration = Duration::from_secs(15);
const LOST_MESSAGE_FLUSHES: usize = 4;

impl Bus {
    /// Waits for everything that could still admit a URL or make a part of a row.
    #[boxed]
    pub async fn drain_discovery(&self, job: &JobId) -> Result<()> {
        for consumer in topology::discovery_order() {
            let drain =
                async |shard| self.drain(shard, consumer.stage, job, self.last_sequence(shard).await?, None).await;
            try_join_all(self.shards_of(consumer.stream).map(drain)).await?;
        }
        Ok(())
    }

    /// Has the job's open files written to the archive, and waits for that.
    #[boxed]
    pub async fn flush_and_drain(&self, job: &JobId) -> Result<()> {
        for consumer in topology::flushed_consumers() {
            let shards = self.shards_of(consumer.stream);
            try_join_all(shards.map(|shard| self.flush_and_drain_shard(shard, consumer.stage, job))).await?;
        }
        Ok(())
    }

    async fn flush_and_drain_shard(&self, shard: Shard, stage: Stage, job: &JobId) -> Result<()> {
        let through = self.last_sequence(shard).await?;
        let mut flush = Flush::rows_of(job);
        if shard.stream == PAGES.name {
            if self.flush_own_segments(shard, stage, job, through).await? {
                return Ok(());
            }
            flush = Flush::pages_through(shard.number, through);
        }
        self.drain(shard, stage, job, through, Some(&flush)).await
    }

    /// Has the archivers store what they hold of the job, even if NATS has lost those messages. No stream can tell
    /// when that is done, so it allows them a fixed time. What comes later is found by the check before the job's end.
    #[boxed]
    pub async fn flush_lost_messages(&self, job: &JobId) {
        // An archiver may still be connecting again, and miss the first.
        for _ in 0..LOST_MESSAGE_FLUSHES {
            self.flush(&Flush::all_of(job)).await;
            sleep(LONGEST_PAUSE).await;
        }
    }

    /// Asks for this job's segments alone. Says whether its pages up to `through` are known to be stored.
    async fn flush_own_segments(&self, shard: Shard, stage: Stage, job: &JobId, through: u64) -> Result<bool> {
        let flush = wire::encode(&Flush { rows_of: Some(job.clone()), ..Flush::pages_through(shard.number, through) })?;
        let inbox = self.client.new_inbox();
        let mut confirmations = decoded::<Vec<Range<u64>>>(self.call(self.client.subscribe(inbox.clone())).await?);
        let mut deadline = Instant::now() + CONFIRMATION_TIMEOUT;
        let mut pause = FIRST_PAUSE;
        let mut confirmed = Vec::new();
        loop {
            let info = self.consumer_info(shard, stage).await?;
            if covers(&mut confirmed, info.ack_floor.stream_sequence, through) {
                return Ok(true);
            }
            // While the archivers have not even received the pages, asking for more segments would not help.
            if info.delivered.stream_sequence < through && info.num_pending > 0 {
                deadline = Instant::now() + CONFIRMATION_TIMEOUT;
            }
            if Instant::now() > deadline {
                return Ok(false);
            }
            confirmed.dedup();
            self.call(self.client.publish_with_reply(names::FLUSH, inbox.clone(), flush.clone())).await?;
            let pause_ends_at = Instant::now() + pause;
            while let Ok(Some(ranges)) = timeout_at(pause_ends_at, confirmations.next()).await {
                confirmed.extend(ranges);
            }
            pause = (pause * 3 / 2).min(LONGEST_PAUSE);
        }
    }

    /// A flush is repeated while we wait, since a replica may take a message after it has heard the last one.
    async fn drain(
        &self,
        shard: Shard,
        stage: Stage,
        job: &JobId,
        mut through: u64,
        flush: Option<&Flush>,
    ) -> Result<()> {
        let mut pause = FIRST_PAUSE;
        let mut busy_at = Instant::now();
        loop {
            let info = self.consumer_info(shard, stage).await?;
            if info.num_pending > 0 || info.num_ack_pending > 0 {
                busy_at = Instant::now();
            }
            // Other jobs' messages can hold the floor down, so it is enough that the stream has none of this job.
            if info.ack_floor.stream_sequence >= through
                || self.has_none_of(job, shard, through).await?
                || busy_at.elapsed() > IDLE_TIMEOUT
            {
                return Ok(());
            }
            if let Some(flush) = flush {
                self.flush(flush).await;
            }
            sleep(pause).await;
            // If NATS has lost messages meanwhile, the stream may never reach that sequence again.
            if pause == LONGEST_PAUSE {
                through = through.min(self.last_sequence(shard).await?);
            }
            pause = (pause * 3 / 2).min(LONGEST_PAUSE);
        }
    }

    async fn last_sequence(&self, shard: Shard) -> Result<u64> {
        Ok(self.call(self.stream(shard).await?.get_info()).await?.state.last_sequence)
    }

    /// Fails if the stream has gone back to before the sequence `through`.
    pub(crate) async fn has_none_of(&self, job: &JobId, shard: Shard, through: u64) -> Result<bool> {
        let stream = self.stream(shard).await?;
        let mut subjects = self.call(stream.info_with_subjects(shard.subject(job.as_str()))).await?;
        if subjects.info.state.last_sequence < through {
            // That sequence may never come again, so the wait must start over.
            return Err(TransientError::mark(anyhow!("NATS has lost the latest messages on `{}`", shard.stream)));
        }
        Ok(self.call(subjects.try_next()).await?.is_none())
    }
}
