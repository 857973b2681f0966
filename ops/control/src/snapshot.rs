//! A job at one moment, and what it waits for.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use jiff::Timestamp;
use seine_bus::{BackpressureLimits, Lag, OutageNotice};
use seine_frontier::{JobCounters, StoredJob};
use seine_model::job::{JobState, LimitState};

use crate::{Control, words};

/// Schedulers look at each job several times a second.
const UNTENDED_MS: u64 = 3000;

#[derive(Clone)]
pub struct Snapshot {
    pub stored: StoredJob,
    pub tally: JobCounters,
    pub lags: Vec<Lag>,
    pub taken_at: Instant,
    holder_of_pages: Option<String>,
    outage: Option<OutageNotice>,
}

impl Snapshot {
    pub async fn take(control: &Control, stored: StoredJob) -> Result<Self> {
        let (tally, lags) =
            tokio::try_join!(control.frontier.counters(&stored), async { control.bus.lags().await.context("NATS") })?;
        let holder_of_pages = control.bus.holder_of_pages().await.context("NATS")?;
        Ok(Self { stored, tally, lags, taken_at: Instant::now(), holder_of_pages, outage: control.outage() })
    }

    pub fn pages_a_second(&self) -> f64 {
        self.tally.pages_a_second(&self.stored)
    }

    /// `None` if the job has moved since `earlier` and nothing holds it back, or if it is over.
    pub fn waiting_for(&self, earlier: &Self, limits: BackpressureLimits) -> Option<String> {
        let Self { stored, tally, lags, .. } = self;
        let age_ms = Timestamp::now().as_millisecond() - stored.job.created_at.as_millisecond();
        let is_unserved = |(now, then): &(&Lag, &Lag)| then.waiting > 0 && now.delivered == then.delivered;
        let unserved = lags.iter().zip(&earlier.lags).find(is_unserved);

        if !stored.active {
            return None;
        } else if stored.job.state == JobState::Paused {
            return Some("`seine jobs resume`, or its `seine crawl` command to be run again".to_owned());
        } else if let Some(OutageNotice { stage, cause }) = &self.outage {
            return Some(format!("an outage to end, which holds the {stage}: {cause}"));
        } else if stored.untended_ms.min(earlier.stored.untended_ms) > UNTENDED_MS && age_ms > UNTENDED_MS as i64 {
            return Some("a scheduler, since none is running".to_owned());
        } else if stored.job.limit_state == LimitState::Held && !stored.job.state.has_ended() {
            return Some("its owner's quota, which is reset at midnight UTC".to_owned());
        } else if tally.sealed.min(earlier.tally.sealed) > 0 && tally.changes == earlier.tally.changes {
            return Some("the archive, to take the queues that spill from Redis".to_owned());
        } else if let Some((lag, _)) = unserved {
            return Some(format!("the {}, which is not taking its messages", lag.stage));
        } else if let Some(lag) = lags.iter().filter(|lag| lag.exceeds(limits)).max_by_key(|lag| lag.waiting) {
            return Some(format!("the {}, which is {} behind", lag.stage, words::count(lag.waiting, "message")));
        } else if let Some(consumer) = &self.holder_of_pages {
            return Some(format!("the consumer `{consumer}`, which keeps the stream of pages full"));
        } else if tally.counts.done() > earlier.tally.counts.done() {
            return None;
        }

        let unfinished = lags.iter().find(|lag| lag.waiting + lag.working > 0);
        let has_work = tally.unfinished > 0 && stored.job.limit_state != LimitState::Stopped;
        let due = tally.next_due.filter(|due| has_work && *due > Duration::ZERO);
        Some(match (due, unfinished) {
            _ if stored.job.state.has_ended() => {
                "the scheduler to store the job's end and free its frontier".to_owned()
            }
            _ if tally.leases > 0 => format!("{} under way", words::count(tally.leases, "visit")),
            (Some(due), _) => format!("a delay or a retry, due in {}", words::duration(due)),
            (None, Some(lag)) => {
                format!("the {} to finish {}", lag.stage, words::count(lag.waiting + lag.working, "message"))
            }
            (None, None) => "the scheduler".to_owned(),
        })
    }
}
