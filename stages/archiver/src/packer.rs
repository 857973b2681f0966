//! Moving one stream's messages into files of the archive.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::convert::Infallible;
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result};
use futures_util::StreamExt;
use futures_util::future::join_all;
use futures_util::stream::BoxStream;
use seine_archive::{Archive, FinishedFile};
use seine_bus::{AckHandle, Batching, Bus, Delivery, FlushRequest, MessageKey, Received};
use seine_model::failure::PermanentError;
use seine_model::job::JobId;
use seine_model::topology::{PAGES, Stream};
use seine_runtime::{Context, DeferredHandler, crash_point, keep_alive, retry_transient};
use seine_telemetry::Counter;
use tokio::task::{self, JoinError, JoinSet};
use tokio::time::{Interval, interval, sleep};

use crate::file_builder::FileBuilder;
use crate::open_files::{Limits, OpenFile, OpenFiles};

const BATCHING: Batching = Batching { most: 64, bytes: 2 << 20, rest_ms: 10, rest_ms_a_mib: 0, longest_rest_ms: 100 };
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
    files: &'a RefCell<OpenFiles<B, AckHandle>>,
    received: Received,
    /// The keys of the messages that are in a file, until their batch has succeeded. After an error the loop hands
    /// them over again, and their file may be on its way by then.
    appended: HashSet<MessageKey>,
    uploads: JoinSet<Result<(), PermanentError>>,
    /// The job and the first messages of each file that is being uploaded.
    uploading: HashMap<task::Id, (JobId, Vec<MessageKey>)>,
    flushes: BoxStream<'static, FlushRequest>,
    age_checks: Interval,
}

enum PackerEvent {
    Flush(FlushRequest),
    UploadEnded(Result<(task::Id, Result<(), PermanentError>), JoinError>),
    CheckAges,
}

/// Runs until shutdown, and then stores the files that are still open.
pub async fn run<B: FileBuilder>(
    context: &Context,
    archive: &Archive,
    meters: &Meters,
    stream: &Stream<B::Message>,
    limits: Limits,
) -> Result<()> {
    let files = RefCell::new(OpenFiles::new(limits));
    let mut packer = Packer::<B> {
        context,
        archive,
        meters,
        stream: stream.name,
        files: &files,
        received: Received::default(),
        appended: HashSet::new(),
        uploads: JoinSet::new(),
        uploading: HashMap::new(),
        flushes: context.bus.flushes().await?,
        age_checks: interval(CHECK_AGES_EVERY),
    };
    tokio::select! {
        result = context.consume_deferred(stream, BATCHING, &mut packer) => result?,
        never = keep_open_files_alive(&context.bus, &files) => match never {},
    }
    let rest = files.borrow_mut().take(|_, _| true);
    packer.upload(rest)?;
    for upload in packer.uploads.join_all().await {
        upload?;
    }
    Ok(())
}

/// It runs beside the consume loop, since a batch can wait for the archive for any length of time.
async fn keep_open_files_alive<B>(bus: &Bus, files: &RefCell<OpenFiles<B, AckHandle>>) -> Infallible {
    loop {
        sleep(bus.settings().extension_interval()).await;
        let acks: Vec<AckHandle> = files.borrow().acks().cloned().collect();
        bus.extend_ack_wait(&acks).await;
    }
}

impl<B: FileBuilder> DeferredHandler<B::Message> for Packer<'_, B> {
    type Event = PackerEvent;

    async fn take(&mut self, batch: Vec<B::Message>, deliveries: &[&Delivery]) -> Result<Vec<AckHandle>> {
        let mut stored = Vec::new();
        for (message, delivery) in batch.into_iter().zip(deliveries) {
            if B::is_stored(&message) {
                self.received.add(&delivery.ack);
                stored.push(delivery.ack.clone());
                continue;
            }
            if self.appended.contains(&delivery.ack.message_key()) {
                continue;
            }
            let message = B::complete(self.archive, message).await?;
            self.open_file_for(B::job(&message)).await?;
            self.append(&message, delivery)?;
            self.appended.insert(delivery.ack.message_key());
            self.received.add(&delivery.ack);
            self.upload_due()?;
        }
        for delivery in deliveries {
            self.appended.remove(&delivery.ack.message_key());
        }
        let waits: Vec<_> = self.files.borrow().builders().map(B::until_it_has_room).collect();
        join_all(waits).await;
        // Any other message is acknowledged only once its file is stored.
        Ok(stored)
    }

    fn has_room(&self) -> bool {
        self.uploads.len() < MAX_UPLOADS
    }

    async fn next_event(&mut self) -> PackerEvent {
        tokio::select! {
            Some(request) = self.flushes.next() => PackerEvent::Flush(request),
            Some(result) = self.uploads.join_next_with_id() => PackerEvent::UploadEnded(result),
            _ = self.age_checks.tick() => PackerEvent::CheckAges,
        }
    }

    async fn on_event(&mut self, event: PackerEvent) -> Result<()> {
        match event {
            PackerEvent::Flush(request) => self.flush(&request).await?,
            // If the stage ends here, the file's messages are delivered again.
            PackerEvent::UploadEnded(ended) => {
                let (upload, result) = ended?;
                result?;
                self.uploading.remove(&upload);
            }
            PackerEvent::CheckAges => self.upload_due()?,
        }
        Ok(())
    }
}

impl<B: FileBuilder> Packer<'_, B> {
    /// A flush is repeated until it is confirmed, so the one that starts an upload need not wait for it.
    async fn flush(&mut self, request: &FlushRequest) -> Result<()> {
        // Any other stream is a work queue, which shows by itself what is left of a job, and so needs no confirmation.
        let is_of_pages = self.stream == PAGES.name;
        let flush = &request.flush;
        let is_wanted = |job: &JobId, first_messages: &[MessageKey]| {
            if is_of_pages {
                first_messages.iter().any(|page| flush.asks_for_page(job, *page))
            } else {
                flush.rows_of.as_ref() == Some(job)
            }
        };
        let wanted = self.files.borrow_mut().take(is_wanted);
        self.upload(wanted)?;
        let is_uploading = self.uploading.values().any(|(job, first_messages)| is_wanted(job, first_messages));
        if is_of_pages && !is_uploading {
            self.context.bus.confirm_flush(request, &self.received).await;
        }
        Ok(())
    }

    async fn open_file_for(&mut self, job: &JobId) -> Result<()> {
        if self.files.borrow_mut().get_mut(job).is_none() {
            let builder = B::begin(self.archive, job).await?;
            self.files.borrow_mut().open(job, Instant::now(), builder);
        }
        Ok(())
    }

    fn append(&mut self, message: &B::Message, delivery: &Delivery) -> Result<()> {
        let key = delivery.ack.message_key();
        let mut files = self.files.borrow_mut();
        let file = files.get_mut(B::job(message)).context("the job has no open file")?;
        // A message that is delivered again while its file is open is in that file already.
        if !file.acks.contains_key(&key) {
            file.builder.append(message)?;
            file.bytes += delivery.payload.len().max(B::extra_bytes(message)) as u64;
        }
        file.acks.insert(key, delivery.ack.clone());
        Ok(())
    }

    fn upload_due(&mut self) -> Result<()> {
        let due = self.files.borrow_mut().take_due(Instant::now());
        self.upload(due)
    }

    /// An upload is tried until it succeeds, and its messages stay ours meanwhile.
    fn upload(&mut self, files: Vec<OpenFile<B, AckHandle>>) -> Result<()> {
        for file in files {
            let first_messages = file.first_messages();
            let finished = file.builder.finish()?;
            let acks: Vec<AckHandle> = file.acks.into_values().collect();
            let archive = self.archive.clone();
            let bus = self.context.bus.clone();
            let meters = self.meters.clone();
            let stream = self.stream;
            let upload = self.uploads.spawn(async move {
                tokio::select! {
                    stored = store(&archive, &finished, stream) => stored?,
                    never = keep_alive(&bus, &acks) => match never {},
                }
                meters.bytes.inc_by(finished.bytes());
                meters.files.inc();
                bus.ack(&acks).await;
                Ok(())
            });
            self.uploading.insert(upload.id(), (file.job, first_messages));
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
