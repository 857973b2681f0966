//! The life of a stage's process: logs, connections, work, and a graceful end.

use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Result, bail};
use futures_util::future::LocalBoxFuture;
use seine_archive::Archive;
use seine_bus::{Bus, OutageNotice};
use seine_frontier::Frontier;
use seine_model::topology::Stage;
use seine_telemetry::Metrics;
use tokio::runtime::Builder;
use tokio::signal::unix::{SignalKind, signal};
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use crate::consume::ConsumeMeters;
use crate::{Failures, Settings, allocator, boxed, health, logs, lost_streams, retry, retry_transient, watchdog};

/// Under the ten seconds after which Docker kills.
const SHUTDOWN_GRACE: Duration = Duration::from_secs(9);
/// A stage waits out any outage by itself, and names it only once its reads have failed.
const ARCHIVE_READ_PATIENCE: Duration = Duration::from_secs(1);

/// A stage's work, until shutdown.
///
/// An async body is compiled in the crate that polls it. Behind a box that is the stage's own crate, with its own
/// level of optimisation, and not the one that holds the `main`.
pub type StageFuture<'a> = LocalBoxFuture<'a, Result<()>>;

type Work = Box<dyn FnOnce(&Context) -> StageFuture<'_>>;

/// What a running stage is given.
pub struct Context {
    pub stage: Stage,
    pub settings: Settings,
    pub bus: Bus,
    pub frontier: Frontier,
    pub metrics: Arc<Metrics>,
    pub failures: Failures,
    pub(crate) meters: ConsumeMeters,
    is_opening_archive: Arc<AtomicBool>,
    /// Cancelled on SIGTERM or SIGINT: finish what is in hand, take nothing new, and return.
    pub shutdown: CancellationToken,
}

impl Context {
    /// Connects to the archive, and makes it if it is new. A store that can be read is the right one, and is waited for.
    ///
    /// The stage is not ready meanwhile, so that a rollout with wrong keys stops at its first replica.
    #[boxed(?Send)]
    pub async fn archive(&self) -> Result<Archive> {
        self.is_opening_archive.store(true, Ordering::Relaxed);
        let opened = self.open_archive().await;
        self.is_opening_archive.store(false, Ordering::Relaxed);
        opened
    }

    async fn open_archive(&self) -> Result<Archive> {
        let mut archive = Archive::open(&self.settings.archive, self.metrics.activity.clone()).await?;
        archive.set_read_patience(ARCHIVE_READ_PATIENCE);
        retry_transient(|| archive.mark()).await?;
        Ok(archive)
    }
}

/// Runs `work` until it returns, on a runtime with this many threads.
pub fn run_stage(stage: Stage, settings: Settings, threads: usize, work: Work) -> Result<()> {
    allocator::give_free_memory_back_soon();
    let _logs = logs::start(&settings.log)?;
    let mut builder = if threads == 1 { Builder::new_current_thread() } else { Builder::new_multi_thread() };
    let runtime = builder.worker_threads(threads).enable_all().build()?;
    let result = runtime.block_on(serve(stage, settings, work));
    // The process ends next. A thread that is still reading the archive would panic if the timers were shut down first.
    std::mem::forget(runtime);
    result
}

async fn serve(stage: Stage, settings: Settings, work: Work) -> Result<()> {
    let terminated = termination()?;
    let context = connect(stage, settings).await?;
    if let Some(address) = context.settings.telemetry.listen {
        let Context { bus, frontier, metrics, is_opening_archive, .. } = &context;
        let routes = health::routes(bus.clone(), frontier.clone(), metrics.clone(), is_opening_archive.clone());
        tokio::spawn(axum::serve(health::listen(address).await?, routes).into_future());
    }
    context.metrics.activity.note_idle();
    watchdog::exit_on_stall(context.metrics.activity.clone(), context.settings.telemetry.stall_timeout);
    tracing::info!("the {stage} has started");

    let working = async {
        work(&context).await?;
        context.bus.finish().await;
        Ok(())
    };
    let overdue = async {
        terminated.await;
        context.shutdown.cancel();
        sleep(SHUTDOWN_GRACE).await;
    };
    tokio::select! {
        result = working => result,
        never = log_summaries(&context) => match never {},
        never = announce_outages(&context) => match never {},
        never = context.failures.report_caught_errors() => match never {},
        never = lost_streams::restore(&context) => match never {},
        never = watchdog::note_idleness(&context) => match never {},
        never = context.bus.answer_pings(stage) => match never {},
        () = overdue => bail!("stopped with work in hand, which will be delivered again"),
    }
}

async fn connect(stage: Stage, settings: Settings) -> Result<Context> {
    let metrics = Arc::new(Metrics::new(stage.name()));
    let (bus, frontier) = tokio::try_join!(
        Bus::connect(&settings.nats, metrics.activity.clone()),
        Frontier::connect(&settings.redis, metrics.activity.clone()),
    )?;
    let failures = Failures::new(&metrics, frontier.clone());
    Ok(Context {
        stage,
        settings,
        bus,
        frontier,
        meters: ConsumeMeters::new(&metrics, stage),
        failures,
        metrics,
        is_opening_archive: Arc::default(),
        shutdown: CancellationToken::new(),
    })
}

async fn log_summaries(context: &Context) -> Infallible {
    let every = context.settings.telemetry.summary_every;
    loop {
        sleep(every.duration()).await;
        tracing::info!("in the last {every}: {}", context.metrics.summary());
    }
}

/// Lets `seine status` say why the crawl is held.
async fn announce_outages(context: &Context) -> Infallible {
    loop {
        retry::until_there_is_an_outage().await;
        sleep(OutageNotice::EVERY).await;
        if let Some(cause) = retry::current_outage() {
            context.bus.announce_outage(&OutageNotice { stage: context.stage, cause }).await;
        }
    }
}

/// Listens from now on, and resolves at the first SIGTERM or SIGINT.
pub fn termination() -> Result<impl Future<Output = ()>> {
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}
