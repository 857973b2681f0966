//! A job at a glance.

use askama::Template;
use axum::Extension;
use axum::response::Response;
use seine_control::index::{LATENCY_BOUNDS_MS, PageStats};

use super::job_header::JobHeader;
use crate::console::chart::{Chart, percent};
use crate::console::early_flush::Needs;
use crate::console::frame::page;
use crate::console::words::{self, Amount, Badge, Badged, Moment, Prose};
use crate::console::{Console, options};
use crate::own_thread::on_own_thread;
use crate::problem::Result;

#[derive(Template)]
#[template(path = "job/overview.html")]
struct Overview {
    head: JobHeader,
    /// The first seed, and how many more there are.
    start: Option<String>,
    figures: PageStats,
    is_partial: bool,
    /// Why there are no figures. The job can still be watched and stopped.
    outage: Option<String>,
}

struct ClassBar {
    badge: Badge,
    count: u64,
    percent: f64,
}

pub async fn show(Extension(console): Extension<Console>, head: JobHeader) -> Result<Response> {
    console.state.early_flushes.request(&console.control, &head.status, Needs::Rows).await;
    let start = console.state.caches.labels.of_seeds(&console.control, head.job()).await;
    let id = head.job().id.clone();
    let counting = on_own_thread(async move || {
        let archive = console.control.archive().await?;
        Ok(console.state.indexes.with(archive, &id, |index| (index.page_stats(), index.is_partial)).await?)
    });
    let ((figures, is_partial), outage) = match counting.await {
        Ok(counted) => (counted, None),
        Err(error) => (Default::default(), Some(error.to_string())),
    };
    page(&Overview { head, start, figures, is_partial, outage })
}

impl Overview {
    fn rate(&self) -> String {
        if self.head.is_paused() { "0".to_owned() } else { words::rate(self.head.status.pages_per_second) }
    }

    fn rate_chart(&self) -> Option<Chart> {
        let PageStats { began_at, interval: step, pages_per_interval: steps, .. } = &self.figures;
        let began_at = (*began_at)?;
        let style = if step.as_secs() < 3600 { "%H:%M:%S" } else { "%b %d %H:%M" };
        let time = |n: usize| began_at.checked_add(*step * n as u32).unwrap_or(began_at).strftime(style).to_string();
        // The last step is only partly over, and would look like a collapse.
        let steps = &steps[..steps.len().saturating_sub(1).max(1)];
        let mut values = Vec::new();
        for (index, &pages) in steps.iter().enumerate() {
            let rate = pages as f64 / step.as_secs_f64();
            values.push((rate, format!("{}: {} a second", time(index), words::rate(rate))));
        }
        Some(Chart::new(values, vec![time(0), format!("{} UTC", time(steps.len()))]))
    }

    fn latency_chart(&self) -> Chart {
        let bound = |n: usize| LATENCY_BOUNDS_MS.get(n).map(|bound| bound.in_time());
        let mut values = Vec::new();
        for (n, &pages) in self.figures.latencies.iter().enumerate() {
            let span = match (n.checked_sub(1).and_then(bound), bound(n)) {
                (Some(from), Some(to)) => format!("{from} to {to}"),
                (Some(from), None) => format!("{from} or more"),
                (None, to) => format!("Under {}", to.unwrap_or_default()),
            };
            values.push((pages as f64, format!("{span}: {}", pages.of("page"))));
        }
        let mut ticks = vec!["0".to_owned()];
        ticks.extend((1..LATENCY_BOUNDS_MS.len()).step_by(2).filter_map(bound));
        ticks.push("more".to_owned());
        Chart::new(values, ticks)
    }

    fn class_bars(&self) -> Vec<ClassBar> {
        let most = self.figures.classes.values().copied().max().unwrap_or(0);
        let mut class_bars = Vec::new();
        for (class, &count) in &self.figures.classes {
            class_bars.push(ClassBar { badge: class.badge(), count, percent: percent(count, most).max(1.0) });
        }
        class_bars
    }

    /// Those that the job was given, and those that always matter.
    fn options(&self) -> Vec<(&'static str, String)> {
        let given = options::written(&self.head.job().options);
        let usual = options::written(&Default::default());
        let mut shown = Vec::new();
        for field in options::shared_fields_and(&[options::SINCE_JOB]) {
            let Some(option) = given.iter().find(|(name, _)| name == field.name) else { continue };
            if !usual.contains(option) || ["scope", "delay"].contains(&field.name) {
                let (_, value) = option;
                shown.push((field.label, field.describe(value)));
            }
        }
        shown
    }
}
