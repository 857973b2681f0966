//! Acknowledging.
//!
//! An acknowledgement names its message only by a sequence number, and a stream that has lost messages gives their
//! numbers to new ones. So none is sent if that may have happened since the delivery. It costs one more delivery.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Duration;

use async_nats::Subject;
use async_nats::connection::State;
use bytes::Bytes;

use crate::Bus;

/// What acknowledging needs, so that the payload can be freed before that.
#[derive(Clone)]
pub struct AckHandle {
    pub(crate) shard: u16,
    pub(crate) sequence: u64,
    /// When the stream stored the message, in nanoseconds.
    pub(crate) stored_at: i128,
    pub(crate) reply: Subject,
    pub(crate) epoch: Arc<Epoch>,
    pub(crate) place: Option<PlaceInBundle>,
}

#[derive(Clone)]
pub(crate) struct PlaceInBundle {
    pub index: usize,
    /// A bit for each of the bundle's messages that is not acknowledged yet.
    open: Arc<AtomicU64>,
}

/// The same for each delivery of a message, and different for a later message that gets its sequence number. The
/// messages of a bundle share one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct MessageKey {
    pub shard: u16,
    pub sequence: u64,
    stored_at: i128,
}

/// A time in which a puller had one connection, and its consumer did not go away.
pub(crate) struct Epoch {
    /// The first connection has the number 1.
    connection: u64,
    has_ended: AtomicBool,
}

impl AckHandle {
    pub fn message_key(&self) -> MessageKey {
        MessageKey { shard: self.shard, sequence: self.sequence, stored_at: self.stored_at }
    }
}

impl PlaceInBundle {
    /// One for each message of a bundle, which has fewer than 64.
    pub(crate) fn all(count: usize) -> impl Iterator<Item = Self> {
        let open = Arc::new(AtomicU64::new((1 << count) - 1));
        (0..count).map(move |index| Self { index, open: open.clone() })
    }

    /// Says whether it was the last that was open.
    fn close(&self) -> bool {
        let bit = 1 << self.index;
        self.open.fetch_and(!bit, Ordering::Relaxed) == bit
    }
}

impl Epoch {
    pub(crate) fn end(&self) {
        self.has_ended.store(true, Ordering::Relaxed);
    }
}

impl Bus {
    /// An acknowledgement that is lost costs one more delivery, so none is waited for.
    pub async fn ack(&self, acks: impl IntoIterator<Item = &AckHandle>) {
        for ack in acks {
            if ack.place.as_ref().is_none_or(PlaceInBundle::close) {
                self.answer([ack], Bytes::new()).await;
            }
        }
    }

    /// Asks the server not to deliver these again yet.
    pub async fn extend_ack_wait(&self, acks: impl IntoIterator<Item = &AckHandle>) {
        self.answer(acks, Bytes::from_static(b"+WPI")).await;
    }

    /// Gives a message back, to be delivered again to any replica after `delay`.
    pub async fn postpone(&self, ack: &AckHandle, delay: Duration) {
        self.answer([ack], format!(r#"-NAK {{"delay":{}}}"#, delay.as_nanos()).into()).await;
    }

    async fn answer(&self, acks: impl IntoIterator<Item = &AckHandle>, answer: Bytes) {
        for ack in acks {
            if self.is_current(&ack.epoch) {
                self.send_unconfirmed(ack.reply.clone(), answer.clone()).await;
            }
        }
    }

    pub(crate) fn new_epoch(&self) -> Arc<Epoch> {
        Arc::new(Epoch { connection: self.connection_number(), has_ended: AtomicBool::new(false) })
    }

    pub(crate) fn is_current(&self, epoch: &Epoch) -> bool {
        self.is_connected() && epoch.connection == self.connection_number() && !epoch.has_ended.load(Ordering::Relaxed)
    }

    pub(crate) fn is_connected(&self) -> bool {
        self.client.connection_state() == State::Connected
    }

    fn connection_number(&self) -> u64 {
        self.client.statistics().connects.load(Ordering::Relaxed)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bundle_is_done_once_with_the_last_of_its_messages_in_any_order() {
        let places: Vec<_> = PlaceInBundle::all(3).collect();
        assert_eq!([2, 2, 0, 0, 1, 1].map(|index| places[index].close()), [false, false, false, false, true, false]);
    }
}
