//! The one consume loop: pull a batch, hand it to the stage, and acknowledge it only then.
//!
//! A transient error repeats the batch until it passes. After a permanent one each message is tried alone, and one
//! that fails alone becomes a dead letter.

use std::any::Any;
use std::convert::Infallible;
use std::panic::AssertUnwindSafe;

use anyhow::Result;
use futures_util::FutureExt;
use seine_bus::{AckHandle, Batching, Bus, Delivery, Puller};
use seine_model::failure::PermanentError;
use seine_model::message::wire;
use seine_model::topology::{Stage, Stream};
use seine_telemetry::{Counter, Labelled, Metrics, Timing};
use serde::de::DeserializeOwned;
use tokio::time::{Instant, sleep};

use crate::crash::crash_if_poisoned;
use crate::handler::AckAtOnce;
use crate::poison_messages::{ONE_ISOLATED_ATTEMPT, may_be_poison};
use crate::retry::Backoff;
use crate::{Context, DeferredHandler, Handler, boxed, crash_point, retry_transient};

pub(crate) struct ConsumeMeters {
    messages: Labelled<Counter>,
    dead_letters: Counter,
    batches: Timing,
}

impl ConsumeMeters {
    pub(crate) fn new(metrics: &Metrics, stage: Stage) -> Self {
        let subjects: Vec<_> = stage.consumers().iter().map(|consumer| consumer.stream).collect();
        Self {
            messages: metrics.labelled("seine_messages", "Messages handled", "subject", &subjects),
            dead_letters: metrics.single("seine_dead_letters", "Messages that failed by their own fault"),
            batches: metrics.timing("batch", "Handling one batch, waits included"),
        }
    }
}

impl Context {
    /// Runs until shutdown.
    pub async fn consume<M: DeserializeOwned>(
        &self,
        stream: &Stream<M>,
        batching: Batching,
        handler: impl Handler<M>,
    ) -> Result<()> {
        self.consume_deferred(stream, batching, &mut AckAtOnce(handler)).await
    }

    /// Runs until shutdown. The handler may then still hold messages.
    pub async fn consume_deferred<M: DeserializeOwned>(
        &self,
        stream: &Stream<M>,
        batching: Batching,
        handler: &mut impl DeferredHandler<M>,
    ) -> Result<()> {
        let mut puller = self.bus.puller(stream.consumer(self.stage), batching).await?;
        loop {
            let has_room = handler.has_room();
            tokio::select! {
                biased;
                () = self.shutdown.cancelled() => break,
                event = handler.next_event() => handler.on_event(event).await?,
                batch = receive(&mut puller, has_room) => {
                    let batch = batch?;
                    tokio::select! {
                        biased;
                        result = self.process(stream.name, &batch, handler) => result?,
                        never = puller.keep_alive() => match never {},
                    }
                }
            }
        }
        self.process(stream.name, &puller.close().await, handler).await
    }

    /// Runs the work on one batch, and meters it.
    pub async fn metered<T>(&self, subject: &str, messages: usize, work: impl Future<Output = T>) -> T {
        let _working = self.metrics.activity.working();
        let started = Instant::now();
        let result = work.await;
        self.meters.messages.add(subject, messages as u64);
        self.meters.batches.observe(started.elapsed());
        result
    }

    async fn process<M: DeserializeOwned>(
        &self,
        subject: &str,
        batch: &[Delivery],
        handler: &mut impl DeferredHandler<M>,
    ) -> Result<()> {
        let working = async {
            let (mut isolated, together): (Vec<&Delivery>, Vec<&Delivery>) =
                batch.iter().partition(|delivery| may_be_poison(delivery));
            match attempt(&together, handler).await {
                Ok(done) => self.bus.ack(&done).await,
                Err(error) => {
                    tracing::warn!("a batch on `{subject}` has failed, so each message is tried alone: {error}");
                    isolated.extend(together);
                }
            }
            for delivery in isolated {
                self.process_alone(delivery, handler).await?;
            }
            Ok(())
        };
        let acks: Vec<AckHandle> = batch.iter().map(|delivery| delivery.ack.clone()).collect();
        tokio::select! {
            result = self.metered(subject, batch.len(), working) => result,
            never = keep_alive(&self.bus, &acks) => match never {},
        }
    }

    async fn process_alone<M: DeserializeOwned>(
        &self,
        delivery: &Delivery,
        handler: &mut impl DeferredHandler<M>,
    ) -> Result<()> {
        let only_attempt = ONE_ISOLATED_ATTEMPT.lock().await;
        let result = match self.begin_isolated_attempt(delivery).await {
            Ok(()) => {
                let result = attempt(&[delivery], handler).await;
                self.end_isolated_attempt(delivery).await;
                result
            }
            Err(too_many_crashes) => Err(too_many_crashes),
        };
        drop(only_attempt);
        match result {
            Ok(done) => self.bus.ack(&done).await,
            Err(error) => {
                if let Err(error) = abandon(delivery, handler).await {
                    self.failures.report(delivery.job().as_ref(), "cannot free a dead letter's lease", &error).await;
                }
                self.dead_letter(delivery, &error).await?;
            }
        }
        Ok(())
    }

    /// Moves a message to the dead letters, counts it on its job, and acknowledges it.
    #[boxed(?Send)]
    async fn dead_letter(&self, delivery: &Delivery, error: &PermanentError) -> Result<()> {
        let job = delivery.job();
        let what = format!("a message on {} is now a dead letter", delivery.subject);
        self.failures.report(job.as_ref(), &what, error).await;
        retry_transient(|| self.bus.dead_letter(delivery, &error.0)).await?;
        self.meters.dead_letters.inc();
        if let Some(job) = &job {
            let name = delivery.name();
            let count = || self.frontier.count_dead_letter(job, &name, true);
            self.failures.attempt(Some(job), "cannot count a dead letter", count).await;
        }
        self.bus.ack([&delivery.ack]).await;
        Ok(())
    }
}

/// Keeps messages from being delivered to another replica, for as long as it is polled.
pub async fn keep_alive(bus: &Bus, acks: &[AckHandle]) -> Infallible {
    loop {
        sleep(bus.settings().extension_interval()).await;
        bus.extend_ack_wait(acks).await;
    }
}

/// The next batch, however long NATS is away. Without room for one, it never comes. Safe to cancel.
#[boxed(?Send)]
async fn receive(puller: &mut Puller, has_room: bool) -> Result<Vec<Delivery>, PermanentError> {
    if !has_room {
        match puller.keep_alive().await {}
    }
    let mut backoff = Backoff::default();
    loop {
        match puller.next_batch().await {
            Ok(batch) => return Ok(batch),
            Err(error) => backoff.wait_if_transient(error).await?,
        }
    }
}

/// Hands the messages over, through any outage. A panic counts as a permanent error.
async fn attempt<M: DeserializeOwned>(
    deliveries: &[&Delivery],
    handler: &mut impl DeferredHandler<M>,
) -> Result<Vec<AckHandle>, PermanentError> {
    let Some(consumer) = deliveries.first().map(|delivery| delivery.consumer) else { return Ok(Vec::new()) };
    let mut backoff = Backoff::default();
    loop {
        crash_point(format_args!("{}.{}.received", consumer.stage, consumer.stream));
        let mut messages = Vec::with_capacity(deliveries.len());
        for delivery in deliveries {
            crash_if_poisoned(&delivery.payload);
            messages.push(wire::decode_sharing(&delivery.payload)?);
        }
        match AssertUnwindSafe(handler.take(messages, deliveries)).catch_unwind().await {
            Ok(Ok(done)) => {
                crash_point(format_args!("{}.{}.handled", consumer.stage, consumer.stream));
                return Ok(done);
            }
            Ok(Err(error)) => backoff.wait_if_transient(error).await?,
            Err(panic) => return Err(PermanentError(format!("the stage panicked: {}", message_of(&*panic)))),
        }
    }
}

async fn abandon<M>(delivery: &Delivery, handler: &mut impl DeferredHandler<M>) -> Result<(), PermanentError> {
    let mut backoff = Backoff::default();
    while let Err(error) = handler.abandon(delivery).await {
        backoff.wait_if_transient(error).await?;
    }
    Ok(())
}

fn message_of(panic: &(dyn Any + Send)) -> &str {
    if let Some(message) = panic.downcast_ref::<String>() {
        message
    } else if let Some(message) = panic.downcast_ref::<&str>() {
        message
    } else {
        "without a message"
    }
}
