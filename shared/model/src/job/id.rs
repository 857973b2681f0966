//! The id of a job.

use std::fmt;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// An id must fit in the name of a file, with room to spare.
const MAX_ID_LENGTH: usize = 64;

/// Sorts by time of creation, and is safe in a subject, a Redis key and a path.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(try_from = "String")]
pub struct JobId(String);

impl JobId {
    pub fn generate(now: Timestamp) -> Self {
        let suffix: String = (0..4).map(|_| fastrand::digit(36)).collect();
        Self(format!("{}-{:03}{suffix}", now.strftime("%Y%m%d-%H%M%S"), now.as_millisecond().rem_euclid(1000)))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for JobId {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let is_plain = text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
        if !is_plain || !(1..=MAX_ID_LENGTH).contains(&text.len()) {
            return Err(format!("`{text}` is not a job id"));
        }
        Ok(Self(text))
    }
}

impl fmt::Display for JobId {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.0)
    }
}
