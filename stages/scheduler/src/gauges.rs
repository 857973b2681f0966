//! The state of the whole pipeline, as metrics. Every scheduler reports the same.

use seine_bus::Lag;
use seine_frontier::{JobCounters, PartitionStats};
use seine_model::topology;
use seine_telemetry::{Gauge, Labelled, Metrics};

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

    pub fn set_jobs(&self, all_counters: &[JobCounters]) {
        self.jobs.set(all_counters.len() as i64);
        self.urls.set("queued", all_counters.iter().map(|counters| counters.counts.queued).sum());
        self.urls.set("in_flight", all_counters.iter().map(|counters| counters.counts.in_flight).sum());
    }

    pub fn set_domains(&self, partitions: &[PartitionStats]) {
        self.domains.set("ready", partitions.iter().map(|partition| partition.ready).sum());
        self.domains.set("waiting", partitions.iter().map(|partition| partition.waiting).sum());
    }
}
