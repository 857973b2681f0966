//! How many messages a stage takes at once, and how long it lets them gather.
//!
//! Each batch costs calls to NATS and an fsync in Redis, whatever its size. So a stage rests longer after a larger
//! batch: a quiet crawl stays prompt, and a busy one gets large batches.

use std::time::Duration;

#[derive(Clone, Copy)]
pub struct Batching {
    pub most: usize,
    /// Of one shard's pull. A message that is larger comes alone.
    pub bytes: usize,
    /// For each message of a batch, counted from when the batch came.
    pub rest_ms: u64,
    /// Where one message can hold the work of many, the rest goes by the bytes too.
    pub rest_ms_a_mib: u64,
    pub longest_rest_ms: u64,
}

impl Batching {
    /// Larger pulls get the client cut off as a slow consumer.
    pub const MAX_BYTES: usize = 8 << 20;
    pub const ONE_BY_ONE: Self =
        Self { most: 1, bytes: Self::MAX_BYTES, rest_ms: 0, rest_ms_a_mib: 0, longest_rest_ms: 0 };

    /// For visits, whose domains are waiting.
    pub const fn prompt(most: usize, bytes: usize) -> Self {
        Self { most, bytes, rest_ms: 2, rest_ms_a_mib: 0, longest_rest_ms: 10 }
    }

    /// For the results of a visit, which can wait longer than the visit itself.
    pub const fn unhurried(most: usize, bytes: usize) -> Self {
        Self { most, bytes, rest_ms: 4, rest_ms_a_mib: 0, longest_rest_ms: 40 }
    }

    /// What one of so many shards may bring, so that all together bring about one batch, and `MAX_BYTES` at most.
    pub(crate) fn share_among(self, shards: usize) -> Self {
        Self { most: self.most.div_ceil(shards), bytes: self.bytes.min(Self::MAX_BYTES / shards), ..self }
    }

    /// `None` after a batch so large that more is likely to wait.
    pub(crate) fn rest_after(&self, messages: usize, bytes: usize) -> Option<Duration> {
        let is_large = messages >= self.most || bytes >= self.bytes / 2;
        if is_large {
            return None;
        }
        let rest_ms = (self.rest_ms * messages as u64).max((self.rest_ms_a_mib * bytes as u64) >> 20);
        Some(Duration::from_millis(rest_ms.min(self.longest_rest_ms)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_rest_grows_with_the_batch_until_that_is_large() {
        let batching = Batching::unhurried(64, 1000);
        let rests = [(1, 10), (5, 10), (63, 499), (64, 10), (2, 500)]
            .map(|(messages, bytes)| batching.rest_after(messages, bytes).map(|rest| rest.as_millis()));
        assert_eq!(rests, [Some(4), Some(20), Some(40), None, None]);

        let by_bytes = Batching { rest_ms_a_mib: 512, ..Batching::unhurried(64, 1 << 20) };
        let rests = [100, 32 << 10, 256 << 10].map(|bytes| by_bytes.rest_after(1, bytes).unwrap().as_millis());
        assert_eq!(rests, [4, 16, 40]);
    }
}
