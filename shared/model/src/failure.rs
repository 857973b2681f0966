//! The two classes of failure.
//!
//! The class is decided where NATS, Redis or the archive is called. Only an error that is marked there as transient is
//! waited out. Every other one is permanent, so a bug cannot pass for an outage.

/// A dependency is down, overloaded or out of room, and the same call may succeed later.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct TransientError(anyhow::Error);

impl TransientError {
    /// Marks an error as transient. The mark survives any context that is added later.
    pub fn mark(error: impl Into<anyhow::Error>) -> anyhow::Error {
        Self(error.into()).into()
    }
}

/// Trying again cannot help. Whoever ends up with one must log it and count it on its job.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct PermanentError(pub String);

pub fn is_transient(error: &anyhow::Error) -> bool {
    error.is::<TransientError>()
}

#[cfg(test)]
mod tests {
    use anyhow::anyhow;

    use super::*;

    #[test]
    fn only_a_marked_error_is_transient_and_it_keeps_its_words() {
        let marked = TransientError::mark(anyhow!("refused").context("cannot connect")).context("cannot write");
        assert!(is_transient(&marked));
        assert_eq!(format!("{marked:#}"), "cannot write: cannot connect: refused");
        assert!(!is_transient(&anyhow!("attempt to index a nil value")));
    }
}
