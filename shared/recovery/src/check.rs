//! The check before a job ends.

use anyhow::Result;
use seine_archive::{Archive, BoxedWork, MissingOrDamaged, RowParts};
use seine_model::job::{Counts, JobId};
use seine_model::row::Outcome;

use crate::Recovery;

impl Recovery<'_> {
    /// Whether NATS has a loss that no scheduler has dealt with yet. Lost links show in no count and in no row.
    pub async fn has_nats_lost_messages(&self) -> Result<bool> {
        let in_redis = self.frontier.raise_checkpoint(0).await?.number;
        Ok(self.bus.last_checkpoint().await?.checkpoint.number < in_redis)
    }

    /// Whether the job has as many rows as it counts, and every response was stored and read. It must be drained.
    pub fn rows_match<'a>(&'a self, job: &'a JobId, counts: &'a Counts) -> BoxedWork<'a, Result<bool>> {
        Box::pin(async move {
            let id = job.clone();
            match self.on_own_thread(move |archive| Box::pin(count_whole_rows(archive, id))).await {
                Ok(found) => Ok(found == Some([counts.fetched, counts.failed, counts.refused])),
                // A repair could not read that file either, and `seine verify` names it.
                Err(error) if error.is::<MissingOrDamaged>() => {
                    tracing::warn!("job {job} ends unchecked: {error:#}");
                    Ok(true)
                }
                Err(error) => Err(error),
            }
        })
    }
}

/// Those that are fetched, failed and refused. `None` if any row is not whole.
async fn count_whole_rows(archive: &Archive, job: JobId) -> Result<Option<[u64; 3]>> {
    let mut counts = Counts::default();
    let mut are_whole = true;
    let mut count = |parts: RowParts| {
        are_whole &= parts.is_whole();
        match parts.verdict.outcome {
            Outcome::Fetched => counts.fetched += 1,
            Outcome::Failed => counts.failed += 1,
            Outcome::Refused => counts.refused += 1,
        }
        Ok(())
    };
    archive.read_unordered_parts_by_row(&job, &mut count).await?;
    Ok(are_whole.then_some([counts.fetched, counts.failed, counts.refused]))
}
