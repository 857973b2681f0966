use seine_model::job::Forbidden;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Each is one HTTP status, so that a command fails alike with and without `--server`.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    BadInput(String),
    /// The token is wrong.
    #[error("{0}")]
    Denied(String),
    #[error("{0}")]
    NotFound(String),
    /// The job's state forbids it.
    #[error("{0}")]
    Conflict(String),
    /// NATS, Redis, the archive or the server has failed.
    #[error("{0:#}")]
    Unavailable(anyhow::Error),
}

impl From<anyhow::Error> for Error {
    fn from(error: anyhow::Error) -> Self {
        match error.downcast_ref::<Forbidden>() {
            Some(forbidden) => Self::Conflict(forbidden.to_string()),
            None => Self::Unavailable(error),
        }
    }
}

impl From<seine_reports::Error> for Error {
    fn from(error: seine_reports::Error) -> Self {
        match error {
            seine_reports::Error::BadInput(message) => Self::BadInput(message),
            seine_reports::Error::NotFound(message) => Self::NotFound(message),
            seine_reports::Error::Unavailable(error) => Self::Unavailable(error),
        }
    }
}
