//! The bound on the bodies that a fetcher holds, from their first byte until NATS or the archive has them.

use tokio::sync::{Semaphore, SemaphorePermit};

/// A request starts only with this much, and a permit grows by at least as much.
const STEP_BYTES: usize = 16 * 1024;
/// Bodies that may be finished beyond the bound. Without them, all could be half read and waiting for each other.
const OVERDRAFTS: usize = 4;

pub struct BodyBudget {
    bytes: Semaphore,
    overdrafts: Semaphore,
}

/// What one response may hold. Dropping it gives that back.
pub struct BodyPermit<'a> {
    budget: &'a BodyBudget,
    /// `None` only if the semaphore is closed, which it never is.
    bytes: Option<SemaphorePermit<'a>>,
    /// With this, the body may grow to any length.
    overdraft: Option<SemaphorePermit<'a>>,
}

impl BodyBudget {
    pub fn new(bytes: usize) -> Self {
        Self { bytes: Semaphore::new(bytes), overdrafts: Semaphore::new(OVERDRAFTS) }
    }

    /// Waits until there is room to start a request.
    pub async fn permit(&self) -> BodyPermit<'_> {
        BodyPermit { budget: self, bytes: self.bytes.acquire_many(STEP_BYTES as u32).await.ok(), overdraft: None }
    }
}

impl BodyPermit<'_> {
    /// Waits until a body of this length may be held.
    pub async fn grow_to(&mut self, length: usize) {
        let Some(held) = &mut self.bytes else { return };
        if length <= held.num_permits() || self.overdraft.is_some() {
            return;
        }
        let missing = length - held.num_permits();
        let wanted = u32::try_from(missing.max(STEP_BYTES)).unwrap_or(u32::MAX);
        tokio::select! {
            biased;
            Ok(more) = self.budget.bytes.acquire_many(wanted) => held.merge(more),
            overdraft = self.budget.overdrafts.acquire() => self.overdraft = overdraft.ok(),
        }
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    #[test]
    fn past_the_bound_only_a_few_bodies_go_on() {
        let budget = BodyBudget::new(10 * STEP_BYTES);
        let mut permits: Vec<BodyPermit> = std::iter::from_fn(|| budget.permit().now_or_never()).collect();
        assert_eq!(permits.len(), 10);
        let going = permits.iter_mut().filter_map(|permit| permit.grow_to(1 << 20).now_or_never()).count();
        assert_eq!(going, OVERDRAFTS);

        permits.remove(0);
        assert!(permits[8].grow_to(2 * STEP_BYTES).now_or_never().is_some() && permits[8].overdraft.is_none());
        assert!(permits[7].grow_to(1 << 20).now_or_never().is_some());
        assert!(permits[6].grow_to(1 << 20).now_or_never().is_none());
    }
}
