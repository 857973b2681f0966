//! Reading jobs.

use std::fmt;

use anyhow::{Context, Result};
use seine_model::job::{Job, JobId};
use serde::{Deserialize, Deserializer, Serialize, de};

use crate::script::{JobInput, Packed, Script, script};
use crate::{Frontier, JobErrors, boxed};

static READ: Script<ReadInput<'static>, ReadOutput> = script!("jobs/read");
static IS_ACTIVE: Script<JobInput<'static>, IsActiveOutput> = script!("jobs/is_active");

#[derive(Clone, Debug, Deserialize)]
pub struct StoredJob {
    #[serde(rename = "record", deserialize_with = "from_json")]
    pub job: Job,
    /// Rises with every change to `job`. It is also the epoch of the job's input.
    pub version: u64,
    /// The version that every partition has.
    pub copied: u64,
    pub seed_chunks: u64,
    pub seed_chunks_sent: u64,
    /// Of `max_pages`.
    pub pages_used: u64,
    pub ran_ms: u64,
    /// Since a scheduler last gave a sign of life.
    pub since_heartbeat_ms: u64,
    /// The running time and the pages of ten to twenty seconds ago.
    pub mark_ms: u64,
    pub mark_pages: u64,
    /// How many dead letters it has.
    pub dead: u64,
    /// False once the job has ended and its end is in the archive.
    pub active: bool,
    #[serde(skip)]
    pub errors: JobErrors,
}

fn from_json<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Job, D::Error> {
    serde_json::from_str(&String::deserialize(deserializer)?).map_err(de::Error::custom)
}

/// A job whose record is damaged. This is the error of a call that asks for that one job.
#[derive(Clone, Debug)]
pub struct UnreadableJob {
    pub id: JobId,
    pub cause: String,
    pub errors: JobErrors,
}

impl fmt::Display for UnreadableJob {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "Redis holds a record of job {} that is damaged, or from a newer Seine: {}", self.id, self.cause)
    }
}

impl std::error::Error for UnreadableJob {}

#[derive(Default)]
pub struct ActiveJobs {
    pub readable: Vec<StoredJob>,
    pub unreadable: Vec<JobId>,
}

#[derive(Serialize)]
#[serde(tag = "which", rename_all = "lowercase")]
enum ReadInput<'a> {
    Active,
    Newest,
    Listed { jobs: &'a [&'a JobId] },
}

#[derive(Deserialize)]
struct ReadOutput {
    jobs: Vec<FoundJob>,
}

#[derive(Deserialize)]
struct IsActiveOutput {
    is_active: bool,
}

/// It has either `stored` or `damage`.
#[derive(Deserialize)]
struct FoundJob {
    id: String,
    #[serde(default)]
    errors: JobErrors,
    stored: Option<Packed<StoredJob>>,
    damage: Option<String>,
}

impl Frontier {
    #[boxed]
    pub async fn job(&self, id: &JobId) -> Result<Option<StoredJob>> {
        Ok(self.read_jobs(ReadInput::Listed { jobs: &[id] }).await?.pop().transpose()?)
    }

    /// It does not read the record, and so is for a caller that asks often.
    #[boxed]
    pub async fn is_active(&self, job: &JobId) -> Result<bool> {
        Ok(self.on_jobs(&IS_ACTIVE, &JobInput { job }).await?.is_active)
    }

    /// For a job that must exist.
    #[boxed]
    pub async fn known_job(&self, id: &JobId) -> Result<StoredJob> {
        self.job(id).await?.with_context(|| format!("Redis has no job {id}"))
    }

    #[boxed]
    pub async fn newest_job(&self) -> Result<Option<StoredJob>> {
        Ok(self.read_jobs(ReadInput::Newest).await?.pop().transpose()?)
    }

    /// A job whose record is damaged is left out, and its error goes to `caught_errors`.
    #[boxed]
    pub async fn active_jobs(&self) -> Result<Vec<StoredJob>> {
        Ok(self.all_active_jobs().await?.readable)
    }

    #[boxed]
    pub async fn all_active_jobs(&self) -> Result<ActiveJobs> {
        self.read_active(ReadInput::Active).await
    }

    /// Those of these jobs that are active.
    #[boxed]
    pub async fn active_jobs_among(&self, jobs: &[&JobId]) -> Result<ActiveJobs> {
        self.read_active(ReadInput::Listed { jobs }).await
    }

    async fn read_active(&self, input: ReadInput<'_>) -> Result<ActiveJobs> {
        let mut active = ActiveJobs::default();
        for job in self.read_jobs(input).await? {
            match job {
                Ok(stored) if stored.active => active.readable.push(stored),
                Ok(_retired) => {}
                Err(unreadable) => active.unreadable.push(unreadable.id),
            }
        }
        Ok(active)
    }

    pub(crate) async fn has_recurring_error(&self, id: &JobId) -> Result<bool> {
        Ok(match self.read_jobs(ReadInput::Listed { jobs: &[id] }).await?.pop() {
            Some(Ok(stored)) => stored.errors.is_recurring,
            Some(Err(_unreadable)) => true,
            None => false,
        })
    }

    async fn read_jobs(&self, input: ReadInput<'_>) -> Result<Vec<Result<StoredJob, UnreadableJob>>> {
        let mut jobs = Vec::new();
        for found in self.on_jobs(&READ, &input).await?.jobs {
            let id = match JobId::try_from(found.id) {
                Ok(id) => id,
                Err(cause) => {
                    self.pass_on_error(None, "cannot read a job", cause);
                    continue;
                }
            };
            let cause = match found.stored {
                Some(Packed(Ok(stored))) => {
                    jobs.push(Ok(StoredJob { errors: found.errors, ..stored }));
                    continue;
                }
                Some(Packed(Err(error))) => {
                    let cause = format!("its record is damaged, or from a newer Seine: {error}");
                    self.pass_on_error(Some(id.clone()), "cannot read the job", cause);
                    error.to_string()
                }
                None => found.damage.unwrap_or_default(),
            };
            jobs.push(Err(UnreadableJob { id, cause, errors: found.errors }));
        }
        Ok(jobs)
    }
}
