//! Taking renders and audits from the stream, as many at once as there are tabs.

use std::cell::Cell;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use futures_util::future::try_join_all;
use seine_bus::{AckHandle, Batching, Delivery};
use seine_frontier::{Decision, JobCache, Lesson};
use seine_model::failure::PermanentError;
use seine_model::job::{Job, JobState, LimitState};
use seine_model::message::{BrowserTask, BrowserWork, wire};
use seine_model::topology::RENDER;
use seine_runtime::{Context, DeferredHandler, crash_point, keep_alive, retry_transient};
use tokio::sync::{Mutex, Notify, RwLock, mpsc};
use tokio::time::sleep;

use crate::RendererSettings;
use crate::audit::Auditor;
use crate::browser::BrowserPool;
use crate::render::Renderer;

/// A task that cannot be done yet is given back for this long, so that it keeps no tab from other tasks.
const POSTPONE_FOR: Duration = Duration::from_secs(1);
const CHECK_JOB_EVERY: Duration = Duration::from_millis(500);

/// The stage cannot go on, since no browser starts. Its tasks are left to other replicas.
#[derive(Debug, thiserror::Error)]
#[error("{0:#}")]
pub struct NoBrowser(pub anyhow::Error);

enum Outcome {
    Done(Lesson),
    Postponed,
    /// Nothing waits for it any more.
    Unwanted,
}

struct Worker<'a> {
    context: &'a Context,
    jobs: JobCache,
    browsers: &'a BrowserPool<'a>,
    renderer: Renderer<'a>,
    auditor: Auditor<'a>,
    /// Renders share it. An audit takes it alone, since its timings depend on the processor.
    machine: RwLock<()>,
}

/// Hands each task to a free tab.
struct Intake<'a> {
    context: &'a Context,
    to_tabs: mpsc::UnboundedSender<(BrowserTask, AckHandle)>,
    free_tabs: &'a Cell<isize>,
    tab_is_freed: &'a Notify,
}

pub async fn run(context: &Context, settings: &RendererSettings) -> Result<()> {
    let archive = context.archive().await?;
    let browsers = BrowserPool::new(settings, &context.metrics);
    let worker = Worker {
        context,
        jobs: JobCache::new(context.frontier.clone()),
        browsers: &browsers,
        renderer: Renderer::new(context, settings, &archive, &browsers),
        auditor: Auditor::new(context, settings, &archive)?,
        machine: RwLock::new(()),
    };

    let (to_tabs, from_intake) = mpsc::unbounded_channel();
    let from_intake = Mutex::new(from_intake);
    let free_tabs = Cell::new(isize::try_from(settings.tabs)?);
    let tab_is_freed = Notify::new();
    let taking = async {
        let mut intake = Intake { context, to_tabs, free_tabs: &free_tabs, tab_is_freed: &tab_is_freed };
        context.consume_deferred(&RENDER, Batching::ONE_BY_ONE, &mut intake).await
    };
    let tabs = (0..settings.tabs).map(async |_| {
        loop {
            let Some((task, ack)) = from_intake.lock().await.recv().await else { return anyhow::Ok(()) };
            worker.handle(&task, ack).await?;
            free_tabs.set(free_tabs.get() + 1);
            tab_is_freed.notify_one();
        }
    });
    tokio::select! {
        result = async { tokio::try_join!(taking, try_join_all(tabs)) } => result.map(drop),
        never = browsers.end_unused_browsers() => match never {},
    }
}

impl DeferredHandler<BrowserTask> for Intake<'_> {
    type Event = ();

    async fn take(&mut self, tasks: Vec<BrowserTask>, deliveries: &[&Delivery]) -> Result<Vec<AckHandle>> {
        for (task, delivery) in tasks.into_iter().zip(deliveries) {
            self.free_tabs.set(self.free_tabs.get() - 1);
            self.to_tabs.send((task, delivery.ack.clone()))?;
        }
        Ok(Vec::new())
    }

    fn has_room(&self) -> bool {
        self.free_tabs.get() > 0
    }

    async fn next_event(&mut self) {
        self.tab_is_freed.notified().await;
    }

    async fn on_event(&mut self, (): ()) -> Result<()> {
        Ok(())
    }

    async fn abandon(&mut self, delivery: &Delivery) -> Result<()> {
        let Ok(task) = wire::decode::<BrowserTask>(&delivery.payload) else { return Ok(()) };
        self.context.frontier.end_browser_task(&task.job, &task.name(), &task.url, Lesson::None).await.map(drop)
    }
}

impl Worker<'_> {
    async fn handle(&self, task: &BrowserTask, ack: AckHandle) -> Result<()> {
        let Context { bus, failures, shutdown, metrics, .. } = self.context;
        // A task has deadlines of its own, so waiting for it is no stall.
        let _paused = metrics.activity.pause_watchdog();
        let acks = [ack];
        let result = tokio::select! {
            biased;
            () = shutdown.cancelled() => Ok(Outcome::Postponed),
            result = self.work(task) => result,
            never = keep_alive(bus, &acks) => match never {},
        };
        let outcome = match result {
            Ok(outcome) => outcome,
            Err(error) if error.is::<NoBrowser>() => return Err(error),
            Err(error) => {
                let what = format!("the renderer has given up on {}", task.url);
                failures.report(Some(&task.job), &what, &PermanentError(format!("{error:#}"))).await;
                Outcome::Done(Lesson::None)
            }
        };

        match outcome {
            Outcome::Postponed => bus.postpone(&acks[0], POSTPONE_FOR).await,
            Outcome::Unwanted => bus.ack(&acks).await,
            Outcome::Done(lesson) => {
                crash_point("renderer.published");
                let name = task.name();
                let end = || self.context.frontier.end_browser_task(&task.job, &name, &task.url, lesson);
                let partition = failures.attempt(Some(&task.job), "cannot end a task of the renderer", end).await;
                crash_point("renderer.ended");
                bus.wake(partition.as_slice()).await;
                bus.ack(&acks).await;
            }
        }
        Ok(())
    }

    async fn work(&self, task: &BrowserTask) -> Result<Outcome> {
        let job = match self.job_if_running(task).await? {
            Ok(job) => job,
            Err(outcome) => return Ok(outcome),
        };
        let decision = retry_transient(|| self.context.frontier.decide_browser_task(task)).await?;
        match decision {
            Decision::Unwanted => return Ok(Outcome::Unwanted),
            Decision::Undecided => return Ok(Outcome::Postponed),
            Decision::Certain | Decision::Sample | Decision::Learned | Decision::Needless => {}
        }
        tokio::select! {
            lesson = self.do_task(task, &job, decision) => Ok(Outcome::Done(lesson?)),
            outcome = self.until_job_stops(task, &job) => outcome,
        }
    }

    async fn do_task(&self, task: &BrowserTask, job: &Job, decision: Decision) -> Result<Lesson> {
        match &task.work {
            BrowserWork::Render { lineage, why } => {
                let _shared = self.machine.read().await;
                self.renderer.render(task, job, lineage, why.as_deref(), decision).await
            }
            BrowserWork::Audit(band) => {
                let _alone = self.machine.write().await;
                // The audit can use their memory.
                self.browsers.end_idle_browsers();
                self.auditor.audit(task, job, *band).await?;
                Ok(Lesson::None)
            }
        }
    }

    /// A job that is paused, rebuilt or stopped makes no requests, so its pages would wait in vain.
    async fn job_if_running(&self, task: &BrowserTask) -> Result<Result<Arc<Job>, Outcome>> {
        let Some(job) = retry_transient(|| self.jobs.live(&task.job)).await? else { return Ok(Err(Outcome::Unwanted)) };
        let is_running =
            job.state != JobState::Paused && job.rebuilds.due.is_none() && job.limit_state != LimitState::Stopped;
        Ok(if is_running { Ok(job) } else { Err(Outcome::Postponed) })
    }

    async fn until_job_stops(&self, task: &BrowserTask, at_start: &Job) -> Result<Outcome> {
        loop {
            sleep(CHECK_JOB_EVERY).await;
            match self.job_if_running(task).await? {
                Ok(job) if job.rebuilds.generation == at_start.rebuilds.generation => {}
                Ok(_) => return Ok(Outcome::Postponed),
                Err(outcome) => return Ok(outcome),
            }
        }
    }
}
