//! Following a job to its end, and saying how it went.

use std::time::Duration;

use anyhow::Result;
use seine_control::{Control, Error};
use seine_model::failure::is_transient;
use seine_model::job::{JobId, JobState, JobStatus};
use tokio::time::{Instant, sleep, timeout};

use crate::backend::Backend;
use crate::exit::Exit;
use crate::progress::ProgressDisplay;
use crate::session::Session;
use crate::summary::{count_lines, headline, headline_when_stopped, warning_lines};
use crate::words::say;

const LOOK_EVERY: Duration = Duration::from_millis(100);
const WEBHOOK_PATIENCE: Duration = Duration::from_secs(20);
const LOSS_PATIENCE: Duration = Duration::from_secs(5);
const SHOW_EVERY: Duration = Duration::from_millis(500);

/// Returns once the job's end is in the archive. Outages are shown, and waited out.
pub async fn follow(session: &Session, backend: &Backend, id: &JobId) -> Result<Exit> {
    let job = wait_for_end(session, backend, id, &mut Some(ProgressDisplay::new(session.terminal.clone()))).await?;
    session.terminal.clear();
    summarise(session, backend, &job).await;
    if session.is_local() && job.options.webhook.is_some() {
        wait_for_webhook(backend.direct()?, id).await;
    }
    Ok(if job.state == JobState::Completed && job.counts.dead == 0 { Exit::Done } else { Exit::Failed })
}

/// Without a display, it says nothing.
pub async fn wait_for_end(
    session: &Session,
    backend: &Backend,
    id: &JobId,
    display: &mut Option<ProgressDisplay>,
) -> Result<JobStatus> {
    let mut lost_since = None;
    loop {
        let outage = match backend.status(Some(id.as_str()), Duration::ZERO).await {
            Ok(status) if !status.active && status.job.state.has_ended() => return Ok(status.job),
            Ok(status) if !status.active => {
                // Redis has lost the job. A scheduler gives it back, unless it lacks its credentials or its id.
                if lost_since.get_or_insert_with(Instant::now).elapsed() > LOSS_PATIENCE {
                    backend.recover(id, Default::default()).await?;
                }
                "a repair from the archive, since Redis has lost the job".to_owned()
            }
            Ok(status) => {
                lost_since = None;
                let mut pause = SHOW_EVERY;
                if let Some(display) = display {
                    display.show(&status);
                    // Through a server, only the status tells of the job's end.
                    if matches!(backend, Backend::Direct(_)) {
                        pause = pause.max(display.silent_for());
                    }
                }
                timeout(pause, until_over(backend, id)).await.ok();
                continue;
            }
            Err(Error::Unavailable(error)) => session.target.lack_of_room().unwrap_or_else(|| format!("{error:#}")),
            Err(error) => return Err(error.into()),
        };
        if let Some(display) = display {
            display.show_outage(&outage);
        }
        sleep(SHOW_EVERY).await;
    }
}

/// A folder's fetcher, which posts the events, ends with this command.
async fn wait_for_webhook(control: &Control, id: &JobId) {
    let delivering = async {
        loop {
            match control.frontier.owes_webhook(id).await {
                Ok(false) => return,
                Err(error) if !is_transient(&error) => {
                    return say(&format!("The webhook's events cannot be checked: {error:#}"));
                }
                Ok(true) | Err(_) => {}
            }
            sleep(LOOK_EVERY).await;
        }
    };
    if timeout(WEBHOOK_PATIENCE, delivering).await.is_err() {
        say("The webhook has not taken every event. The next pipeline in this folder tries again.");
    }
}

/// Returns as soon as the job is over. Only Redis is cheap enough to ask this often, so with a server it never returns.
async fn until_over(backend: &Backend, id: &JobId) {
    let Backend::Direct(control) = backend else { return std::future::pending().await };
    // An error is not shown here, since the next look at the job's status meets it and shows it.
    while !matches!(control.frontier.is_active(id).await, Ok(false)) {
        sleep(LOOK_EVERY).await;
    }
}

/// Saves and shows how far an interrupted job has come.
pub async fn save_interrupted(session: &Session, backend: &Backend, id: &JobId) -> Result<()> {
    summarise(session, backend, &backend.find(Some(id.as_str())).await?).await;
    if let Backend::Direct(control) = backend {
        control.save_progress(id).await?;
    }
    Ok(())
}

pub async fn summarise(session: &Session, backend: &Backend, job: &JobStatus) {
    // A folder's stages end with this command.
    let mut lines = vec![if session.is_local() { headline_when_stopped(job) } else { headline(job) }];
    lines.extend(count_lines(job));
    if job.counts.fetched > 0
        && let Backend::Direct(control) = backend
    {
        match control.archive().await {
            Ok(archive) => lines.push(format!("  WARCs    {}", archive.locate_warcs(&job.id))),
            Err(error) if error.is_transient() => {}
            Err(error) => say(&format!("The archive cannot be opened: {error}")),
        }
    }
    lines.push(format!("  Rows     seine export {}{}", job.id, session.target.flags));
    lines.extend(warning_lines(job));
    say(&lines.join("\n"));
}
