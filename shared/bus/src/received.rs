//! Which messages of a stream an archiver has received.
//!
//! NATS only says up to which sequence a consumer has acknowledged everything, and one open segment holds that down for
//! all jobs. So archivers answer a flush with what they have received, once they have stored the job's share of it.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use crate::acks::Epoch;
use crate::{AckHandle, Bus, FlushRequest};

/// The oldest ranges are forgotten. By then they are mostly below what the consumer has acknowledged.
const MAX_RANGES: usize = 8192;

/// By the number of each shard.
#[derive(Default)]
pub struct Received(HashMap<u16, ReceivedInShard>);

#[derive(Default)]
struct ReceivedInShard {
    /// Sequences from an earlier epoch may stand for other messages by now.
    epoch: Option<Arc<Epoch>>,
    ranges: Vec<Range<u64>>,
}

impl Received {
    pub fn add(&mut self, ack: &AckHandle) {
        self.0.entry(ack.shard).or_default().add(ack);
    }
}

impl ReceivedInShard {
    fn add(&mut self, ack: &AckHandle) {
        if !self.epoch.as_ref().is_some_and(|epoch| Arc::ptr_eq(epoch, &ack.epoch)) {
            self.epoch = Some(ack.epoch.clone());
            self.ranges.clear();
        }
        match self.ranges.last_mut() {
            Some(last) if last.end == ack.sequence => last.end += 1,
            _ => self.ranges.push(ack.sequence..ack.sequence + 1),
        }
        if self.ranges.len() > MAX_RANGES {
            self.ranges.drain(..MAX_RANGES / 2);
        }
    }
}

impl Bus {
    /// Says that of the `received` messages, all that the flush asks for are stored.
    pub async fn confirm_flush(&self, request: &FlushRequest, received: &Received) {
        if let Some(reply) = &request.reply
            && let Some(received) = received.0.get(&request.flush.shard.unwrap_or(0))
            && received.epoch.as_ref().is_some_and(|epoch| self.is_current(epoch))
        {
            self.signal(reply.clone(), &received.ranges).await;
        }
    }
}

/// Whether the ranges together hold every sequence above `floor`, up to and including `through`.
pub(crate) fn covers(ranges: &mut [Range<u64>], floor: u64, through: u64) -> bool {
    ranges.sort_by_key(|range| range.start);
    let mut first_missing = floor + 1;
    for range in ranges {
        if range.start <= first_missing {
            first_missing = first_missing.max(range.end);
        }
    }
    first_missing > through
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_message_that_no_archiver_has_received_is_a_gap() {
        let mut ranges = [8..12, 1..3, 4..8, 5..6, 13..20];
        assert!(covers(&mut ranges, 3, 11));
        assert!(!covers(&mut ranges, 2, 11));
        assert!(!covers(&mut ranges, 3, 12));
        assert!(covers(&mut [], 3, 3));
    }
}
