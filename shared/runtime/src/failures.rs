//! Where permanent errors end: in the log, in a metric, and on their job.

use anyhow::Result;
use seine_model::failure::PermanentError;
use seine_model::job::JobId;
use seine_telemetry::{Counter, Metrics};

use crate::retry_transient;

#[derive(Clone)]
pub struct Failures {
    reported: Counter,
}

impl Failures {
    pub(crate) fn new(metrics: &Metrics) -> Self {
        Self { reported: metrics.single("seine_permanent_errors", "Errors that trying again cannot mend") }
    }

    /// `what` says what has failed, as in "cannot renew leases". `job` is `None` for work that is for no one job.
    pub async fn report(&self, job: Option<&JobId>, what: &str, error: &PermanentError) {
        self.reported.inc();
        tracing::error!(job = job.map(JobId::as_str), "{what}: {error}");
    }

    /// Runs `work` through any outage. A permanent error is reported, and gives `None`.
    pub async fn attempt<T, F: Future<Output = Result<T>>>(
        &self,
        job: Option<&JobId>,
        what: &str,
        work: impl FnMut() -> F,
    ) -> Option<T> {
        match retry_transient(work).await {
            Ok(value) => Some(value),
            Err(error) => {
                self.report(job, what, &error).await;
                None
            }
        }
    }
}
