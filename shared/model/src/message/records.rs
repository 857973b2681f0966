//! Parts of rows, on their way to the archive.

use serde::{Deserialize, Serialize};

use crate::job::JobId;
use crate::row::Part;

/// The message of `records`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Records {
    pub job: JobId,
    pub parts: Vec<Part>,
}
