//! Moving one stream's messages into files of the archive.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use anyhow::Result;
use futures_util::StreamExt;
use futures_util::stream::BoxStream;
use seine_archive::{Archive, FinishedFile};
use seine_bus::{AckHandle, Batching, Delivery, Flush};
use seine_model::failure::PermanentError;
use seine_model::topology::Stream;
use seine_runtime::{Context, DeferredHandler, crash_point, keep_alive, retry_transient};
use seine_telemetry::Counter;
use tokio::task::{JoinError, JoinSet};
use tokio::time::{Interval, interval};

use crate::file_builder::FileBuilder;
use crate::open_files::{Limits, OpenFile, OpenFiles};

const BATCHING: Batching = Batching { most: 256, bytes: Batching::MAX_BYTES, rest_ms: 10, longest_rest_ms: 100 };
/// With this many under way, no more messages are taken. That bounds memory while the store is slow or down.
const MAX_UPLOADS: usize = 2;
const CHECK_AGES_EVERY: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub struct Meters {
    pub bytes: Counter,
    pub files: Counter,
}

struct Packer<'a, B> {
    context: &'a Context,
    archive: &'a Archive,
    meters: &'a Meters,
    stream: &'static str,
    files: OpenFiles<B, AckHandle>,
    /// The sequences of the messages that are in a file, until their batch has succeeded. After an error the loop hands
    /// them over again, and their file may be on its way by then.
    appended: HashSet<u64>,
    uploads: JoinSet<Result<(), PermanentError>>,
    flushes: BoxStream<'static, Flush>,
    age_checks: Interval,
    ack_extensions: Interval,
}

enum PackerEvent {
    Flush(Flush),
    UploadEnded(Result<Result<(), PermanentError>, JoinError>),
    CheckAges,
    ExtendAckWait,
}

/// Runs until shutdown, and then stores the files that are still open.
pub async fn run<B: FileBuilder>(
    context: &Context,
    archive: &Archive,
    meters: &Meters,
    stream: &Stream<B::Message>,
    limits: Limits,
) -> Result<()> {
    let mut packer = Packer::<B> {
        context,
        archive,
        meters,
        stream: stream.name,
        files: OpenFiles::new(limits),
        appended: HashSet::new(),
        uploads: JoinSet::new(),
        flushes: context.bus.flushes().await?,
        age_checks: interval(CHECK_AGES_EVERY),
        ack_extensions: interval(context.settings.nats.ack_wait.duration() / 3),
    };
    context.consume_deferred(stream, BATCHING, &mut packer).await?;
    let rest = packer.files.take(|_, _| true);
    packer.upload(rest)?;
    for upload in packer.uploads.join_all().await {
        upload?;
    }
    Ok(())
}

impl<B: FileBuilder> DeferredHandler<B::Message> for Packer<'_, B> {
    type Event = PackerEvent;

    async fn take(&mut self, batch: Vec<B::Message>, deliveries: &[&Delivery]) -> Result<Vec<AckHandle>> {
        for (message, delivery) in batch.into_iter().zip(deliveries) {
            if self.appended.contains(&delivery.ack.sequence) {
                continue;
            }
            let message = B::complete(self.archive, message).await?;
            self.append(&message, delivery)?;
            self.appended.insert(delivery.ack.sequence);
            self.upload_due()?;
        }
        for delivery in deliveries {
            self.appended.remove(&delivery.ack.sequence);
        }
        // A message is acknowledged only once its file is stored.
        Ok(Vec::new())
    }

    fn has_room(&self) -> bool {
        self.uploads.len() < MAX_UPLOADS
    }

    async fn next_event(&mut self) -> PackerEvent {
        tokio::select! {
            Some(flush) = self.flushes.next() => PackerEvent::Flush(flush),
            Some(result) = self.uploads.join_next() => PackerEvent::UploadEnded(result),
            _ = self.age_checks.tick() => PackerEvent::CheckAges,
            _ = self.ack_extensions.tick() => PackerEvent::ExtendAckWait,
        }
    }

    async fn on_event(&mut self, event: PackerEvent) -> Result<()> {
        match event {
            PackerEvent::Flush(flush) => {
                let wanted = self.files.take(|job, first_sequence| B::is_wanted(&flush, job, first_sequence));
                self.upload(wanted)?;
            }
            // If the stage ends here, the file's messages are delivered again.
            PackerEvent::UploadEnded(result) => result??,
            PackerEvent::CheckAges => self.upload_due()?,
            PackerEvent::ExtendAckWait => self.context.bus.extend_ack_wait(self.files.acks()).await,
        }
        Ok(())
    }
}

impl<B: FileBuilder> Packer<'_, B> {
    fn append(&mut self, message: &B::Message, delivery: &Delivery) -> Result<()> {
        let job = B::job(message);
        let file = self.files.open(job, Instant::now(), || B::new(job));
        // A message that is delivered again while its file is open is in that file already.
        if !file.acks.contains_key(&delivery.ack.sequence) {
            file.builder.append(message)?;
            file.bytes += delivery.payload.len().max(B::extra_bytes(message)) as u64;
        }
        file.acks.insert(delivery.ack.sequence, delivery.ack.clone());
        Ok(())
    }

    fn upload_due(&mut self) -> Result<()> {
        let due = self.files.take_due(Instant::now());
        self.upload(due)
    }

    /// An upload is tried until it succeeds, and its messages stay ours meanwhile.
    fn upload(&mut self, files: Vec<OpenFile<B, AckHandle>>) -> Result<()> {
        for file in files {
            let finished = file.builder.finish()?;
            let acks: Vec<AckHandle> = file.acks.into_values().collect();
            let archive = self.archive.clone();
            let bus = self.context.bus.clone();
            let meters = self.meters.clone();
            let stream = self.stream;
            self.uploads.spawn(async move {
                tokio::select! {
                    stored = store(&archive, &finished, stream) => stored?,
                    never = keep_alive(&bus, &acks) => match never {},
                }
                meters.bytes.inc_by(finished.bytes());
                meters.files.inc();
                bus.ack(&acks).await;
                Ok(())
            });
        }
        Ok(())
    }
}

async fn store(archive: &Archive, finished: &FinishedFile, stream: &str) -> Result<(), PermanentError> {
    crash_point(format_args!("archiver.{stream}.sealed"));
    retry_transient(|| archive.store_warc(finished)).await?;
    crash_point(format_args!("archiver.{stream}.unindexed"));
    retry_transient(|| archive.store_parts(finished)).await?;
    crash_point(format_args!("archiver.{stream}.stored"));
    Ok(())
}
