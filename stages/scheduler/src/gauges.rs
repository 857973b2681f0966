//! The state of the whole pipeline, as metrics. Every scheduler reports the same.

use std::rc::Rc;

use seine_bus::Lag;
use seine_frontier::PartitionStats;
use seine_model::topology;
use seine_telemetry::{Gauge, Labelled, Metrics};

use crate::job_table::KnownJob;

pub struct Gauges {
    /// In the order of `topology::consumers`.
    lags: Vec<Gauge>,
    urls: Labelled<Gauge>,
    domains: Labelled<Gauge>,
    jobs: Gauge,
    holding_back: Gauge,
}

impl Gauges {
    pub fn new(metrics: &Metrics) -> Self {
        let consumers = topology::consumers()
            .into_iter()
            .map(|consumer| vec![("consumer", consumer.stage.to_string()), ("subject", consumer.stream.to_owned())]);
        Self {
            lags: metrics.family("seine_lag_messages", "Messages that wait for a stage", consumers),
            urls: metrics.labelled("seine_urls", "URLs of active jobs", "state", &["queued", "in_flight"]),
            domains: metrics.labelled("seine_domains", "Domains that have work", "state", &["ready", "waiting"]),
            jobs: metrics.single("seine_jobs_active", "Jobs that have not ended"),
            holding_back: metrics.single("seine_holding_back", "1 while a stage's lag stops new visits"),
        }
    }

    pub fn set_lags(&self, lags: &[Lag], holding_back: bool) {
        for (gauge, lag) in self.lags.iter().zip(lags) {
            gauge.set(lag.waiting as i64);
        }
        self.holding_back.set(holding_back.into());
    }

    pub fn set_jobs(&self, jobs: &[Rc<KnownJob>]) {
        self.jobs.set(jobs.len() as i64);
        self.urls.set("queued", jobs.iter().map(|job| job.counters.counts.queued).sum());
        self.urls.set("in_flight", jobs.iter().map(|job| job.counters.counts.in_flight).sum());
    }

    pub fn set_domains(&self, partitions: &[PartitionStats]) {
        self.domains.set("ready", partitions.iter().map(|partition| partition.ready).sum());
        self.domains.set("waiting", partitions.iter().map(|partition| partition.waiting).sum());
    }
}
