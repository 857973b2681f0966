//! Taking each active job through its life: started, fed its seeds, limited, ended and retired.

mod end_state;
mod ending;
mod next_action;
mod seeds;
mod survey;

use std::collections::HashSet;
use std::convert::Infallible;
use std::time::Duration;

use anyhow::Result;
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use seine_archive::Archive;
use seine_frontier::{DayUsage, JobCounters, StoredJob};
use seine_model::job::{Job, JobId};
use seine_recovery::Recovery;
use seine_runtime::Context;
use tokio::time::{MissedTickBehavior, interval, sleep};
use tracing::Instrument;

use self::next_action::JobAction;
use self::survey::Survey;
use crate::{PAUSE_AFTER_ERROR, SharedState, job_span};

const EVERY: Duration = Duration::from_millis(200);

/// Each job advances on its own, so that a long action of one holds no other up.
pub async fn run(context: &Context, archive: &Archive, shared: &SharedState) -> Infallible {
    shared.until_checked().await;
    let survey = Survey::new(context, shared);
    let mut advancing = FuturesUnordered::new();
    let mut advancing_ids = HashSet::new();
    let mut ticks = interval(EVERY);
    ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
    loop {
        let surveying = async {
            ticks.tick().await;
            let found = context.failures.attempt(None, "cannot read the jobs", || survey.round()).await;
            if found.is_none() {
                sleep(PAUSE_AFTER_ERROR).await;
            }
            found.unwrap_or_default()
        };
        tokio::pin!(surveying);
        let needing_action = loop {
            tokio::select! {
                ids = &mut surveying => break ids,
                Some(id) = advancing.next() => {
                    advancing_ids.remove(&id);
                }
            }
        };
        for id in needing_action {
            if advancing_ids.insert(id.clone()) {
                advancing.push(advance(context, archive, id));
            }
        }
    }
}

fn action_for(context: &Context, stored: &StoredJob, counters: &JobCounters, today: &DayUsage) -> Option<JobAction> {
    let out_of_quota = next_action::out_of_quota(&stored.job.options, &context.settings.quota, today);
    next_action::next(stored, counters, out_of_quota)
}

/// Takes the job's actions until it needs none, and gives its id back.
async fn advance(context: &Context, archive: &Archive, id: JobId) -> JobId {
    loop {
        let act = || take_next_action(context, archive, &id).instrument(job_span(&id));
        match context.failures.attempt(Some(&id), "cannot advance the job", act).await {
            Some(true) => {}
            Some(false) => return id,
            None => {
                sleep(PAUSE_AFTER_ERROR).await;
                return id;
            }
        }
    }
}

/// False if there was none to take.
async fn take_next_action(context: &Context, archive: &Archive, id: &JobId) -> Result<bool> {
    let frontier = &context.frontier;
    let Some(stored) = frontier.job(id).await? else { return Ok(false) };
    let (counters, today) = tokio::try_join!(frontier.counters(&stored), frontier.usage(0))?;
    let Some(action) = action_for(context, &stored, &counters, &today) else { return Ok(false) };
    let recovery = Recovery { bus: &context.bus, frontier, archive };
    match action {
        JobAction::Rebuild => {
            recovery.rebuild(id).await?;
        }
        JobAction::Become(state) => {
            frontier.update_job(&stored, |job| job.state = state).await?;
        }
        JobAction::Limit(limit_state, reason) => {
            let change = |job: &mut Job| {
                job.limit_state = limit_state;
                job.reason = reason;
            };
            frontier.update_job(&stored, change).await?;
        }
        JobAction::Copy => {
            frontier.copy_job(&stored).await?;
            context.bus.wake_all(frontier.partitions()).await;
        }
        JobAction::SendSeeds => seeds::send_next_chunk(context, archive, &stored).await?,
        JobAction::Finish => ending::finish_if_drained(recovery, &stored, &counters).await?,
        JobAction::Retire => ending::retire(context, recovery, &stored).await?,
    }
    Ok(true)
}
