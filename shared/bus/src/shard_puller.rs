//! Receiving from one shard. One pull is open at a time, which bounds what a replica holds in messages and in bytes.
//!
//! A pull ends as soon as it has brought what there is. One that stayed open would have the server write, and us wake,
//! for every single message.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use async_nats::{Message, StatusCode, Subject, Subscriber, jetstream};
use futures_util::{FutureExt, StreamExt};
use seine_model::topology::Consumer;
use tokio::time::{Instant, sleep, sleep_until, timeout_at};

use crate::acks::Epoch;
use crate::names::Shard;
use crate::publish::id_in;
use crate::spool::{Reference, SpoolReader, Unread};
use crate::{AckHandle, Batching, Bus, Delivery};

const PULL_EXPIRY: Duration = Duration::from_secs(2);
/// Renewing pulls is most of what an idle deployment does. But a pull that dies with another node of a cluster is missed
/// only at its expiry, so the longer one is for a shard that has brought nothing for `IDLE_AFTER`.
const IDLE_PULL_EXPIRY: Duration = Duration::from_secs(8);
const IDLE_AFTER: Duration = Duration::from_secs(10);
/// How long after its expiry a silent pull is taken for lost, as happens when the server restarts.
const PULL_GRACE: Duration = Duration::from_secs(1);
const CHECK_PULL_EVERY: Duration = PULL_EXPIRY.saturating_add(PULL_GRACE);
/// The server can refuse pull after pull at once.
const EMPTY_PULL_PAUSE: Duration = Duration::from_millis(2);
/// The server does not always say that a pull has ended, so a batch waits only this long for one more message.
const STRAGGLER_WAIT: Duration = Duration::from_millis(20);
const DISCONNECTED_PAUSE: Duration = Duration::from_millis(50);

pub(crate) struct ShardPuller {
    bus: Bus,
    shard: Shard,
    consumer: Consumer,
    /// It holds from the next pull on.
    pub batching: Batching,
    prefix: String,
    subscriber: Subscriber,
    /// That of the latest pull.
    epoch: Arc<Epoch>,
    pulls: u64,
    open: Option<Pull>,
    arrived: Vec<Delivery>,
    /// What is left of a pull that has ended. NATS cannot bound the bytes of spooled messages, so a batch may be less.
    left_over: VecDeque<Delivery>,
    last_message_at: Instant,
    next_pull_at: Instant,
    next_extension_at: Instant,
    is_next_too_large: bool,
}

struct Pull {
    reply: Subject,
    messages_left: usize,
    bytes_left: usize,
    lost_at: Instant,
    /// A new connection loses the pull too, and that must not wait for a long expiry.
    check_at: Instant,
}

impl Bus {
    pub(crate) async fn shard_puller(
        &self,
        shard: Shard,
        consumer: Consumer,
        batching: Batching,
    ) -> Result<ShardPuller> {
        let prefix = self.client.new_inbox();
        let subscriber = self.call(self.client.subscribe(format!("{prefix}.*"))).await?;
        Ok(ShardPuller {
            bus: self.clone(),
            shard,
            consumer,
            batching,
            prefix,
            subscriber,
            epoch: self.new_epoch(),
            pulls: 0,
            open: None,
            arrived: Vec::new(),
            left_over: VecDeque::new(),
            last_message_at: Instant::now(),
            next_pull_at: Instant::now(),
            next_extension_at: Instant::now(),
            is_next_too_large: false,
        })
    }

    /// Waits until the server has all that was sent.
    pub async fn finish(&self) {
        // Flushing only empties our buffer. An answer proves that the server has read it.
        self.check().await.ok();
    }
}

impl ShardPuller {
    pub(crate) fn has_messages(&self) -> bool {
        !self.arrived.is_empty() || !self.left_over.is_empty()
    }

    /// Waits for a message, and returns what one pull brings. Safe to cancel.
    pub(crate) async fn next_batch(&mut self) -> Result<Vec<Delivery>> {
        if self.left_over.is_empty() {
            self.left_over = self.next_pull().await?.into();
        }
        Ok(self.take_batch())
    }

    /// A message that cannot be read from the spool is left out.
    fn take_batch(&mut self) -> Vec<Delivery> {
        let mut spool = SpoolReader::new(self.bus.settings.spool.clone());
        let mut batch = Vec::new();
        while !spool.is_batch_full()
            && let Some(mut delivery) = self.left_over.pop_front()
        {
            if let Some(reference) = Reference::decode(&delivery.payload) {
                match spool.read(&reference) {
                    Ok(message) => delivery.payload = message,
                    Err(unread) => {
                        self.give_up(delivery, &unread);
                        continue;
                    }
                }
            }
            batch.push(delivery);
        }
        batch
    }

    fn give_up(&self, delivery: Delivery, unread: &Unread) {
        let capture = delivery.id.unwrap_or_default();
        match unread {
            // The check before the job's end finds that the page's row is not whole, as if NATS had lost it.
            Unread::Lost => {
                tracing::warn!("the spool has lost the page {capture}, so its job will be repaired");
                let bus = self.bus.clone();
                tokio::spawn(async move { bus.ack([&delivery.ack]).await });
            }
            // It is delivered again after `nats.ack_wait`.
            Unread::ForNow(error) => tracing::error!("cannot read the page {capture} from the spool: {error}"),
        }
    }

    async fn next_pull(&mut self) -> Result<Vec<Delivery>> {
        if self.next_pull_at > Instant::now() {
            sleep_until(self.next_pull_at).await;
        }
        while self.arrived.is_empty() {
            // A pull made now would be sent on the next connection, and its messages taken for those of the last.
            if !self.bus.is_connected() {
                self.open = None;
                sleep(DISCONNECTED_PAUSE).await;
                continue;
            }
            let check_at = self.pull().await?;
            match timeout_at(check_at, self.subscriber.next()).await {
                Ok(message) => self.accept(message.context("the connection to NATS is closed")?)?,
                Err(_) => self.check_silent_pull(),
            }
            if self.open.is_none() && self.arrived.is_empty() && !self.is_next_too_large {
                sleep(EMPTY_PULL_PAUSE).await;
            }
        }
        self.accept_rest_of_pull().await;
        self.last_message_at = Instant::now();
        self.next_extension_at = Instant::now() + self.bus.settings.extension_interval();
        let bytes = self.arrived.iter().map(Delivery::whole_bytes).sum();
        match self.batching.rest_after(self.arrived.len(), bytes) {
            Some(rest) => self.next_pull_at = Instant::now() + rest,
            // The next batch travels while this one is worked on. If this fails, the next call says why.
            None => drop(self.pull().now_or_never()),
        }
        Ok(std::mem::take(&mut self.arrived))
    }

    fn check_silent_pull(&mut self) {
        match &mut self.open {
            Some(open) if open.check_at < open.lost_at && self.bus.is_current(&self.epoch) => {
                open.check_at = open.lost_at.min(open.check_at + CHECK_PULL_EVERY);
            }
            _ => {
                self.open = None;
                self.bus.streams_in_doubt.notify_one();
            }
        }
    }

    pub(crate) async fn keep_alive(&mut self) -> Infallible {
        loop {
            sleep_until(self.next_extension_at).await;
            self.accept_rest_of_pull().await;
            for delivery in self.left_over.iter().chain(&self.arrived) {
                self.bus.extend_ack_wait([&delivery.ack]).await;
            }
            self.next_extension_at = Instant::now() + self.bus.settings.extension_interval();
        }
    }

    async fn accept_rest_of_pull(&mut self) {
        while self.open.is_some()
            && let Ok(Some(message)) = timeout_at(Instant::now() + STRAGGLER_WAIT, self.subscriber.next()).await
        {
            self.accept(message).ok();
        }
    }

    pub(crate) async fn close(mut self) -> Vec<Delivery> {
        self.bus.finish().await;
        if self.subscriber.drain().await.is_ok() {
            let deadline = Instant::now() + PULL_GRACE;
            while let Ok(Some(message)) = timeout_at(deadline, self.subscriber.next()).await {
                self.accept(message).ok();
            }
        }
        self.left_over.extend(std::mem::take(&mut self.arrived));
        let last_batch = self.take_batch();
        for delivery in &self.left_over {
            self.bus.postpone(&delivery.ack, Duration::ZERO).await;
        }
        last_batch
    }

    /// Opens a pull unless one is open, and says when to check on it if it stays silent.
    async fn pull(&mut self) -> Result<Instant> {
        if let Some(open) = &self.open {
            return Ok(open.check_at);
        }
        if !self.bus.is_current(&self.epoch) {
            self.epoch = self.bus.new_epoch();
        }
        self.pulls += 1;
        let reply = Subject::from(format!("{}.{}", self.prefix, self.pulls));
        let subject = format!("$JS.API.CONSUMER.MSG.NEXT.{}.{}", self.shard.in_nats(), self.consumer.stage);
        let Batching { most, bytes, .. } = if self.is_next_too_large { Batching::ONE_BY_ONE } else { self.batching };
        let expiry = if self.last_message_at.elapsed() < IDLE_AFTER { PULL_EXPIRY } else { IDLE_PULL_EXPIRY };
        let expires = expiry.as_nanos();
        // With `expires`, `no_wait` still waits for the first message. But the server refuses such a pull at once if
        // other pulls cover all that waits, which lasts on a stream that allows few open messages.
        let no_wait = most > 1;
        let request = format!(r#"{{"batch":{most},"max_bytes":{bytes},"expires":{expires},"no_wait":{no_wait}}}"#);
        self.bus.client.publish_with_reply(subject, reply.clone(), request.into()).await?;
        let now = Instant::now();
        let lost_at = now + expiry + PULL_GRACE;
        let check_at = now + CHECK_PULL_EVERY;
        self.open = Some(Pull { reply, messages_left: most, bytes_left: bytes, lost_at, check_at });
        Ok(check_at)
    }

    fn accept(&mut self, message: Message) -> Result<()> {
        if let Some(status) = message.status {
            if status == StatusCode::NO_RESPONDERS || message.description.as_deref() == Some("Consumer Deleted") {
                self.epoch.end();
                self.bus.streams_in_doubt.notify_one();
            }
            if self.open.take_if(|open| open.reply == message.subject).is_some() {
                let is_for_size = message.description.is_some_and(|it| it.ends_with("Exceeds MaxBytes"));
                // A larger pull that is refused too is followed by a pause.
                self.is_next_too_large = is_for_size && self.arrived.is_empty() && !self.is_next_too_large;
            }
            if status == StatusCode::NO_RESPONDERS {
                bail!("NATS has no consumer `{}` on {}", self.consumer.stage, self.shard.in_nats());
            }
            return Ok(());
        }
        self.is_next_too_large = false;
        self.open.take_if(|open| {
            open.messages_left -= 1;
            open.bytes_left = open.bytes_left.saturating_sub(message.length);
            open.messages_left == 0 || open.bytes_left == 0
        });
        let message = jetstream::Message { message, context: self.bus.jetstream.clone() };
        let info = message.info().map_err(anyhow::Error::from_boxed)?;
        let sequence = info.stream_sequence;
        let stored_at = info.published.unix_timestamp_nanos();
        let deliveries = info.delivered;
        let Message { subject, reply, payload, headers, .. } = message.message;
        let id = headers.as_ref().and_then(id_in);
        if let Some(reply) = reply {
            let epoch = self.epoch.clone();
            let ack = AckHandle { shard: self.shard.number, sequence, stored_at, reply, epoch, place: None };
            Delivery { consumer: self.consumer, subject, id, payload, deliveries, ack }
                .unbundle_into(&mut self.arrived);
        }
        Ok(())
    }
}
