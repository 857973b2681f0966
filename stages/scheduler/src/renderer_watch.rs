//! Keeping a job from waiting for ever for a renderer that does not run, or for a task that no stream holds.

use std::collections::HashMap;
use std::convert::Infallible;
use std::time::Duration;

use anyhow::Result;
use seine_frontier::{Frontier, Lesson};
use seine_model::job::{Example, Finding, Findings, JobId, RebuildCause};
use seine_model::topology::Stage;
use seine_recovery::Recovery;
use seine_rules::warnings::START_A_RENDERER;
use seine_runtime::Context;
use tokio::time::{Instant, sleep};

use crate::SharedState;
use crate::job_table::KnownJob;

const EVERY: Duration = Duration::from_secs(2);
const PING_PATIENCE: Duration = Duration::from_secs(1);
/// For a job that no renderer has worked for. There is probably none.
const FIRST_PATIENCE: Duration = Duration::from_secs(30);
/// For any other. Its renderer is probably being replaced.
const LATER_PATIENCE: Duration = Duration::from_secs(300);

#[derive(Clone, Copy, PartialEq)]
enum Obstacle {
    NoRenderer,
    /// The parser has made a dead letter of the page after counting its task, or the stream was purged.
    NoMessage,
}

/// For each job that has one, its obstacle and since when it has had it.
type Obstacles = HashMap<JobId, (Obstacle, Instant)>;

pub async fn run(context: &Context, recovery: Recovery<'_>, shared: &SharedState) -> Infallible {
    let mut obstacles = Obstacles::new();
    loop {
        shared.until_there_are_jobs().await;
        sleep(EVERY).await;
        let mut jobs = shared.jobs.borrow().jobs();
        jobs.retain(|job| job.is_running() && job.stored.job.rebuilds.due.is_none() && job.counters.awaits_renderer());

        let mut lasting = Obstacles::new();
        for job in &jobs {
            let started = Instant::now();
            let look = || obstacle_of(recovery, job.id());
            let Some(Some(obstacle)) = context.failures.attempt(Some(job.id()), "cannot find a renderer", look).await
            else {
                continue;
            };
            // In an outage of NATS no renderer can answer, so the wait starts again after it.
            let earlier =
                obstacles.get(job.id()).filter(|(earlier, _)| *earlier == obstacle && started.elapsed() < EVERY);
            let since = earlier.map_or_else(Instant::now, |(_, since)| *since);
            let is_first = job.counters.browser_tasks_done == 0 || job.counters.renders == 0;
            let patience = if is_first || obstacle == Obstacle::NoMessage { FIRST_PATIENCE } else { LATER_PATIENCE };
            if since.elapsed() < patience {
                lasting.insert(job.id().clone(), (obstacle, since));
            } else {
                let give_up = || give_up(recovery, job, obstacle);
                context.failures.attempt(Some(job.id()), "cannot go on without a renderer", give_up).await;
            }
        }
        obstacles = lasting;
    }
}

async fn obstacle_of(recovery: Recovery<'_>, job: &JobId) -> Result<Option<Obstacle>> {
    if !recovery.bus.has_browser_tasks(job).await? {
        return Ok(Some(Obstacle::NoMessage));
    }
    let silent = recovery.bus.silent_stages(vec![Stage::Renderer], PING_PATIENCE).await?;
    Ok((!silent.is_empty()).then_some(Obstacle::NoRenderer))
}

/// A job stops without its renders, since they may lead to any number of pages. It goes on without its audits.
async fn give_up(recovery: Recovery<'_>, job: &KnownJob, obstacle: Obstacle) -> Result<()> {
    let frontier = recovery.frontier;
    let id = job.id();
    if obstacle == Obstacle::NoMessage {
        recovery.request_rebuild(id, RebuildCause::NatsLostMessages).await?;
        return Ok(());
    }
    for task in frontier.browser_tasks(id).await? {
        let (finding, detail) = if job.counters.renders > 0 {
            (Finding::NoRenderer, "no renderer is running".to_owned())
        } else {
            (Finding::AuditFailed, format!("no renderer is running. {START_A_RENDERER}"))
        };
        frontier.count_finding(id, finding, task.url.clone(), detail).await?;
        if finding == Finding::AuditFailed {
            frontier.end_browser_task(id, &task.name, &task.url, Lesson::None).await?;
        }
    }
    Ok(())
}

/// For a job that has stopped at its time limit, or was cancelled. Its pages that still wait get a warning.
pub async fn add_unrendered_pages(frontier: &Frontier, job: &JobId, findings: &mut Findings) -> Result<()> {
    for task in frontier.browser_tasks(job).await?.into_iter().filter(|task| !task.is_audit()) {
        let detail = Some("the job stopped before its turn".to_owned());
        *findings.counts.entry(Finding::RenderFailed).or_default() += 1;
        findings.examples.entry(Finding::RenderFailed).or_insert(Example { url: task.url, source_url: None, detail });
    }
    Ok(())
}
