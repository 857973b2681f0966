//! Waiting until the stages have handled all of a job's messages.
//!
//! A stage acknowledges a message only after it has published what follows from it. So each stream's last sequence is
//! read only once the streams before it have been drained.

use std::time::Duration;

use anyhow::Result;
use futures_util::TryStreamExt;
use seine_model::job::JobId;
use seine_model::topology::{self, Consumer, PAGES};
use tokio::time::sleep;

use crate::{Bus, Flush, boxed, names};

const FIRST_PAUSE: Duration = Duration::from_millis(5);
const LONGEST_PAUSE: Duration = Duration::from_millis(250);

impl Bus {
    /// Waits for everything that could still admit a URL or make a part of a row.
    #[boxed]
    pub async fn drain_discovery(&self, job: &JobId) -> Result<()> {
        for consumer in topology::discovery_order() {
            let through = self.last_sequence(consumer.stream).await?;
            self.drain(consumer, job, through, None).await?;
        }
        Ok(())
    }

    /// Has the job's open files written to the archive, and waits for that.
    #[boxed]
    pub async fn flush_and_drain(&self, job: &JobId) -> Result<()> {
        for consumer in topology::flushed_consumers() {
            let through = self.last_sequence(consumer.stream).await?;
            let pages_through = if consumer.stream == PAGES.name { through } else { 0 };
            let flush = Flush { pages_through, rows_of: Some(job.clone()) };
            self.drain(consumer, job, through, Some(&flush)).await?;
        }
        Ok(())
    }

    /// A flush is repeated while we wait, since a replica may take a message after it has heard the last one.
    async fn drain(&self, consumer: Consumer, job: &JobId, through: u64, flush: Option<&Flush>) -> Result<()> {
        let mut pause = FIRST_PAUSE;
        while !self.has_acknowledged(consumer, job, through).await? {
            if let Some(flush) = flush {
                self.flush(flush).await;
            }
            sleep(pause).await;
            pause = (pause * 3 / 2).min(LONGEST_PAUSE);
        }
        Ok(())
    }

    async fn last_sequence(&self, stream: &str) -> Result<u64> {
        Ok(self.call(self.stream(stream).await?.get_info()).await?.state.last_sequence)
    }

    /// Whether the stage has acknowledged each of the job's messages up to the sequence `through`.
    async fn has_acknowledged(&self, consumer: Consumer, job: &JobId, through: u64) -> Result<bool> {
        if self.consumer_info(consumer).await?.ack_floor.stream_sequence >= through {
            return Ok(true);
        }
        // Other jobs' messages can hold the floor down, so it is enough that the stream has none of this job.
        let stream = self.stream(consumer.stream).await?;
        let mut subjects = self.call(stream.info_with_subjects(names::subject(consumer.stream, job.as_str()))).await?;
        Ok(self.call(subjects.try_next()).await?.is_none())
    }
}
