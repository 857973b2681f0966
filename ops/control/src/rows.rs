//! A job as far as its rows are stored, and the check that none is lost.

use seine_archive::Archive;
use seine_export::Verification;
use seine_model::job::JobStatus;

use crate::catalog::find_archived;
use crate::{Control, Error, LocalOperation, Operation};

/// A damaged manifest keeps a job from being found by its name, but not by its id or as the newest.
pub fn verify<'a>(archive: &'a Archive, wanted: Option<&'a str>) -> LocalOperation<'a, Verification> {
    Box::pin(async move {
        let id = match find_archived(archive, wanted).await {
            Ok(job) => job.id,
            Err(error @ Error::Unavailable(_)) => {
                let ids = archive.job_ids().await?;
                ids.into_iter().rfind(|id| wanted.is_none_or(|wanted| id.as_str() == wanted)).ok_or(error)?
            }
            Err(error) => return Err(error),
        };
        Ok(seine_export::verify(archive, &id).await?)
    })
}

impl Control {
    /// The job as far as its rows are stored: one that has ended still counts as running while it drains.
    pub fn as_archived<'a>(&'a self, id_or_name: &'a str) -> Operation<'a, JobStatus> {
        Box::pin(async move {
            let id = self.find(Some(id_or_name)).await?.id;
            self.find_archived(Some(id.as_str())).await
        })
    }

    pub fn verify<'a>(&'a self, id_or_name: &'a str) -> LocalOperation<'a, Verification> {
        Box::pin(async move {
            // Only the operator can verify a job whose manifest is too damaged to say whose it is.
            if self.access.is_operator() {
                return verify(self.archive().await?, Some(id_or_name)).await;
            }
            verify(self.archive().await?, Some(self.find_archived(Some(id_or_name)).await?.id.as_str())).await
        })
    }
}
