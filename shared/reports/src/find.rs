//! Finding the job that a question is about.

use seine_archive::Archive;
use seine_model::job::JobStatus;

use crate::{Error, Result};

/// By id or name. Without either, the newest.
pub async fn find_archived(archive: &Archive, wanted: Option<&str>) -> Result<JobStatus> {
    let root = archive.locate("");
    archive.find_job(wanted).await?.ok_or_else(|| {
        Error::NotFound(match wanted {
            Some(name) => format!("{root} has no job `{name}`: `seine jobs list` shows those that it has"),
            None => format!("{root} has no job: start one with `seine crawl URL`, or pass the right --dir"),
        })
    })
}
