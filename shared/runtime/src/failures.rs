//! Where permanent errors end: in the log, in a metric, and on their job, where `seine status` shows them.

use std::collections::{BTreeMap, HashMap};
use std::convert::Infallible;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use anyhow::Result;
use futures_util::future::BoxFuture;
use seine_frontier::{ErrorReport, Frontier};
use seine_model::failure::PermanentError;
use seine_model::job::JobId;
use seine_telemetry::{Counter, Metrics};
use tokio::time::{Instant, sleep};

use crate::retry_transient;

/// Loops meet the same error again and again, so it is logged only this often.
const LOG_EVERY: Duration = Duration::from_secs(30);
/// The errors that the frontier catches are gathered for this long, so that a burst costs few calls to Redis.
const GATHER_FOR: Duration = Duration::from_millis(250);

#[derive(Clone)]
pub struct Failures {
    frontier: Frontier,
    reported: Counter,
    recent: Arc<Mutex<HashMap<ErrorKey, RecentError>>>,
}

/// What makes two errors the same.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct ErrorKey {
    job: Option<JobId>,
    message: String,
}

struct RecentError {
    seen_at: Instant,
    logged_at: Instant,
}

impl Failures {
    pub(crate) fn new(metrics: &Metrics, frontier: Frontier) -> Self {
        let reported = metrics.single("seine_permanent_errors", "Errors that trying again cannot mend");
        Self { frontier, reported, recent: Arc::default() }
    }

    /// `what` says what has failed, as in "cannot renew leases". `job` is `None` for work that is for no one job.
    pub async fn report(&self, job: Option<&JobId>, what: &str, error: &PermanentError) {
        let message = format!("{what}: {error}");
        self.log_and_count(ErrorReport { job, message: &message, count: 1, is_recurring: false, suspends_job: false })
            .await;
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

    /// Reports the errors that the frontier catches so that other jobs can go on. Each suspends its job for a moment.
    pub(crate) async fn report_caught_errors(&self) -> Infallible {
        let mut caught_errors = self.frontier.caught_errors();
        let mut batch = Vec::new();
        loop {
            caught_errors.recv_many(&mut batch, usize::MAX).await;
            let mut counts: BTreeMap<ErrorKey, u64> = BTreeMap::new();
            for caught in batch.drain(..) {
                let key = ErrorKey { job: caught.job, message: format!("{}: {}", caught.what, caught.error) };
                *counts.entry(key).or_default() += 1;
            }
            for (key, count) in counts {
                let job = key.job.as_ref();
                let report = ErrorReport { job, message: &key.message, count, is_recurring: false, suspends_job: true };
                self.log_and_count(report).await;
            }
            sleep(GATHER_FOR).await;
        }
    }

    /// Boxed, so that it is compiled here once and not for each caller.
    fn log_and_count<'a>(&'a self, mut report: ErrorReport<'a>) -> BoxFuture<'a, ()> {
        Box::pin(async move {
            self.reported.inc_by(report.count);
            report.is_recurring = self.log_unless_recent(report.job, report.message);
            if let Err(error) = retry_transient(|| self.frontier.record_error(&report)).await {
                self.log_unless_recent(report.job, &format!("cannot count an error: {error}"));
            }
        })
    }

    /// Says whether the same error has lately happened before.
    fn log_unless_recent(&self, job: Option<&JobId>, message: &str) -> bool {
        let now = Instant::now();
        let key = ErrorKey { job: job.cloned(), message: message.to_owned() };
        let mut recent = self.recent.lock().unwrap_or_else(PoisonError::into_inner);
        recent.retain(|_, error| now - error.seen_at < LOG_EVERY);
        let earlier = recent.remove(&key);
        let logged_at = match &earlier {
            Some(earlier) if now - earlier.logged_at < LOG_EVERY => earlier.logged_at,
            _ => {
                tracing::error!(job = job.map(JobId::as_str), "{message}");
                now
            }
        };
        recent.insert(key, RecentError { seen_at: now, logged_at });
        earlier.is_some()
    }
}
