//! The options for archiving: what is fetched besides pages, how large a body may be, and who made the archive.

use crate::job::options::{MAX_LINE_BYTES, is_one_line};
use crate::job::{FieldError, JobOptions};
use crate::size::Size;

const ARCHIVAL_MAX_BODY: Size = Size(2 << 30);
const LEAST_MAX_BODY: Size = Size(1 << 10);
/// A bucket takes one file in at most 10,000 parts, and ours have 5 MiB.
const GREATEST_MAX_BODY: Size = Size(32 << 30);
const MAX_DESCRIPTION_BYTES: usize = 4000;

impl JobOptions {
    pub fn fetches_assets(&self) -> bool {
        self.assets || self.archival
    }

    /// The job's own limit on the bodies of pages and assets. Only a job that has one streams its large bodies.
    pub fn body_limit(&self) -> Option<u64> {
        self.max_body.or(self.archival.then_some(ARCHIVAL_MAX_BODY)).map(|Size(bytes)| bytes)
    }

    pub(super) fn validate_archival(&self) -> Result<(), FieldError> {
        if self.max_body.is_some_and(|size| !(LEAST_MAX_BODY..=GREATEST_MAX_BODY).contains(&size)) {
            return Err(FieldError::breaks_rule(
                "max_body",
                format!("must be from {LEAST_MAX_BODY} to {GREATEST_MAX_BODY}"),
            ));
        }
        if !self.operator.as_deref().is_none_or(is_one_line) {
            let rule = format!("must be one line of at most {MAX_LINE_BYTES} characters");
            return Err(FieldError::breaks_rule("operator", rule));
        }
        if let Some(text) = &self.description
            && (text.len() > MAX_DESCRIPTION_BYTES
                || text.contains(|c: char| c.is_control() && !c.is_ascii_whitespace()))
        {
            let rule = format!("must be text of at most {MAX_DESCRIPTION_BYTES} bytes, without control characters");
            return Err(FieldError::breaks_rule("description", rule));
        }
        Ok(())
    }
}
