//! Starting the jobs of schedules that are due.
//!
//! A scheduler first decides on the job's id by compare-and-set, and then starts it. If it dies in between,
//! another starts the job with that id. So each time gives one job, however many replicas run.

use std::convert::Infallible;
use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;
use seine_archive::Archive;
use seine_frontier::{Frontier, Identity, StoredSchedule};
use seine_model::job::{Job, JobId, JobOptions, JobState, Schedule};
use seine_model::url::Seed;
use seine_runtime::Context;
use tokio::time::sleep;

use crate::SchedulerSettings;

const EVERY: Duration = Duration::from_millis(500);

pub async fn run(context: &Context, archive: &Archive, settings: &SchedulerSettings) -> Infallible {
    if !settings.schedules {
        return std::future::pending().await;
    }
    let Context { frontier, failures, .. } = context;
    loop {
        sleep(EVERY).await;
        let Some(due) = failures.attempt(None, "cannot read the schedules", || frontier.due_schedules()).await else {
            continue;
        };
        for stored in due {
            let what = format!("cannot start the job of schedule {}", stored.schedule.id);
            failures.attempt(None, &what, || start_job(frontier, archive, &stored)).await;
        }
    }
}

/// Does nothing if the schedule has changed since it was read, as by an earlier try.
async fn start_job(frontier: &Frontier, archive: &Archive, stored: &StoredSchedule) -> Result<()> {
    let last = match &stored.schedule.last_job {
        Some(id) => last_job(frontier, archive, id).await?,
        None => LastJob::Missing,
    };
    let decided = decide(stored.schedule.clone(), last, Timestamp::now());
    let Some(stored) = frontier.put_schedule(Some(stored), decided).await? else { return Ok(()) };
    let Schedule { id: schedule, starting: true, last_job: Some(id), job: options, since_job, .. } = &stored.schedule
    else {
        return Ok(());
    };
    let seeds: Vec<Seed> = options.seeds.iter().filter_map(|line| Seed::from_stored(line)).collect();
    let since_job = since_job.as_ref().map(JobId::to_string);
    let job = Job { id: id.clone(), ..Job::new(JobOptions { since_job, ..options.clone() }, &seeds, Timestamp::now()) };
    archive.store_page_views(&job).await?;
    archive.start_job(&job.status(Default::default(), 0, job.created_at), &seeds).await?;
    frontier.submit(&job, &seeds, &Identity::of(options, &seeds)?).await?;
    tracing::info!(job = id.as_str(), "schedule {schedule} has started job {id}");
    frontier.put_schedule(Some(&stored), Schedule { starting: false, ..stored.schedule.clone() }).await?;
    Ok(())
}

/// How a schedule's last job stands.
#[derive(Clone, Copy, PartialEq)]
enum LastJob {
    Missing,
    Active,
    Completed,
    /// It ended without getting through the site.
    Broken,
}

async fn last_job(frontier: &Frontier, archive: &Archive, id: &JobId) -> Result<LastJob> {
    let state = match frontier.job(id).await? {
        Some(stored) if stored.active => return Ok(LastJob::Active),
        Some(stored) => Some(stored.job.state),
        None => archive.status(id).await?.map(|job| job.state).filter(|state| state.has_ended()),
    };
    Ok(match state {
        None => LastJob::Missing,
        Some(JobState::Completed) => LastJob::Completed,
        Some(_) => LastJob::Broken,
    })
}

/// The schedule as it should be stored now that it is due. `starting` says whether a job is to be started.
fn decide(mut schedule: Schedule, last: LastJob, now: Timestamp) -> Schedule {
    if schedule.starting {
        // Counted, since the record must change for the compare-and-set to have one winner.
        return Schedule { starting: last == LastJob::Missing, takeovers: schedule.takeovers + 1, ..schedule };
    }
    let requested_job = schedule.requested_job.take();
    // A job out of turn leaves the next time as it is, unless that has come too.
    let next_at = match schedule.next_at {
        Some(next_at) if requested_job.is_some() && next_at > now => Some(next_at),
        due => schedule.timetable.next(due.unwrap_or(now), now),
    };
    // A conditional request need not fill a cache, so a job that warms one fetches in full.
    let is_full_run = schedule.job.warm_cache || schedule.recrawls + 1 >= schedule.full_every;
    let since_job = match last {
        LastJob::Active => return Schedule { next_at, skipped: schedule.skipped + 1, ..schedule },
        LastJob::Completed if !is_full_run => schedule.last_job.clone(),
        LastJob::Broken if !is_full_run => schedule.since_job.clone(),
        LastJob::Completed | LastJob::Broken | LastJob::Missing => None,
    };
    let recrawls = if since_job.is_some() { schedule.recrawls + 1 } else { 0 };
    let last_job = Some(requested_job.unwrap_or_else(|| JobId::generate(now)));
    Schedule { next_at, starting: true, last_job, since_job, recrawls, ..schedule }
}
