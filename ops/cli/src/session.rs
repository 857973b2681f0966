//! The servers, and the stages, that a command works with: a folder's own, or another's.

use std::time::Duration;

use anyhow::{Result, bail};
use seine_control::Control;
use seine_frontier::StoredJob;
use seine_model::job::{Command, Job, JobId, JobState};
use seine_model::topology::Stage;
use seine_runtime::termination;
use tokio::time::timeout;

use crate::backend::Backend;
use crate::exit::{Exit, Usage};
use crate::local::Pipeline;
use crate::progress::Terminal;
use crate::target::CommandTarget;
use crate::words::say;

/// For a last word with the servers, which may be the very trouble.
const LAST_LOOK: Duration = Duration::from_secs(3);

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
        let (terminated, mut connected) = (termination()?, None);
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
            if let Some(backend) = connected.as_ref().filter(|_| interrupted) {
                timeout(LAST_LOOK, after_interrupt(&self, backend)).await.ok();
            }
            if let Some(pipeline) = self.pipeline.take() {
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
        let jobs = control.frontier.active_jobs().await?;
        jobs.iter().filter(|stored| is_under_way(stored)).try_for_each(|stored| self.check_private(&stored.job))?;
        let Some((pipeline, folder)) = self.pipeline.as_mut().zip(self.target.folder.as_ref()) else { return Ok(()) };
        pipeline.start_stages(&self.target, None, true)?;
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
        for stored in active.iter().filter(|stored| is_under_way(stored)) {
            match Some(&stored.job.id) == job {
                true => self.check_private(&stored.job)?,
                false => drop(control.command(&stored.job.id, Command::Pause).await?),
            }
        }
        self.start_stages(None)
    }

    /// With `but` the fetcher, ended jobs are wound up and no other makes a request.
    pub fn start_stages(&mut self, but: Option<Stage>) -> Result<()> {
        self.pipeline.as_mut().map_or(Ok(()), |pipeline| pipeline.start_stages(&self.target, but, false))
    }

    pub fn check_private(&self, Job { id, began_private, .. }: &Job) -> Result<()> {
        if *began_private && self.is_local() && !self.target.allows_private() {
            bail!(Usage(format!("job {id} began with --allow-private: pass it again, or its URLs would be refused")));
        }
        Ok(())
    }
}

fn is_under_way(StoredJob { job, .. }: &StoredJob) -> bool {
    job.state != JobState::Paused && !job.state.has_ended()
}
