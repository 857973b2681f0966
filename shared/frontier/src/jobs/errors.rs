//! Permanent errors: passing on those that scripts catch, counting them on their job, and retrying what they stalled.

use anyhow::Result;
use jiff::Timestamp;
use seine_model::failure::PermanentError;
use seine_model::job::{JobId, JobStatus, LastError};
use serde::{Deserialize, Serialize};
use tokio::sync::mpsc;

use crate::script::{JobInput, NoInput, NoOutput, Script, script};
use crate::{Frontier, boxed};

/// More than this wait only while Redis is too slow to count them, and they are then logged at once.
const MOST_WAITING_ERRORS: usize = 4096;

static RECORD_ERROR: Script<ErrorReport<'static>, NoOutput> = script!("jobs/record_error");
static READ_SHARED_ERROR: Script<NoInput, SharedError> = script!("jobs/read_shared_error");
static RETRY_STALLED: Script<JobInput<'static>, RetryStalledOutput> = script!("jobs/retry_stalled");

/// An error that did not fail the call in which it arose, so that other jobs could go on.
pub struct CaughtError {
    pub job: Option<JobId>,
    /// What has failed, as in "cannot offer a visit".
    pub what: String,
    pub error: PermanentError,
}

#[derive(Serialize)]
pub struct ErrorReport<'a> {
    /// `None` for an error that is no one job's.
    pub job: Option<&'a JobId>,
    pub message: &'a str,
    /// How often it has happened since it was last reported.
    pub count: u64,
    /// The same error has lately happened before.
    pub is_recurring: bool,
    /// The job's state in Redis is damaged, so it should get no visits for a few seconds.
    pub suspends_job: bool,
}

/// The permanent errors of one job.
#[derive(Clone, Debug, Default, Deserialize)]
pub struct JobErrors {
    pub count: u64,
    /// Of the latest.
    message: Option<String>,
    at_ms: Option<i64>,
    /// Within the last seconds, an error has come again.
    pub is_recurring: bool,
    /// The job should get no visits for now.
    pub is_suspended: bool,
}

impl JobErrors {
    pub fn last(&self) -> Option<LastError> {
        Some(LastError { message: self.message.clone()?, at: Timestamp::from_millisecond(self.at_ms?).ok()? })
    }

    pub fn add_to(&self, status: JobStatus) -> JobStatus {
        JobStatus { errors: self.count, last_error: self.last(), ..status }
    }
}

#[derive(Deserialize)]
struct SharedError {
    #[serde(default)]
    message: Option<String>,
}

#[derive(Deserialize)]
struct RetryStalledOutput {
    has_tried: bool,
    has_failed: bool,
}

impl Frontier {
    /// The errors that this frontier and its clones catch from now on. Only the first caller gets any.
    pub fn caught_errors(&self) -> mpsc::Receiver<CaughtError> {
        let (sender, receiver) = mpsc::channel(MOST_WAITING_ERRORS);
        self.error_listener.get_or_init(|| sender);
        receiver
    }

    /// Hands an error to `caught_errors`. Where nobody takes it, it is logged here.
    pub(crate) fn pass_on_error(&self, job: Option<JobId>, what: &str, cause: String) {
        match self.error_listener.get().map(mpsc::Sender::try_reserve) {
            Some(Ok(room)) => room.send(CaughtError { job, what: what.to_owned(), error: PermanentError(cause) }),
            Some(Err(_)) | None => tracing::error!(job = job.as_ref().map(JobId::as_str), "{what}: {cause}"),
        }
    }

    pub async fn record_error(&self, report: &ErrorReport<'_>) -> Result<()> {
        self.on_jobs(&RECORD_ERROR, report).await?;
        Ok(())
    }

    /// The latest error that is no one job's, if there has been one within the last seconds.
    #[boxed]
    pub async fn shared_error(&self) -> Result<Option<String>> {
        Ok(self.on_jobs(&READ_SHARED_ERROR, &NoInput {}).await?.message)
    }

    /// Tries the work again that has failed on a damaged key of the job. Says whether there was any.
    #[boxed]
    pub async fn retry_stalled(&self, job: &JobId) -> Result<bool> {
        let mut had_any = false;
        loop {
            let partitions = self.on_every_partition(&RETRY_STALLED, &JobInput { job }).await?;
            had_any |= partitions.iter().any(|partition| partition.has_tried);
            let has_progressed = partitions.iter().any(|partition| partition.has_tried && !partition.has_failed);
            if !has_progressed {
                return Ok(had_any);
            }
        }
    }
}
