//! The one consume loop: handle a batch, and acknowledge it only then.

use std::convert::Infallible;
use std::panic::AssertUnwindSafe;

use anyhow::Result;
use futures_util::FutureExt;
use seine_bus::lanes::{FEEDS, Feed, Lane};
use seine_bus::{Batching, Bus, Delivery, Inbox, Receipt};
use seine_model::fault::Fault;
use seine_model::stage::Stage;
use seine_model::wire;
use seine_telemetry::{Counter, Labelled, Metrics, Timing};
use serde::de::DeserializeOwned;
use tokio::time::{Instant, sleep};

use crate::patience::Outage;
use crate::{Context, crash_if_poisoned, crash_point, is_suspect};

pub trait Handler<M> {
    /// Makes the batch's effects durable. It is called again after any error, so each effect must be idempotent.
    fn handle(&mut self, batch: Vec<M>) -> impl Future<Output = Result<()>>;

    /// Frees whatever would wait for ever on a message that becomes a dead letter.
    fn abandon(&mut self, _delivery: &Delivery) -> impl Future<Output = Result<()>> {
        async { Ok(()) }
    }
}

pub(crate) struct IntakeMeters {
    messages: Labelled<Counter>,
    pub(crate) dead_letters: Counter,
    batches: Timing,
}

impl IntakeMeters {
    pub(crate) fn new(metrics: &Metrics, stage: Stage) -> Self {
        let subjects: Vec<_> = FEEDS.iter().filter(|feed| feed.stage == stage).map(|feed| feed.lane).collect();
        Self {
            messages: metrics.labelled("seine_messages", "Messages handled", "subject", &subjects),
            dead_letters: metrics.single("seine_dead_letters", "Messages that failed by their own fault"),
            batches: metrics.timing("batch", "Handling one batch, waits included"),
        }
    }
}

impl Context {
    /// Runs the work on one batch, and meters it.
    pub async fn metered<T>(&self, subject: &str, messages: usize, work: impl Future<Output = T>) -> T {
        let (_working, started) = (self.metrics.activity.working(), Instant::now());
        let result = work.await;
        self.intake.messages.add(subject, messages as u64);
        self.intake.batches.observe(started.elapsed());
        result
    }

    /// Runs until shutdown.
    pub async fn consume<M: DeserializeOwned>(
        &self,
        lane: &Lane<M>,
        stage: Stage,
        batching: Batching,
        mut handler: impl Handler<M>,
    ) -> Result<()> {
        let feed = lane.feed(stage);
        let mut inbox = self.bus.inbox(feed, batching).await?;
        while let Some(batch) = self.shutdown.run_until_cancelled(receive(&mut inbox)).await {
            self.process(feed, &batch, &mut handler).await?;
        }
        Ok(self.process(feed, &inbox.close().await, &mut handler).await?)
    }

    async fn process<M: DeserializeOwned>(
        &self,
        feed: Feed,
        batch: &[Delivery],
        handler: &mut impl Handler<M>,
    ) -> Result<(), Fault> {
        let working = async {
            let (mut alone, together): (Vec<&Delivery>, Vec<&Delivery>) =
                batch.iter().partition(|delivery| is_suspect(delivery));
            match attempt(feed, &together, handler).await {
                Ok(()) => self.bus.ack(together.iter().map(|delivery| &delivery.receipt)).await,
                Err(_) => alone.extend(together),
            }
            for delivery in alone {
                self.process_alone(feed, delivery, handler).await?;
            }
            Ok(())
        };
        let receipts: Vec<Receipt> = batch.iter().map(|delivery| delivery.receipt.clone()).collect();
        tokio::select! {
            result = self.metered(feed.lane, batch.len(), working) => result,
            never = keep_alive(&self.bus, &receipts) => match never {},
        }
    }

    async fn process_alone<M: DeserializeOwned>(
        &self,
        feed: Feed,
        delivery: &Delivery,
        handler: &mut impl Handler<M>,
    ) -> Result<(), Fault> {
        match self.watched(feed, delivery, attempt(feed, &[delivery], handler)).await {
            Ok(()) => self.bus.ack([&delivery.receipt]).await,
            Err(fault) => {
                let mut outage = Outage::default();
                while let Err(error) = handler.abandon(delivery).await {
                    outage.wait(error).await?;
                }
                self.bury(feed, delivery, &fault).await?;
            }
        }
        Ok(())
    }
}

/// Keeps messages from being delivered to another replica, for as long as it is polled.
pub async fn keep_alive(bus: &Bus, receipts: &[Receipt]) -> Infallible {
    loop {
        sleep(bus.settings().ack_wait.duration() / 3).await;
        bus.keep(receipts).await;
    }
}

/// The next batch, however long NATS is away. Safe to cancel.
pub async fn receive(inbox: &mut Inbox) -> Vec<Delivery> {
    let mut outage = Outage::default();
    loop {
        match inbox.next_batch().await {
            Ok(batch) => return batch,
            Err(error) => outage.wait(error).await.unwrap_or_default(),
        }
    }
}

/// Handles the messages, through any outage. A panic is their fault.
async fn attempt<M: DeserializeOwned>(
    feed: Feed,
    deliveries: &[&Delivery],
    handler: &mut impl Handler<M>,
) -> Result<(), Fault> {
    let mut outage = Outage::default();
    while !deliveries.is_empty() {
        crash_point(format_args!("{}.{}.received", feed.stage, feed.lane));
        deliveries.iter().for_each(|delivery| crash_if_poisoned(&delivery.payload));
        let messages = deliveries.iter().map(|delivery| wire::decode(&delivery.payload)).collect::<Result<_, _>>()?;
        match AssertUnwindSafe(handler.handle(messages)).catch_unwind().await {
            Ok(Ok(())) => {
                crash_point(format_args!("{}.{}.handled", feed.stage, feed.lane));
                break;
            }
            Ok(Err(error)) => outage.wait(error).await?,
            Err(panic) => {
                let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
                return Err(Fault(format!("the stage panicked: {}", text.unwrap_or("without a message"))));
            }
        }
    }
    Ok(())
}
