//! Moving one lane's messages into files of the archive.

use std::time::{Duration, Instant};

use anyhow::Result;
use futures_util::StreamExt;
use seine_archive::{Archive, SealedSegment};
use seine_bus::lanes::{Feed, Lane};
use seine_bus::{Batching, Delivery, Flush, Receipt};
use seine_model::fault::Fault;
use seine_model::job::JobId;
use seine_model::stage::Stage;
use seine_model::wire;
use seine_runtime::{Context, crash_if_poisoned, crash_point, is_suspect, keep_alive, patiently, receive};
use seine_telemetry::Counter;
use serde::de::DeserializeOwned;
use tokio::task::JoinSet;
use tokio::time::interval;

use crate::shelf::{Limits, Open, Shelf};

const BATCHING: Batching = Batching { most: 256, bytes: Batching::MAX_BYTES, rest_ms: 10, longest_rest_ms: 100 };
/// With this many under way, no more messages are taken. That bounds memory while the store is slow or down.
const MAX_UPLOADS: usize = 2;
const LOOK_EVERY: Duration = Duration::from_secs(1);

/// A file that is being filled from a lane.
pub trait Draft: Sized {
    type Message: DeserializeOwned + Clone;

    /// Fetches what the message only refers to.
    async fn complete(_archive: &Archive, message: Self::Message) -> Result<Self::Message> {
        Ok(message)
    }

    /// At least the size that the completed message has in the file, if that can exceed its size on the bus.
    fn extra_bytes(_message: &Self::Message) -> usize {
        0
    }

    fn job(message: &Self::Message) -> &JobId;
    fn is_wanted(flush: &Flush, job: &JobId, first_sequence: u64) -> bool;
    fn new(job: &JobId) -> Self;
    fn append(&mut self, message: &Self::Message) -> Result<()>;
    fn seal(self) -> Result<SealedSegment>;
}

#[derive(Clone)]
pub struct Meters {
    pub bytes: Counter,
    pub files: Counter,
}

struct Packer<'a, D> {
    context: &'a Context,
    archive: &'a Archive,
    meters: &'a Meters,
    feed: Feed,
    shelf: Shelf<D, Receipt>,
    uploads: JoinSet<Result<(), Fault>>,
}

pub async fn run<D: Draft>(
    context: &Context,
    archive: &Archive,
    meters: &Meters,
    lane: &Lane<D::Message>,
    limits: Limits,
) -> Result<()> {
    let feed = lane.feed(Stage::Archiver);
    let (mut inbox, mut flushes) = (context.bus.inbox(feed, BATCHING).await?, context.bus.flushes().await?);
    let mut packer = Packer::<D> { context, archive, meters, feed, shelf: Shelf::new(limits), uploads: JoinSet::new() };
    let (mut looks, mut keeps) = (interval(LOOK_EVERY), interval(context.settings.nats.ack_wait.duration() / 3));
    loop {
        tokio::select! {
            () = context.shutdown.cancelled() => break,
            batch = receive(&mut inbox), if packer.uploads.len() < MAX_UPLOADS => {
                context.metered(lane.name, batch.len(), packer.add(batch)).await?;
            }
            Some(flush) = flushes.next() => {
                let wanted = packer.shelf.take(|job, first_sequence| D::is_wanted(&flush, job, first_sequence));
                packer.upload(wanted)?;
            }
            Some(upload) = packer.uploads.join_next() => upload??,
            _ = keeps.tick() => context.bus.keep(packer.shelf.receipts()).await,
            _ = looks.tick() => packer.upload_ripe()?,
        }
    }
    packer.add(inbox.close().await).await?;
    let rest = packer.shelf.take(|_, _| true);
    packer.upload(rest)?;
    Ok(packer.uploads.join_all().await.into_iter().collect::<Result<(), Fault>>()?)
}

impl<D: Draft> Packer<'_, D> {
    async fn add(&mut self, batch: Vec<Delivery>) -> Result<()> {
        for delivery in batch {
            let (context, feed) = (self.context, self.feed);
            let shelving = self.shelve(&delivery);
            let result =
                if is_suspect(&delivery) { context.watched(feed, &delivery, shelving).await } else { shelving.await };
            if let Err(fault) = result {
                context.bury(feed, &delivery, &fault).await?;
            }
            self.upload_ripe()?;
        }
        Ok(())
    }

    async fn shelve(&mut self, delivery: &Delivery) -> Result<(), Fault> {
        crash_if_poisoned(&delivery.payload);
        let message: D::Message = wire::decode(&delivery.payload)?;
        let message = patiently(|| D::complete(self.archive, message.clone())).await?;
        let open = self.shelf.open(D::job(&message), Instant::now(), || D::new(D::job(&message)));
        if !open.receipts.contains_key(&delivery.receipt.sequence) {
            open.draft.append(&message).map_err(|error| Fault(format!("{error:#}")))?;
            open.bytes += delivery.payload.len().max(D::extra_bytes(&message)) as u64;
        }
        open.receipts.insert(delivery.receipt.sequence, delivery.receipt.clone());
        Ok(())
    }

    fn upload_ripe(&mut self) -> Result<()> {
        let ripe = self.shelf.take_ripe(Instant::now());
        self.upload(ripe)
    }

    /// An upload is tried until it succeeds, and its messages stay ours meanwhile.
    fn upload(&mut self, files: Vec<Open<D, Receipt>>) -> Result<()> {
        for Open { draft, receipts, .. } in files {
            let (sealed, archive, bus) = (draft.seal()?, self.archive.clone(), self.context.bus.clone());
            let receipts: Vec<Receipt> = receipts.into_values().collect();
            let (meters, lane) = (self.meters.clone(), self.feed.lane);
            self.uploads.spawn(async move {
                tokio::select! {
                    stored = store(&archive, &sealed, lane) => stored?,
                    never = keep_alive(&bus, &receipts) => match never {},
                }
                meters.bytes.inc_by(sealed.bytes());
                meters.files.inc();
                bus.ack(&receipts).await;
                Ok(())
            });
        }
        Ok(())
    }
}

async fn store(archive: &Archive, sealed: &SealedSegment, lane: &str) -> Result<(), Fault> {
    crash_point(format_args!("archiver.{lane}.sealed"));
    patiently(|| archive.store_warc(sealed)).await?;
    crash_point(format_args!("archiver.{lane}.unindexed"));
    patiently(|| archive.store_parts(sealed)).await?;
    crash_point(format_args!("archiver.{lane}.stored"));
    Ok(())
}
