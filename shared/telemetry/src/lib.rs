//! One process's metrics. Every label has a fixed set of values, all present from the start.
//!
//! Internal to Seine: this crate's API may change in any release.

mod activity;
mod process;
mod timing;

use std::sync::atomic::AtomicU64;
use std::sync::{Mutex, MutexGuard, PoisonError};

use prometheus_client::metrics::family::Family;
use prometheus_client::registry::{Metric, Registry};

pub use activity::{Activity, Dependency};
pub use timing::Timing;

pub type Counter = prometheus_client::metrics::counter::Counter;
pub type Gauge = prometheus_client::metrics::gauge::Gauge;
type Seconds = prometheus_client::metrics::counter::Counter<f64, AtomicU64>;

pub const CONTENT_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

pub struct Metrics {
    registry: Mutex<Registry>,
    timings: Mutex<Vec<(&'static str, Timing)>>,
    process: process::Process,
    pub activity: Activity,
}

/// One metric for each value of a label.
#[derive(Clone)]
pub struct Labelled<M>(Vec<(String, M)>);

impl<M> Labelled<M> {
    /// `None` for a value that was not declared, which keeps the label bounded.
    pub fn get(&self, value: &str) -> Option<&M> {
        self.0.iter().find(|(known, _)| known == value).map(|(_, metric)| metric)
    }
}

impl Labelled<Counter> {
    pub fn add(&self, value: &str, by: u64) {
        if let Some(counter) = self.get(value) {
            counter.inc_by(by);
        }
    }
}

impl Labelled<Gauge> {
    pub fn set(&self, value: &str, to: u64) {
        if let Some(gauge) = self.get(value) {
            gauge.set(to as i64);
        }
    }
}

impl Metrics {
    pub fn new(stage: &'static str) -> Self {
        let mut registry = Registry::with_labels([("stage".into(), stage.into())].into_iter());
        let process = process::Process::new(&mut registry);
        let activity = Activity::new(&mut registry);
        Self { registry: Mutex::new(registry), timings: Mutex::default(), process, activity }
    }

    /// A counter or a gauge. A counter's name gets `_total` added.
    pub fn single<M: Metric + Clone + Default>(&self, name: &str, help: &str) -> M {
        single(&mut lock(&self.registry), name, help)
    }

    pub fn labelled<M>(&self, name: &str, help: &str, label: &'static str, values: &[impl ToString]) -> Labelled<M>
    where
        M: Clone + Default,
        Family<Labels, M>: Metric,
    {
        let values: Vec<String> = values.iter().map(ToString::to_string).collect();
        let members = self.family(name, help, values.iter().map(|value| vec![(label, value.clone())]));
        Labelled(values.into_iter().zip(members).collect())
    }

    /// One metric for each set of labels, in their order.
    pub fn family<M>(&self, name: &str, help: &str, sets: impl IntoIterator<Item = Labels>) -> Vec<M>
    where
        M: Clone + Default,
        Family<Labels, M>: Metric,
    {
        family(&mut lock(&self.registry), name, help, sets)
    }

    /// The histogram `seine_<what>_seconds`, which is also in the summary.
    pub fn timing(&self, what: &'static str, help: &str) -> Timing {
        let timing = Timing::new();
        lock(&self.registry).register(format!("seine_{what}_seconds"), help, timing.histogram());
        lock(&self.timings).push((what, timing.clone()));
        timing
    }

    /// In the OpenMetrics text format.
    pub fn render(&self) -> String {
        self.process.refresh();
        self.activity.refresh();
        let mut text = String::new();
        // Writing to a String cannot fail.
        prometheus_client::encoding::text::encode(&mut text, &lock(&self.registry)).ok();
        text
    }

    /// One line for the log, on where the time since the last call went.
    pub fn summary(&self) -> String {
        let mut parts = vec![self.activity.take_summary()];
        for (what, timing) in lock(&self.timings).iter() {
            if let Some(summary) = timing.take_summary() {
                parts.push(format!("{what} {summary}"));
            }
        }
        parts.join("; ")
    }
}

pub type Labels = Vec<(&'static str, String)>;

fn single<M: Metric + Clone + Default>(registry: &mut Registry, name: &str, help: &str) -> M {
    let metric = M::default();
    registry.register(name, help, metric.clone());
    metric
}

fn family<M>(registry: &mut Registry, name: &str, help: &str, sets: impl IntoIterator<Item = Labels>) -> Vec<M>
where
    M: Clone + Default,
    Family<Labels, M>: Metric,
{
    let family: Family<Labels, M> = single(registry, name, help);
    sets.into_iter().map(|labels| family.get_or_create_owned(&labels)).collect()
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
