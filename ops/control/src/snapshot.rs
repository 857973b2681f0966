//! A job at one moment, and what it waits for.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use jiff::Timestamp;
use seine_bus::{BackpressureLimits, Lag, OutageNotice};
use seine_frontier::{JobCounters, StoredJob};
use seine_model::job::{JobState, LimitState};
use seine_model::topology::Stage;
use seine_rules::warnings::START_A_RENDERER;

use crate::{Control, words};

/// Schedulers look at each job several times a second, so none is running if a job goes unseen for this long.
const MAX_SILENCE_MS: u64 = 3000;
/// A replica answers a ping at once, however busy it is.
const PING_PATIENCE: Duration = Duration::from_millis(500);

#[derive(Clone)]
pub struct Snapshot {
    pub stored: StoredJob,
    pub counters: JobCounters,
    pub lags: Vec<Lag>,
    pub taken_at: Instant,
    /// The name of a consumer that keeps the stream of pages full, if there is one.
    holder_of_pages: Option<String>,
    /// The stages that have taken no message and answered no ping, as [`Self::ping_stalled_stages`] found.
    silent_stages: Vec<Stage>,
    outage: Option<OutageNotice>,
    /// A recent permanent error that is no one job's.
    shared_error: Option<String>,
}

impl Snapshot {
    pub async fn take(control: &Control, stored: StoredJob) -> Result<Self> {
        let reading_lags = async { control.bus.lags().await.context("NATS") };
        let (counters, lags) = tokio::try_join!(control.frontier.counters(&stored), reading_lags)?;
        let holder_of_pages = control.bus.holder_of_pages().await.context("NATS")?;
        let shared_error = control.frontier.shared_error().await?;
        Ok(Self {
            stored,
            counters,
            lags,
            taken_at: Instant::now(),
            holder_of_pages,
            silent_stages: Vec::new(),
            outage: control.outage(),
            shared_error,
        })
    }

    /// A stage that has taken no message since `earlier` is either busy or gone, and only a ping tells which.
    pub async fn ping_stalled_stages(&mut self, control: &Control, earlier: &Self) -> Result<()> {
        let stalled: Vec<Stage> = self.stalled_lags(earlier).iter().map(|lag| lag.stage).collect();
        if !stalled.is_empty() && self.stored.active && self.stored.job.state != JobState::Paused {
            self.silent_stages = control.bus.silent_stages(stalled, PING_PATIENCE).await.context("NATS")?;
        }
        Ok(())
    }

    /// The consumers that had messages waiting at `earlier`, and have taken none since.
    fn stalled_lags(&self, earlier: &Self) -> Vec<&Lag> {
        let mut stalled = Vec::new();
        for (lag, earlier_lag) in self.lags.iter().zip(&earlier.lags) {
            if earlier_lag.waiting > 0 && lag.delivered == earlier_lag.delivered && self.needs(lag.stage) {
                stalled.push(lag);
            }
        }
        stalled
    }

    fn needs(&self, stage: Stage) -> bool {
        stage != Stage::Renderer || self.counters.awaits_renderer()
    }

    pub fn pages_a_second(&self) -> f64 {
        self.counters.pages_a_second(&self.stored)
    }

    /// `None` if the job has moved since `earlier` and nothing holds it back, or if it is over.
    pub fn waiting_for(&self, earlier: &Self, limits: BackpressureLimits) -> Option<String> {
        if !self.stored.active {
            return None;
        }
        if let Some(obstacle) = self.obstacle(earlier, limits) {
            return Some(obstacle);
        }
        if self.counters.counts.done() > earlier.counters.counts.done() {
            return None;
        }
        if let Some(lag) = self.stalled_lags(earlier).iter().find(|lag| lag.stage != Stage::Renderer) {
            let messages = words::count(lag.waiting + lag.working, "message");
            return Some(format!("the {}, which is busy and has {messages} to go", lag.stage));
        }
        let next_event = self.next_event();
        match &self.counters.retrying {
            Some(failure) if !self.stored.job.state.has_ended() => {
                Some(format!("{next_event}; a request has failed: {failure}"))
            }
            _ => Some(next_event),
        }
    }

    /// What holds the job back, even if it still moves. Of several causes, the most basic is named.
    fn obstacle(&self, earlier: &Self, limits: BackpressureLimits) -> Option<String> {
        let job = &self.stored.job;
        if job.state == JobState::Paused {
            return Some("`seine jobs resume`, or its `seine crawl` command to be run again".to_owned());
        }
        if let Some(OutageNotice { stage, cause }) = &self.outage {
            return Some(format!("an outage to end, which holds the {stage}: {cause}"));
        }
        if let Some(error) = self.lasting_error() {
            return Some(waiting_for_mending(&error));
        }
        let age_ms = Timestamp::now().as_millisecond() - job.created_at.as_millisecond();
        if self.stored.since_heartbeat_ms.min(earlier.stored.since_heartbeat_ms) > MAX_SILENCE_MS
            && age_ms > MAX_SILENCE_MS as i64
        {
            return Some("a scheduler, since none is running".to_owned());
        }
        if job.limit_state == LimitState::Held && !job.state.has_ended() {
            return Some("its owner's quota, which is reset at midnight UTC".to_owned());
        }
        if self.counters.sealed.min(earlier.counters.sealed) > 0 && self.counters.changes == earlier.counters.changes {
            return Some("the archive, to take the queues that spill from Redis".to_owned());
        }
        if let Some(lag) = self.stalled_lags(earlier).iter().find(|lag| self.silent_stages.contains(&lag.stage)) {
            return Some(waiting_for_silent_stage(lag));
        }
        if let Some(cause) = job.rebuilds.due {
            return Some(format!("its queues to be made from the archive, since {cause}"));
        }
        if let Some(lag) = self.lags.iter().filter(|lag| lag.exceeds(limits)).max_by_key(|lag| lag.waiting) {
            return Some(format!("the {}, which is {} behind", lag.stage, words::count(lag.waiting, "message")));
        }
        if let Some(consumer) = &self.holder_of_pages {
            return Some(format!("the consumer `{consumer}`, which keeps the stream of pages full"));
        }
        None
    }

    /// A permanent error that keeps coming. The job's own goes before one that all jobs share.
    fn lasting_error(&self) -> Option<String> {
        let errors = &self.stored.errors;
        if errors.is_recurring
            && let Some(last) = errors.last()
        {
            return Some(last.message);
        }
        if let Some(damage) = &self.counters.damage {
            return Some(format!("cannot read the counters: {damage}"));
        }
        self.shared_error.clone()
    }

    /// What must happen next to a job that has not moved, although nothing holds it back.
    fn next_event(&self) -> String {
        let job = &self.stored.job;
        if job.state.has_ended() {
            return "the scheduler to store the job's end and free its frontier".to_owned();
        }
        if self.counters.audits > 0 && self.counters.leases == 0 {
            return format!("the renderer to finish {}", words::count(self.counters.audits, "audit"));
        }
        if self.counters.renders > 0 && self.counters.exempt_from_limit == 0 {
            return format!("the renderer to finish {}", words::count(self.counters.renders, "page"));
        }
        if self.counters.leases > 0 {
            return format!("{} under way", words::count(self.counters.leases, "visit"));
        }
        let has_work = self.counters.unfinished > 0 && job.limit_state != LimitState::Stopped;
        if has_work
            && let Some(due) = self.counters.next_due
            && due > Duration::ZERO
        {
            return format!("a delay or a retry, due in {}", words::duration(due));
        }
        if let Some(lag) = self.lags.iter().find(|lag| lag.waiting + lag.working > 0 && self.needs(lag.stage)) {
            return format!("the {} to finish {}", lag.stage, words::count(lag.waiting + lag.working, "message"));
        }
        "the scheduler".to_owned()
    }
}

fn waiting_for_silent_stage(lag: &Lag) -> String {
    if lag.stage == Stage::Renderer {
        return format!("the renderer, which is not running. {START_A_RENDERER}");
    }
    if lag.working == 0 {
        return format!("the {}, which is not running", lag.stage);
    }
    // NATS counts the messages of a replica that has died as held, so this one may be dead or only starved of CPU.
    format!("the {}, which holds {} and does not answer", lag.stage, words::count(lag.working, "message"))
}

pub(crate) fn waiting_for_mending(error: &str) -> String {
    format!("an error to be mended: {error}")
}
