//! The pipeline over the last minutes: each stage's replicas, rate and lag, and the one that holds the rest back.

use std::collections::{HashMap, VecDeque};
use std::convert::Infallible;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use anyhow::Result;
use futures_util::StreamExt;
use seine_bus::{Bus, Lag, Replica};
use seine_model::topology::{Counted, REPLAY, Stage};
use tokio::time::sleep;

use crate::Error;

/// The least time between two samples, and a step of `page_rates`.
pub const STEP: Duration = Duration::from_secs(2);
/// The time between samples while nobody looks.
const IDLE_STEP: Duration = Duration::from_secs(10);
const KEPT: Duration = Duration::from_secs(600);
/// Rates are taken over this time, and a lag must last as long to count.
const RECENT: Duration = Duration::from_secs(10);
/// Each sample comes with a ping. A replica is gone once it has missed this many.
const MISSED_PINGS: usize = 3;
/// Every stage has a short queue at times.
const TOLERATED_SECONDS: f64 = 2.0;

#[derive(Default)]
pub struct Flow {
    samples: VecDeque<Sample>,
    last_seen: HashMap<Replica, Instant>,
}

struct Sample {
    at: Instant,
    lags: Vec<Lag>,
}

#[derive(Clone, Copy)]
pub struct StageFlow {
    pub stage: Stage,
    /// `None` until there has been time to hear from one.
    pub replicas: Option<usize>,
    /// Batches of links for dedup, visits for the scheduler and politeness, and pages for the rest.
    pub per_second: f64,
    /// Messages that no replica has taken yet.
    pub waiting: u64,
    /// It is needed and has no replica, or it is the one whose queue would take longest to clear.
    pub holds_back: bool,
}

impl Sample {
    fn sum(&self, wanted: impl Fn(&Lag) -> bool, field: impl Fn(&Lag) -> u64) -> u64 {
        self.lags.iter().filter(|lag| wanted(lag)).map(field).sum()
    }

    /// The count that a stage's rate is taken from.
    fn work(&self, stage: Stage) -> u64 {
        match stage.row().throughput.counted {
            Counted::Taken(streams) => {
                self.sum(|lag| lag.stage == stage && streams.contains(&lag.subject), |lag| lag.delivered)
            }
            // Each consumer of a stream sees every message, so one of them tells how many have arrived.
            Counted::Sent(stream) => {
                self.lags.iter().find(|lag| lag.subject == stream).map_or(0, |lag| lag.delivered + lag.waiting)
            }
        }
    }

    /// Since an `earlier` sample. Counters start again when NATS loses its streams.
    fn rate(&self, earlier: &Self, count: impl Fn(&Self) -> u64) -> f64 {
        count(self).saturating_sub(count(earlier)) as f64 / (self.at - earlier.at).as_secs_f64().max(0.001)
    }
}

/// The samples of the last `RECENT`.
struct RecentSamples<'a> {
    newest_first: Vec<&'a Sample>,
    /// False while they span less than that time.
    is_long_enough: bool,
}

impl RecentSamples<'_> {
    fn rate(&self, count: impl Fn(&Sample) -> u64) -> f64 {
        match self.newest_first[..] {
            [newest, .., oldest] => newest.rate(oldest, count),
            _ => 0.0,
        }
    }

    /// How long the stage would need for the part of its queue that has been there all the time.
    fn seconds_behind(&self, stage: Stage) -> f64 {
        if !self.is_long_enough {
            return 0.0;
        }
        // A replay queues all that it can, and holds no crawl back.
        let is_own = |lag: &Lag| lag.stage == stage && lag.subject != REPLAY.name;
        let lasting = self.newest_first.iter().map(|sample| sample.sum(is_own, |lag| lag.waiting)).min().unwrap_or(0);
        let per_second = self.rate(|sample| sample.sum(is_own, |lag| lag.delivered));
        lasting as f64 / per_second.max(0.01)
    }
}

impl Flow {
    fn is_due(&self, now: Instant) -> bool {
        self.samples.back().is_none_or(|last| now - last.at >= STEP)
    }

    fn add(&mut self, at: Instant, lags: Vec<Lag>) {
        // Two requests may have sampled at once.
        if !self.is_due(at) {
            return;
        }
        self.samples.push_back(Sample { at, lags });
        self.samples.retain(|sample| at - sample.at <= KEPT);
        if let Some(oldest_ping) = self.samples.iter().nth_back(MISSED_PINGS) {
            self.last_seen.retain(|_, seen_at| *seen_at >= oldest_ping.at);
        }
    }

    pub fn stages(&self) -> [StageFlow; Stage::ALL.len()] {
        let recent = self.recent();
        let mut stages = Stage::ALL.map(|stage| self.stage_flow(stage, &recent));
        // While a stage is missing, the queues of the others say nothing.
        if stages.iter().any(|flow| flow.holds_back) {
            return stages;
        }
        let behind = stages.iter_mut().map(|flow| (recent.seconds_behind(flow.stage), flow));
        if let Some((seconds, slowest)) = behind.max_by(|a, b| a.0.total_cmp(&b.0)) {
            slowest.holds_back = seconds > TOLERATED_SECONDS;
        }
        stages
    }

    fn recent(&self) -> RecentSamples<'_> {
        let mut recent = RecentSamples { newest_first: Vec::new(), is_long_enough: false };
        for sample in self.samples.iter().rev() {
            recent.newest_first.push(sample);
            if recent.newest_first[0].at - sample.at >= RECENT {
                recent.is_long_enough = true;
                break;
            }
        }
        recent
    }

    fn stage_flow(&self, stage: Stage, recent: &RecentSamples) -> StageFlow {
        let answered = self.last_seen.keys().filter(|replica| replica.stage == stage).count();
        let replicas = if answered > 0 || self.samples.len() > MISSED_PINGS { Some(answered) } else { None };
        let waiting = self.samples.back().map_or(0, |last| last.sum(|lag| lag.stage == stage, |lag| lag.waiting));
        let per_second = recent.rate(|sample| sample.work(stage));
        let is_needed = !stage.row().is_optional || waiting > 0;
        StageFlow { stage, replicas, per_second, waiting, holds_back: replicas == Some(0) && is_needed }
    }

    /// Responses a second in each step, oldest first.
    pub fn page_rates(&self) -> Vec<f64> {
        let Some(last) = self.samples.back() else { return Vec::new() };
        let steps_ago = |sample: &Sample| (last.at - sample.at).div_duration_f64(STEP).round() as usize;
        let mut rates = Vec::new();
        for (earlier, later) in self.samples.iter().zip(self.samples.iter().skip(1)) {
            let rate = later.rate(earlier, |sample| sample.work(Stage::Fetcher));
            rates.extend(std::iter::repeat_n(rate, steps_ago(earlier) - steps_ago(later)));
        }
        rates
    }
}

pub fn lock(flow: &Mutex<Flow>) -> MutexGuard<'_, Flow> {
    flow.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Brings `flow` up to date for someone who looks at it.
pub async fn sample(bus: &Bus, flow: &Mutex<Flow>) -> Result<()> {
    let now = Instant::now();
    if lock(flow).is_due(now) {
        bus.ping_replicas().await;
        let lags = bus.lags().await?;
        lock(flow).add(now, lags);
    }
    Ok(())
}

/// Samples the pipeline for ever, also through outages, so that `flow` has a history when someone looks.
pub async fn watch(bus: &Bus, flow: &Mutex<Flow>) -> Infallible {
    let listening = async {
        loop {
            match bus.replicas().await {
                Ok(mut replicas) => {
                    while let Some(replica) = replicas.next().await {
                        lock(flow).last_seen.insert(replica, Instant::now());
                    }
                }
                Err(error) => Error::from(error).log_if_permanent("listen for replicas"),
            }
            sleep(IDLE_STEP).await;
        }
    };
    let sampling = async {
        loop {
            if let Err(error) = sample(bus, flow).await {
                Error::from(error).log_if_permanent("read the stages' lag");
            }
            sleep(IDLE_STEP).await;
        }
    };
    tokio::select! {
        // The first answers must find a listener.
        biased;
        never = listening => never,
        never = sampling => never,
    }
}

#[cfg(test)]
mod tests {
    use seine_model::topology::{Consumer, PAGES, consumers};

    use super::*;

    /// Twelve seconds, in which every consumer takes 100 messages a second.
    fn flow(running: &[Stage], waiting: impl Fn(Consumer, u32) -> u64) -> [StageFlow; Stage::ALL.len()] {
        let start = Instant::now();
        let mut flow = Flow::default();
        flow.last_seen.extend(Stage::ALL.map(|stage| (Replica { stage, name: "stopped".into() }, start)));
        for step in 0..=6 {
            let at = start + STEP * step;
            let lag = |consumer: Consumer| Lag {
                stage: consumer.stage,
                subject: consumer.stream,
                waiting: waiting(consumer, step),
                working: 0,
                delivered: 200 * u64::from(step),
            };
            flow.last_seen.extend(running.iter().map(|&stage| (Replica { stage, name: "running".into() }, at)));
            flow.add(at, consumers().into_iter().map(lag).collect());
        }
        flow.stages()
    }

    fn marked(stages: [StageFlow; Stage::ALL.len()]) -> Vec<Stage> {
        stages.iter().filter(|flow| flow.holds_back).map(|flow| flow.stage).collect()
    }

    fn fetcher(stages: [StageFlow; Stage::ALL.len()]) -> StageFlow {
        stages.into_iter().find(|flow| flow.stage == Stage::Fetcher).unwrap()
    }

    #[test]
    fn rates_keep_their_time_however_seldom_they_were_sampled() {
        let start = Instant::now();
        let mut flow = Flow::default();
        for (second, delivered) in [(0, 0), (10, 50), (11, 999), (12, 90)] {
            let lag = Lag { stage: Stage::Parser, subject: PAGES.name, waiting: 0, working: 0, delivered };
            flow.add(start + Duration::from_secs(second), vec![lag]);
        }
        assert_eq!(flow.page_rates(), [5.0, 5.0, 5.0, 5.0, 5.0, 20.0]);
        let fetching = fetcher(flow.stages());
        assert_eq!((fetching.per_second, fetching.replicas), (7.5, None));
    }

    #[test]
    fn only_the_longest_lasting_queue_or_a_missing_stage_holds_back() {
        let parser = PAGES.consumer(Stage::Parser);
        let archiver = PAGES.consumer(Stage::Archiver);
        let calm = flow(&Stage::ALL, |_, _| 50);
        let fetching = fetcher(calm);
        assert_eq!((fetching.replicas, fetching.per_second, fetching.waiting), (Some(1), 100.0, 50));
        assert_eq!(marked(calm), []);

        let two_queues = |consumer, _| 900 * u64::from(consumer == parser) + 600 * u64::from(consumer == archiver);
        assert_eq!(marked(flow(&Stage::ALL, two_queues)), [Stage::Parser]);
        assert_eq!(marked(flow(&Stage::ALL[1..], two_queues)), [Stage::Dedup]);
        assert_eq!(marked(flow(&Stage::ALL, |consumer, step| 9000 * u64::from(consumer == parser && step > 4))), []);
        assert_eq!(marked(flow(&Stage::ALL, |consumer, _| 9000 * u64::from(consumer.stream == REPLAY.name))), []);
    }
}
