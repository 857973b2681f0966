//! Bundles: several of a job's visits or reports in one NATS message.
//!
//! Most of a small message's cost in NATS is fixed, and under a long delay each page has three of them. So those that
//! are published at about the same time travel together. Whoever pulls a bundle gets its messages one by one, and
//! nothing above the bus can tell. A bundle is acknowledged once all of them are.

mod format;

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::Result;
use bytes::Bytes;
use seine_model::job::JobId;
use tokio::sync::oneshot;
use tokio::time::sleep;

pub(crate) use self::format::{Bundle, Bundled};
use crate::{Bus, boxed, names};

/// The first message after a quiet time leaves at once, and those that follow gather for this long.
const GATHER_FOR: Duration = Duration::from_millis(4);

/// A stream and a job. Only the messages of one subject can share a bundle.
type Destination = (&'static str, JobId);

/// The messages that wait to be sent. A destination is listed for as long as a task sends to it.
#[derive(Default)]
pub(crate) struct Outbox(Mutex<HashMap<Destination, Vec<UnsentBundle>>>);

#[derive(Default)]
struct UnsentBundle {
    bundle: Bundle,
    /// They are told once NATS has stored it, and dropped if it is not sent or not stored.
    publishers: Vec<oneshot::Sender<()>>,
}

impl Outbox {
    fn lock(&self) -> MutexGuard<'_, HashMap<Destination, Vec<UnsentBundle>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Says whether the destination needs a task.
    fn add(&self, destination: &Destination, message: Bundled, publisher: oneshot::Sender<()>) -> bool {
        let mut destinations = self.lock();
        let is_new = !destinations.contains_key(destination);
        let unsent = destinations.entry(destination.clone()).or_default();
        let mut last = unsent.pop_if(|last| last.bundle.has_room_for(&message)).unwrap_or_default();
        last.bundle.messages.push(message);
        last.publishers.push(publisher);
        unsent.push(last);
        is_new
    }

    /// If nothing waits, the destination's task must end.
    fn take(&self, destination: &Destination) -> Option<Vec<UnsentBundle>> {
        let mut destinations = self.lock();
        let unsent = std::mem::take(destinations.get_mut(destination)?);
        if unsent.is_empty() {
            destinations.remove(destination);
            return None;
        }
        Some(unsent)
    }
}

impl Bus {
    /// Whether the settings let this stream's messages travel in bundles.
    pub fn may_bundle(&self, stream: &str) -> bool {
        self.settings.bundles == Some(true) && names::has_leased_messages(stream)
    }

    #[boxed]
    pub(crate) async fn store_in_bundle(
        &self,
        stream: &'static str,
        job: &JobId,
        id: &str,
        payload: Bytes,
    ) -> Result<()> {
        let destination = (stream, job.clone());
        let (publisher, stored) = oneshot::channel();
        if self.outbox.add(&destination, Bundled { id: id.to_owned(), payload: payload.clone() }, publisher) {
            tokio::spawn(self.clone().send_until_quiet(destination));
        }
        match stored.await {
            Ok(()) => Ok(()),
            // Sent alone, it gets an error of its own if NATS still fails.
            Err(_) => self.store_with_id(stream, job, id, payload).await,
        }
    }

    async fn send_until_quiet(self, destination: Destination) {
        while let Some(unsent) = self.outbox.take(&destination) {
            // Another program may be listening, and cannot read a bundle. Dropping `unsent` makes each publisher send its
            // own message.
            if self.is_spool_closed() {
                continue;
            }
            for unsent in unsent {
                // A shard that is full or has no leader must not hold up the bundles for the others.
                tokio::spawn(self.clone().send_bundle(destination.clone(), unsent));
            }
            sleep(GATHER_FOR).await;
        }
    }

    async fn send_bundle(self, destination: Destination, unsent: UnsentBundle) {
        if self.store_bundle(&destination, &unsent.bundle).await.is_ok() {
            for publisher in unsent.publishers {
                // A publisher that has been cancelled needs no answer.
                publisher.send(()).ok();
            }
        }
    }

    async fn store_bundle(&self, (stream, job): &Destination, bundle: &Bundle) -> Result<()> {
        match &bundle.messages[..] {
            [only] => self.store_with_id(stream, job, &only.id, only.payload.clone()).await,
            _ => self.store_with_id(stream, job, &bundle.id(), bundle.encode()?).await,
        }
    }
}
