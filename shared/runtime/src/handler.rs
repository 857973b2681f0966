//! What a stage gives to the consume loop.

use std::convert::Infallible;

use anyhow::Result;
use seine_bus::{AckHandle, Delivery};

/// For a stage that is done with a message when the call returns. The loop then acknowledges it.
pub trait Handler<M> {
    /// Makes the batch's effects durable. It is called again after any error, so each effect must be idempotent.
    fn handle(&mut self, batch: Vec<M>) -> impl Future<Output = Result<()>>;

    /// Frees whatever would wait for ever on a message that becomes a dead letter.
    fn abandon(&mut self, _delivery: &Delivery) -> impl Future<Output = Result<()>> {
        async { Ok(()) }
    }
}

/// For a stage that holds messages for a while, and acknowledges them itself.
pub trait DeferredHandler<M> {
    /// Something that needs the handler between two batches.
    type Event;

    /// Takes each message with its delivery, and gives back those that the loop is to acknowledge now. It is called
    /// again after any error, so each effect must be idempotent.
    fn take(&mut self, batch: Vec<M>, deliveries: &[&Delivery]) -> impl Future<Output = Result<Vec<AckHandle>>>;

    /// No messages are pulled while this is false, so an event must follow.
    fn has_room(&self) -> bool;

    /// Must be safe to cancel.
    fn next_event(&mut self) -> impl Future<Output = Self::Event>;

    /// An error ends the stage.
    fn on_event(&mut self, event: Self::Event) -> impl Future<Output = Result<()>>;

    /// As [`Handler::abandon`].
    fn abandon(&mut self, _delivery: &Delivery) -> impl Future<Output = Result<()>> {
        async { Ok(()) }
    }
}

/// Lets the loop treat a [`Handler`] as one that holds nothing back.
pub(crate) struct AckAtOnce<H>(pub H);

impl<M, H: Handler<M>> DeferredHandler<M> for AckAtOnce<H> {
    type Event = Infallible;

    async fn take(&mut self, batch: Vec<M>, deliveries: &[&Delivery]) -> Result<Vec<AckHandle>> {
        self.0.handle(batch).await?;
        Ok(deliveries.iter().map(|delivery| delivery.ack.clone()).collect())
    }

    fn has_room(&self) -> bool {
        true
    }

    async fn next_event(&mut self) -> Infallible {
        std::future::pending().await
    }

    async fn on_event(&mut self, event: Infallible) -> Result<()> {
        match event {}
    }

    async fn abandon(&mut self, delivery: &Delivery) -> Result<()> {
        self.0.abandon(delivery).await
    }
}
