//! Messages that may be what kills a stage.
//!
//! Such a message is handled alone, and Redis counts the attempts on it that began and never ended. NATS's count of
//! deliveries would not do, since it also blames a message for outages and for the other messages of its batch.

use seine_bus::Delivery;
use seine_model::failure::PermanentError;
use tokio::sync::Mutex;

use crate::{Context, boxed};

const ISOLATE_FROM_DELIVERY: i64 = 3;
const MAX_CRASHES: u32 = 3;

/// A stage has several consume loops. If two isolated a message at once, both would be blamed for a crash.
pub(crate) static ONE_ISOLATED_ATTEMPT: Mutex<()> = Mutex::const_new(());

pub(crate) fn may_be_poison(delivery: &Delivery) -> bool {
    delivery.deliveries >= ISOLATE_FROM_DELIVERY
}

impl Context {
    /// Fails if the stage has died on this message too often.
    #[boxed(?Send)]
    pub(crate) async fn begin_isolated_attempt(&self, delivery: &Delivery) -> Result<(), PermanentError> {
        let name = delivery.name();
        let attempt = delivery.deliveries.to_string();
        let begin = || self.frontier.begin_attempt(&name, &attempt);
        // A count that cannot be read is not the message's fault, so the message still gets its turn.
        match self.failures.attempt(delivery.job().as_ref(), "cannot count a message's attempts", begin).await {
            Some(crashes @ MAX_CRASHES..) => {
                Err(PermanentError(format!("the {} died {crashes} times on this message", self.stage)))
            }
            _ => Ok(()),
        }
    }

    #[boxed(?Send)]
    pub(crate) async fn end_isolated_attempt(&self, delivery: &Delivery) {
        let name = delivery.name();
        let clear = || self.frontier.clear_attempts(&name);
        self.failures.attempt(delivery.job().as_ref(), "cannot clear a message's attempts", clear).await;
    }
}
