//! Why a question about a job has no answer.

use seine_model::job::JobId;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    BadInput(String),
    #[error("{0}")]
    NotFound(String),
    /// The report `changes` has found no job to compare this one with.
    #[error("no job before {0} has the same name or seeds: name the job to compare it with in `against`")]
    NoBaseline(JobId),
    /// It names the parameter.
    #[error("`{0}` is only for the report `changes`")]
    NeedlessComparison(&'static str),
    /// The archive, or the frontier of a running job, cannot be read.
    #[error("{0:#}")]
    Unavailable(anyhow::Error),
}

impl From<anyhow::Error> for Error {
    fn from(error: anyhow::Error) -> Self {
        Self::Unavailable(error)
    }
}
