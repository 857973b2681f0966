//! Finding the job that a question is about.

use seine_archive::Archive;
use seine_model::job::{Access, JobStatus};

use crate::{Error, Result};

/// By id or name. Without either, the newest. A job that `access` does not see is like one that does not exist.
pub async fn find_archived(archive: &Archive, wanted: Option<&str>, access: &Access) -> Result<JobStatus> {
    let root = archive.locate("");
    archive.find_job(wanted, access).await?.ok_or_else(|| {
        Error::NotFound(match wanted {
            _ if !access.is_operator() => format!("there is no job `{}`", wanted.unwrap_or_default()),
            Some(name) => format!("{root} has no job `{name}`: `seine jobs list` shows those that it has"),
            None => format!("{root} has no job: start one with `seine crawl URL`, or pass the right --dir"),
        })
    })
}
