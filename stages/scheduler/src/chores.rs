//! Slow, regular work on running jobs.

use std::convert::Infallible;
use std::time::Duration;

use seine_archive::Archive;
use seine_model::job::JobState;
use seine_runtime::{Context, retry_transient};
use tokio::time::sleep;

use crate::Board;

const SWEEP_EVERY: Duration = Duration::from_secs(1);
const COUNT_EVERY: Duration = Duration::from_secs(2);
const SAVE_EVERY: Duration = Duration::from_secs(10);

/// A lease that expires cannot reach the jobs' slot to give back the pages that it reserved.
pub async fn sweep_budgets(Context { frontier, .. }: &Context, board: &Board) -> Infallible {
    loop {
        board.until_there_are_jobs().await;
        sleep(SWEEP_EVERY).await;
        let sweep = || async {
            let jobs = frontier.active_jobs().await?;
            frontier.sweep_budgets(&Vec::from_iter(jobs.iter().map(|stored| &stored.job.id))).await
        };
        retry_transient(sweep).await.ok();
    }
}

pub async fn count_domains(Context { frontier, .. }: &Context, board: &Board) -> Infallible {
    loop {
        sleep(COUNT_EVERY).await;
        let partitions = if board.has_jobs() { frontier.partition_stats().await } else { Ok(Vec::new()) };
        if let Ok(partitions) = partitions {
            board.gauges.set_domains(&partitions);
        }
    }
}

/// So that `seine status` has recent counts when no server runs.
pub async fn save_progress(Context { frontier, .. }: &Context, archive: &Archive) -> Infallible {
    loop {
        sleep(SAVE_EVERY).await;
        let save = || async {
            let mut jobs = frontier.active_jobs().await?;
            jobs.retain(|stored| stored.job.state == JobState::Running);
            for (stored, tally) in jobs.iter().zip(frontier.counters_of_all(&jobs).await?) {
                archive.save_status(&tally.status(stored)).await?;
            }
            Ok(())
        };
        retry_transient(save).await.ok();
    }
}
