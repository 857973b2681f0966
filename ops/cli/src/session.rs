//! The servers, and the stages, that a command works with: a folder's own, or another's.

use std::collections::HashSet;
use std::convert::Infallible;
use std::time::Duration;

use anyhow::{Result, bail};
use seine_bus::SpoolCleaner;
use seine_control::Control;
use seine_model::job::{Command, Job, JobId, JobState};
use seine_model::topology::Stage;
use seine_runtime::termination;
use tokio::time::{sleep, timeout};

use crate::backend::Backend;
use crate::exit::{Exit, Usage};
use crate::local::{Pipeline, Schedules};
use crate::progress::Terminal;
use crate::target::CommandTarget;
use crate::words::say;

/// The time that `after_interrupt` gets. An outage of the servers may be why the user has interrupted the command.
const AFTER_INTERRUPT_TIMEOUT: Duration = Duration::from_secs(3);
const CLEANING_TIMEOUT: Duration = Duration::from_secs(1);
const LOOK_FOR_JOBS_EVERY: Duration = Duration::from_secs(2);

pub struct Session {
    pub target: CommandTarget,
    pub terminal: Terminal,
    pipeline: Option<Pipeline>,
}

impl Session {
    pub fn new(target: CommandTarget) -> Self {
        Self { target, terminal: Terminal::new(), pipeline: None }
    }

    /// Runs `work` until it ends, a child fails, or a signal comes. Then stops what was started, and in
    /// between lets `after_interrupt` use the servers.
    pub async fn run(
        mut self,
        work: impl AsyncFnOnce(&mut Self, &Backend) -> Result<Exit>,
        after_interrupt: impl AsyncFnOnce(&Self, &Backend) -> Result<()>,
    ) -> Result<Exit> {
        let terminated = termination()?;
        let mut connected = None;
        let running = async {
            if let Some(folder) = &self.target.folder {
                self.target.stages.politeness.read_blocklist().map_err(|error| Usage(format!("{error:#}")))?;
                self.pipeline =
                    Some(Pipeline::start_servers(folder, &mut self.target.settings, self.terminal.clone()).await?);
            }
            let backend = connected.insert(self.target.connect().await?);
            let failure = self.pipeline.as_ref().map(Pipeline::failure);
            tokio::select! {
                result = work(&mut self, backend) => result,
                Some(error) = async { Some(failure?.await) } => Err(error),
            }
        };
        let result = tokio::select! {
            result = running => result,
            () = terminated => Ok(Exit::Interrupted),
        };
        self.terminal.clear();

        let interrupted = matches!(result, Ok(Exit::Interrupted));
        let winding_down = async {
            if let Some(pipeline) = &mut self.pipeline {
                if interrupted {
                    say("Stopping, and archiving what is in hand. Ctrl-C again stops at once, and also loses nothing.");
                }
                pipeline.stop_stages(interrupted).await;
            }
            if interrupted
                && let Some(backend) = &connected
                && let Ok(Err(error)) = timeout(AFTER_INTERRUPT_TIMEOUT, after_interrupt(&self, backend)).await
                && !error.downcast_ref().is_some_and(seine_control::Error::is_transient)
            {
                say(&format!("seine: {error:#}"));
            }
            if let Some(pipeline) = self.pipeline.take() {
                if let Some(backend) = &connected {
                    // What stays is cleaned by the folder's next pipeline.
                    timeout(CLEANING_TIMEOUT, clean_spool(backend)).await.ok();
                }
                pipeline.stop_servers().await;
            }
        };
        // A second signal ends this process at once, and its children with it.
        tokio::select! {
            () = winding_down => result,
            () = termination()? => Ok(Exit::Interrupted),
        }
    }

    pub fn is_local(&self) -> bool {
        self.target.folder.is_some()
    }

    /// Starts a folder's stages for whatever jobs are not paused, or come later. A deployment's run by themselves.
    pub async fn start_stages_for_all(&mut self, control: &Control) -> Result<()> {
        for stored in control.frontier.active_jobs().await? {
            if is_under_way(&stored.job) {
                self.check_private(&stored.job.id, stored.job.began_private)?;
            }
        }
        let Some(pipeline) = &mut self.pipeline else { return Ok(()) };
        let Some(folder) = &self.target.folder else { return Ok(()) };
        pipeline.start_stages(&self.target, None, Schedules::AsConfigured)?;
        pipeline.share(folder)
    }

    /// In a folder, only the job that the user asked for runs. Nothing starts for one that is over.
    pub async fn start_stages_for(&mut self, backend: &Backend, job: Option<&JobId>) -> Result<()> {
        if !self.is_local() {
            return Ok(());
        }
        let control = backend.direct()?;
        let active = control.frontier.active_jobs().await?;
        if job.is_some_and(|job| active.iter().all(|stored| stored.job.id != *job)) {
            return Ok(());
        }
        let mut needs_browser = false;
        for stored in active.iter().filter(|stored| is_under_way(&stored.job)) {
            if Some(&stored.job.id) == job {
                self.check_private(&stored.job.id, stored.job.began_private)?;
                needs_browser = stored.job.options.needs_browser();
            } else {
                control.command(&stored.job.id, Command::Pause).await?;
            }
        }
        if needs_browser {
            self.start_renderer().await?;
        }
        self.start_stages(None)
    }

    /// The error says what to mend if no browser starts here.
    async fn start_renderer(&mut self) -> Result<()> {
        let Some(pipeline) = &mut self.pipeline else { return Ok(()) };
        self.target.stages.renderer.try_browser().await?;
        pipeline.start_renderer(&self.target)
    }

    /// For a folder that is served: starts the renderer whenever a job comes that needs it.
    pub async fn start_renderer_on_demand(&mut self, control: &Control) -> Infallible {
        let mut served_jobs = HashSet::new();
        while self.is_local() {
            sleep(LOOK_FOR_JOBS_EVERY).await;
            // The stages tell of an outage, and the next look makes up for this one.
            let Ok(mut jobs) = control.frontier.active_jobs().await else { continue };
            jobs.retain(|stored| stored.job.options.needs_browser() && is_under_way(&stored.job));
            let ids: HashSet<JobId> = jobs.into_iter().map(|stored| stored.job.id).collect();
            if !ids.is_subset(&served_jobs)
                && let Err(error) = self.start_renderer().await
            {
                tracing::error!("a job needs the renderer, but {error:#}");
            }
            served_jobs = ids;
        }
        std::future::pending().await
    }

    /// With the fetcher `left_out`, ended jobs are wound up and no other job makes a request.
    pub fn start_stages(&mut self, left_out: Option<Stage>) -> Result<()> {
        let Some(pipeline) = &mut self.pipeline else { return Ok(()) };
        // No program can listen to this pipeline's messages until `seine nats-url` has been run, and that ends the bundles.
        self.target.settings.nats.bundles.get_or_insert(true);
        pipeline.start_stages(&self.target, left_out, Schedules::Off)
    }

    pub fn check_private(&self, id: &JobId, began_private: bool) -> Result<()> {
        if began_private && self.is_local() && !self.target.allows_private() {
            bail!(Usage(format!("job {id} began with --allow-private: pass it again, or its URLs would be refused")));
        }
        Ok(())
    }
}

/// For a command that needs no stage. In a folder in which nothing runs, it starts the servers for as long as it takes.
pub async fn with_servers(target: CommandTarget, act: impl AsyncFnOnce(&Backend) -> Result<Exit>) -> Result<Exit> {
    if let Some(backend) = target.running().await? {
        return act(&backend).await;
    }
    target.create_archive().await?;
    Session::new(target).run(async |_, backend| act(backend).await, async |_, _| Ok(())).await
}

/// The scheduler has stopped before the fetcher let go of its last file.
async fn clean_spool(backend: &Backend) -> Result<()> {
    let bus = &backend.direct()?.bus;
    bus.trim_pages().await?;
    SpoolCleaner::default().clean(bus).await
}

fn is_under_way(job: &Job) -> bool {
    job.state != JobState::Paused && !job.state.has_ended()
}
