//! Why an operation has failed.

use seine_export::NothingToExport;
use seine_model::failure::is_transient;
use seine_model::job::{FieldError, Forbidden};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Each is one HTTP status, so that a command fails alike with and without `--server`.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    BadInput(String),
    /// Bad input that lies in one field, beside which a form can show it.
    #[error("{0}")]
    BadField(FieldError),
    /// The token is wrong.
    #[error("{0}")]
    Denied(String),
    /// The token is right, but not for this.
    #[error("{0}")]
    Forbidden(String),
    #[error("{0}")]
    NotFound(String),
    /// The job's state forbids it.
    #[error("{0}")]
    Conflict(String),
    /// The state of the job that one field names forbids it.
    #[error("{0}")]
    FieldConflict(FieldError),
    /// NATS, Redis, the archive or the server has failed.
    #[error("{0:#}")]
    Unavailable(anyhow::Error),
}

impl Error {
    /// Whether it is an outage that may end by itself.
    pub fn is_transient(&self) -> bool {
        matches!(self, Self::Unavailable(error) if is_transient(error))
    }

    /// For work that goes on without the result. The stages already report an outage, so that is not logged again.
    pub fn log_if_permanent(&self, what: &str) {
        if !self.is_transient() {
            tracing::warn!("cannot {what}: {self}");
        }
    }
}

impl From<FieldError> for Error {
    fn from(error: FieldError) -> Self {
        Self::BadField(error)
    }
}

impl From<anyhow::Error> for Error {
    fn from(error: anyhow::Error) -> Self {
        if error.is::<NothingToExport>() {
            return Self::NotFound(error.to_string());
        }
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
            seine_reports::Error::NoBaseline(_) => Self::NotFound(error.to_string()),
            seine_reports::Error::NeedlessComparison(_) => Self::BadInput(error.to_string()),
            seine_reports::Error::Unavailable(error) => Self::Unavailable(error),
        }
    }
}
