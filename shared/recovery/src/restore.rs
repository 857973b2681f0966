//! Asking for a job's rebuild, and giving Redis back a job that only the archive knows.

use anyhow::Result;
use seine_archive::BoxedWork;
use seine_frontier::{Identity, LossStep};
use seine_model::job::{Credentials, Job, JobId, JobState, JobStatus, RebuildCause};

use crate::Recovery;

impl Recovery<'_> {
    /// Stops the job's requests until a scheduler has rebuilt it. False if it has ended, or Redis does not know it.
    pub fn request_rebuild<'a>(&'a self, id: &'a JobId, cause: RebuildCause) -> BoxedWork<'a, Result<bool>> {
        Box::pin(async move {
            let requested = self.change(id, |job| job.rebuilds.request(cause)).await?;
            if let Some(stored) = &requested {
                self.frontier.copy_job(stored).await?;
            }
            Ok(requested.is_some())
        })
    }

    /// Creates the job in Redis, with its rebuild due. The archive has no `credentials`, so they must be given again.
    pub fn restore<'a>(
        &'a self,
        archived: &'a JobStatus,
        credentials: Credentials,
        cause: RebuildCause,
    ) -> BoxedWork<'a, Result<()>> {
        Box::pin(async move {
            // The rebuild adds the seeds that came later. They get no credentials, and are no part of the identity.
            let seeds = self.archive.first_seeds(&archived.id).await?;
            let mut job = Job {
                id: archived.id.clone(),
                state: if archived.state == JobState::Paused { JobState::Paused } else { JobState::Running },
                continues: archived.continues.clone(),
                is_retry: archived.is_retry,
                revision: archived.revision,
                began_private: archived.began_private,
                has_page_views: archived.has_page_views,
                ..Job::new(archived.options.clone().with_credentials(credentials), &seeds, archived.created_at)
            };
            job.rebuilds.request(cause);
            self.frontier.handle_loss(LossStep::Rest).await?;
            self.frontier.submit(&job, &seeds, &Identity::of(&job.options, &seeds)?).await
        })
    }
}
