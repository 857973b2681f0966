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
use seine_runtime::{Context, retry_transient};
use tokio::time::sleep;

use crate::SchedulerSettings;

const EVERY: Duration = Duration::from_millis(500);

pub async fn run(Context { frontier, .. }: &Context, archive: &Archive, settings: &SchedulerSettings) -> Infallible {
    if !settings.schedules {
        return std::future::pending().await;
    }
    loop {
        sleep(EVERY).await;
        let round = || async {
            for stored in frontier.due_schedules().await? {
                fire(frontier, archive, &stored).await?;
            }
            Ok(())
        };
        retry_transient(round).await.ok();
    }
}

async fn fire(frontier: &Frontier, archive: &Archive, stored: &StoredSchedule) -> Result<()> {
    let last = match &stored.schedule.last_job {
        Some(id) => last_job(frontier, archive, id).await?,
        None => Last::Missing,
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
    archive.start_job(&job.status(Default::default(), 0, job.created_at), &seeds).await?;
    frontier.submit(&job, &seeds, &Identity::of(options, &seeds)?).await?;
    tracing::info!("schedule {schedule} has started job {id}");
    frontier.put_schedule(Some(&stored), Schedule { starting: false, ..stored.schedule.clone() }).await.map(drop)
}

/// How a schedule's last job stands.
#[derive(Clone, Copy, PartialEq)]
enum Last {
    Missing,
    Active,
    Completed,
    /// It ended without getting through the site.
    Broken,
}

async fn last_job(frontier: &Frontier, archive: &Archive, id: &JobId) -> Result<Last> {
    let state = match frontier.job(id).await? {
        Some(stored) if stored.active => return Ok(Last::Active),
        Some(stored) => Some(stored.job.state),
        None => archive.status(id).await?.map(|job| job.state).filter(|state| state.has_ended()),
    };
    Ok(state.map_or(Last::Missing, |state| if state == JobState::Completed { Last::Completed } else { Last::Broken }))
}

fn decide(schedule: Schedule, last: Last, now: Timestamp) -> Schedule {
    if schedule.starting {
        // Counted, since the record must change for the compare-and-set to have one winner.
        return Schedule { starting: last == Last::Missing, takeovers: schedule.takeovers + 1, ..schedule };
    }
    let next_at = schedule.timetable.next(schedule.next_at.unwrap_or(now), now);
    let since_job = match last {
        Last::Active => return Schedule { next_at, skipped: schedule.skipped + 1, ..schedule },
        // A conditional request need not fill a cache.
        _ if schedule.job.warm_cache || schedule.recrawls + 1 >= schedule.full_every => None,
        Last::Completed => schedule.last_job.clone(),
        Last::Broken => schedule.since_job.clone(),
        Last::Missing => None,
    };
    let recrawls = if since_job.is_some() { schedule.recrawls + 1 } else { 0 };
    Schedule { next_at, starting: true, last_job: Some(JobId::generate(now)), since_job, recrawls, ..schedule }
}
