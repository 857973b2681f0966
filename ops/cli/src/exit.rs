//! The command's exit codes, and the errors that decide them.

use std::{fmt, io};

use seine_model::job::FieldError;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Done = 0,
    Failed = 1,
    Usage = 2,
    /// The command has worked, and has found what it was asked to fail on.
    Findings = 3,
    Interrupted = 130,
}

impl Exit {
    pub fn of_error(error: &anyhow::Error) -> Self {
        let is_usage = error.is::<Usage>()
            || error.is::<FieldError>()
            || matches!(
                error.downcast_ref(),
                Some(seine_control::Error::BadInput(_) | seine_control::Error::BadField(_))
            )
            || matches!(
                error.downcast_ref(),
                Some(seine_reports::Error::BadInput(_) | seine_reports::Error::NeedlessComparison(_))
            );
        if is_usage { Self::Usage } else { Self::Failed }
    }
}

/// That is no failure: the reader of our output, such as `head`, has all that it wants.
pub fn is_broken_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}

/// An error in what the user typed or wrote.
#[derive(Debug)]
pub struct Usage(pub String);

impl fmt::Display for Usage {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.0)
    }
}

impl std::error::Error for Usage {}
