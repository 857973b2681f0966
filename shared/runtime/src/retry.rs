//! Waiting out transient errors, and knowing what is being waited for.

use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::time::Duration;

use anyhow::Result;
use seine_model::failure::{PermanentError, is_transient};
use tokio::sync::Notify;
use tokio::time::Instant;

use crate::boxed;

const FIRST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);
const LOG_EVERY: Duration = Duration::from_secs(30);

/// It is a static so that `retry_transient` needs nothing handed to it.
static OUTAGE: Mutex<Outage> = Mutex::new(Outage { cause: Weak::new(), logged_at: None });
static OUTAGE_NOTED: Notify = Notify::const_new();

/// The latest transient error that has come twice in a row.
struct Outage {
    /// The `Backoff` that met the error owns it, so it is gone once that call has succeeded.
    cause: Weak<String>,
    /// This is for the whole process, since all its loops meet the same outage.
    logged_at: Option<Instant>,
}

/// What this process is waiting out, if anything.
pub(crate) fn current_outage() -> Option<String> {
    Some(OUTAGE.lock().unwrap_or_else(PoisonError::into_inner).cause.upgrade()?.to_string())
}

pub(crate) async fn until_there_is_an_outage() {
    // It listens before it looks, so that an outage which begins in between is not missed.
    let noted = OUTAGE_NOTED.notified();
    if current_outage().is_none() {
        noted.await;
    }
}

/// Calls `attempt` until it succeeds or fails with a permanent error.
///
/// Pass that error on, or give it to [`Failures`](crate::Failures). It must not be dropped.
pub async fn retry_transient<T, F: Future<Output = Result<T>>>(
    mut attempt: impl FnMut() -> F,
) -> Result<T, PermanentError> {
    let mut backoff = Backoff::default();
    loop {
        match attempt().await {
            Ok(value) => return Ok(value),
            Err(error) => backoff.wait_if_transient(error).await?,
        }
    }
}

/// The growing pause between the attempts of one call.
#[derive(Default)]
pub(crate) struct Backoff {
    pause: Duration,
    cause: Option<Arc<String>>,
}

impl Backoff {
    #[boxed]
    pub(crate) async fn wait_if_transient(&mut self, error: anyhow::Error) -> Result<(), PermanentError> {
        if !is_transient(&error) {
            return Err(PermanentError(format!("{error:#}")));
        }
        // A single failure is mostly a connection being replaced, so only a second one counts as an outage.
        if !self.pause.is_zero() {
            let cause = self.cause.insert(Arc::new(format!("{error:#}")));
            let mut outage = OUTAGE.lock().unwrap_or_else(PoisonError::into_inner);
            outage.cause = Arc::downgrade(cause);
            OUTAGE_NOTED.notify_waiters();
            if outage.logged_at.is_none_or(|at| at.elapsed() >= LOG_EVERY) {
                tracing::warn!("waiting to try again: {cause}");
                outage.logged_at = Some(Instant::now());
            }
        }
        self.pause = (self.pause * 2).clamp(FIRST_PAUSE, LONGEST_PAUSE);
        tokio::time::sleep(self.pause).await;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use anyhow::anyhow;
    use seine_model::failure::TransientError;

    use super::*;

    #[tokio::test]
    async fn a_transient_error_is_retried_and_an_unknown_one_is_not() {
        let mut errors = vec![anyhow!("never reached"), anyhow!("a bug"), TransientError::mark(anyhow!("down"))];
        let result: Result<(), _> = retry_transient(|| std::future::ready(Err(errors.pop().unwrap()))).await;
        assert_eq!(result.unwrap_err().0, "a bug");
    }
}
