//! When a read from a bucket that has failed is tried again.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

/// How long a read may fail without getting any further.
const DEFAULT_PATIENCE: Duration = Duration::from_secs(45);
const FIRST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, PartialEq)]
pub(super) enum FailureKind {
    /// The service is overloaded or failing, or its answer broke off.
    Interrupted,
    /// No answer came, which may be down to the settings.
    Unreachable,
    /// The service has refused the request for what it is.
    Refused,
}

pub(super) struct Failure {
    pub kind: FailureKind,
    pub error: anyhow::Error,
}

/// What all reads from one bucket share.
#[derive(Clone)]
pub(super) struct ReadPolicy {
    pub patience: Duration,
    answered_at: Arc<Mutex<Option<Instant>>>,
}

impl Default for ReadPolicy {
    fn default() -> Self {
        Self { patience: DEFAULT_PATIENCE, answered_at: Arc::default() }
    }
}

impl ReadPolicy {
    pub(super) fn note_answer(&self) {
        *self.answered_at.lock().unwrap_or_else(PoisonError::into_inner) = Some(Instant::now());
    }

    pub(super) fn retries(&self) -> Retries<'_> {
        Retries { policy: self, failing_since: None, pause: FIRST_PAUSE }
    }

    fn has_lately_answered(&self) -> bool {
        self.answered_at.lock().unwrap_or_else(PoisonError::into_inner).is_some_and(|at| at.elapsed() < self.patience)
    }
}

/// The attempts of one read.
pub(super) struct Retries<'a> {
    policy: &'a ReadPolicy,
    failing_since: Option<Instant>,
    pause: Duration,
}

impl Retries<'_> {
    pub(super) fn note_progress(&mut self) {
        *self = self.policy.retries();
    }

    /// Waits for the next attempt, or gives the error if there is to be none.
    pub(super) async fn wait(&mut self, failure: Failure) -> anyhow::Result<()> {
        let may_pass = match failure.kind {
            FailureKind::Interrupted => true,
            // A wrong address, or a service that has been down for long, is told at once.
            FailureKind::Unreachable => self.policy.has_lately_answered(),
            FailureKind::Refused => false,
        };
        if !may_pass || self.failing_since.get_or_insert_with(Instant::now).elapsed() >= self.policy.patience {
            return Err(failure.error);
        }
        // Reads that were slowed down together should not all come back together.
        tokio::time::sleep(self.pause.mul_f64(0.5 + fastrand::f64())).await;
        self.pause = (self.pause * 2).min(LONGEST_PAUSE);
        Ok(())
    }
}
