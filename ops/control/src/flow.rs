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
    heard: HashMap<Replica, Instant>,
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
    /// It has no replica, or it is the one whose queue would take longest to clear.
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

impl Flow {
    fn is_due(&self, now: Instant) -> bool {
        self.samples.back().is_none_or(|last| now - last.at >= STEP)
    }

    fn add(&mut self, at: Instant, lags: Vec<Lag>) {
        // Two lookers may have sampled at once.
        if !self.is_due(at) {
            return;
        }
        self.samples.push_back(Sample { at, lags });
        self.samples.retain(|sample| at - sample.at <= KEPT);
        if let Some(call) = self.samples.iter().nth_back(MISSED_PINGS) {
            self.heard.retain(|_, heard_at| *heard_at >= call.at);
        }
    }

    pub fn stages(&self) -> [StageFlow; Stage::ALL.len()] {
        let last = self.samples.back();
        let start = self.samples.iter().rposition(|sample| last.is_some_and(|last| last.at - sample.at >= RECENT));
        let recent: Vec<_> = self.samples.iter().skip(start.unwrap_or(0)).rev().collect();
        let rate = |count: &dyn Fn(&Sample) -> u64| match recent[..] {
            [last, .., first] => last.rate(first, count),
            _ => 0.0,
        };
        // A replay queues all that it can, and holds no crawl back.
        let seconds_behind = |stage| {
            let own = |lag: &Lag| lag.stage == stage && lag.subject != REPLAY.name;
            let least = recent.iter().map(|sample| sample.sum(own, |lag| lag.waiting)).min();
            let least = least.filter(|_| start.is_some()).unwrap_or(0);
            least as f64 / rate(&|sample| sample.sum(own, |lag| lag.delivered)).max(0.01)
        };
        let mut stages = Stage::ALL.map(|stage| {
            let replicas = self.heard.keys().filter(|replica| replica.stage == stage).count();
            let replicas = (replicas > 0 || self.samples.len() > MISSED_PINGS).then_some(replicas);
            let waiting = last.map_or(0, |last| last.sum(|lag| lag.stage == stage, |lag| lag.waiting));
            let per_second = rate(&|sample| sample.work(stage));
            StageFlow { stage, replicas, per_second, waiting, holds_back: replicas == Some(0) }
        });
        if stages.iter().all(|it| !it.holds_back) {
            let behind = stages.iter_mut().map(|it| (seconds_behind(it.stage), it));
            if let Some((seconds, slowest)) = behind.max_by(|a, b| a.0.total_cmp(&b.0)) {
                slowest.holds_back = seconds > TOLERATED_SECONDS;
            }
        }
        stages
    }

    /// Responses a second in each step, oldest first.
    pub fn page_rates(&self) -> Vec<f64> {
        let Some(last) = self.samples.back() else { return Vec::new() };
        let steps_ago = |sample: &Sample| (last.at - sample.at).div_duration_f64(STEP).round() as usize;
        let between = |(earlier, later): (&Sample, &Sample)| {
            let rate = later.rate(earlier, |sample| sample.work(Stage::Fetcher));
            std::iter::repeat_n(rate, steps_ago(earlier) - steps_ago(later))
        };
        self.samples.iter().zip(self.samples.iter().skip(1)).flat_map(between).collect()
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

/// Gives `flow` a past, through any outage.
pub async fn watch(bus: &Bus, flow: &Mutex<Flow>) -> Infallible {
    let listening = async {
        loop {
            if let Ok(mut replicas) = bus.replicas().await {
                while let Some(replica) = replicas.next().await {
                    lock(flow).heard.insert(replica, Instant::now());
                }
            }
            sleep(IDLE_STEP).await;
        }
    };
    let sampling = async {
        loop {
            sample(bus, flow).await.ok();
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

    /// Twelve seconds, in which every feed delivers 100 messages a second.
    fn flow(running: &[Stage], waiting: impl Fn(Consumer, u32) -> u64) -> [StageFlow; Stage::ALL.len()] {
        let start = Instant::now();
        let mut flow = Flow::default();
        flow.heard.extend(Stage::ALL.map(|stage| (Replica { stage, name: "stopped".into() }, start)));
        for step in 0..=6 {
            let (at, delivered) = (start + STEP * step, 200 * u64::from(step));
            let lag = |feed @ Consumer { stream, stage }| Lag {
                stage,
                subject: stream,
                waiting: waiting(feed, step),
                working: 0,
                delivered,
            };
            flow.heard.extend(running.iter().map(|&stage| (Replica { stage, name: "running".into() }, at)));
            flow.add(at, consumers().into_iter().map(lag).collect());
        }
        flow.stages()
    }

    fn marked(stages: [StageFlow; Stage::ALL.len()]) -> Vec<Stage> {
        stages.iter().filter(|it| it.holds_back).map(|it| it.stage).collect()
    }

    #[test]
    fn rates_keep_their_time_however_seldom_they_were_sampled() {
        let (start, mut flow) = (Instant::now(), Flow::default());
        for (second, delivered) in [(0, 0), (10, 50), (11, 999), (12, 90)] {
            let lag = Lag { stage: Stage::Parser, subject: PAGES.name, waiting: 0, working: 0, delivered };
            flow.add(start + Duration::from_secs(second), vec![lag]);
        }
        assert_eq!(flow.page_rates(), [5.0, 5.0, 5.0, 5.0, 5.0, 20.0]);
        assert_eq!((flow.stages()[3].per_second, flow.stages()[3].replicas), (7.5, None));
    }

    #[test]
    fn only_the_longest_lasting_queue_or_a_missing_stage_holds_back() {
        let (parser, archiver) = (PAGES.consumer(Stage::Parser), PAGES.consumer(Stage::Archiver));
        let calm = flow(&Stage::ALL, |_, _| 50);
        assert_eq!((calm[3].replicas, calm[3].per_second, calm[3].waiting), (Some(1), 100.0, 50));
        assert_eq!(marked(calm), []);

        let two_queues = |feed, _| 900 * u64::from(feed == parser) + 600 * u64::from(feed == archiver);
        assert_eq!(marked(flow(&Stage::ALL, two_queues)), [Stage::Parser]);
        assert_eq!(marked(flow(&Stage::ALL[1..], two_queues)), [Stage::Dedup]);
        assert_eq!(marked(flow(&Stage::ALL, |feed, step| 9000 * u64::from(feed == parser && step > 4))), []);
        assert_eq!(marked(flow(&Stage::ALL, |feed, _| 9000 * u64::from(feed.stream == REPLAY.name))), []);
    }
}
