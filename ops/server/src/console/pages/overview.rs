//! A job at a glance.

use askama::Template;
use axum::extract::State;
use axum::response::Response;
use seine_control::index::{LATENCY_BOUNDS_MS, PageStats, StatusClass};

use super::head::Head;
use crate::apart::apart;
use crate::console::chart::{Chart, percent};
use crate::console::frame::page;
use crate::console::nudges::Needs;
use crate::console::words::{self, Amount, Badge, Badged, Moment, Prose};
use crate::console::{Console, options};
use crate::problem::Result;

#[derive(Template)]
#[template(path = "job/overview.html")]
struct Overview {
    head: Head,
    figures: PageStats,
    is_partial: bool,
    /// Why there are no figures. The job can still be watched and stopped.
    outage: Option<String>,
}

struct Share {
    badge: Badge,
    count: u64,
    percent: f64,
}

pub async fn show(State(console): State<Console>, head: Head) -> Result<Response> {
    console.nudges.send(&console.control, &head.status, Needs::Rows).await;
    let id = head.job().id.clone();
    let counting = apart(async move || {
        let archive = console.control.archive().await?;
        Ok(console.indexes.with(archive, &id, |index| (index.page_stats(), index.is_partial)).await?)
    });
    let ((figures, is_partial), outage) = match counting.await {
        Ok(counted) => (counted, None),
        Err(error) => (Default::default(), Some(error.to_string())),
    };
    page(&Overview { head, figures, is_partial, outage })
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
        let rates = steps.iter().map(|&pages| pages as f64 / step.as_secs_f64()).enumerate();
        let values = rates.map(|(n, rate)| (rate, format!("{}: {} a second", time(n), words::rate(rate))));
        Some(Chart::new(values.collect(), vec![time(0), format!("{} UTC", time(steps.len()))]))
    }

    fn latency_chart(&self) -> Chart {
        let bound = |n: usize| LATENCY_BOUNDS_MS.get(n).map(|bound| bound.in_time());
        let values = self.figures.latencies.iter().enumerate().map(|(n, &pages)| {
            let span = match (n.checked_sub(1).and_then(bound), bound(n)) {
                (Some(from), Some(to)) => format!("{from} to {to}"),
                (Some(from), None) => format!("{from} or more"),
                (None, to) => format!("Under {}", to.unwrap_or_default()),
            };
            (pages as f64, format!("{span}: {}", pages.of("page")))
        });
        let inner = (1..LATENCY_BOUNDS_MS.len()).step_by(2).filter_map(bound);
        Chart::new(values.collect(), ["0".to_owned()].into_iter().chain(inner).chain(["more".to_owned()]).collect())
    }

    fn shares(&self) -> Vec<Share> {
        let most = self.figures.classes.values().copied().max().unwrap_or(0);
        let share = |(class, &count): (&StatusClass, &u64)| Share {
            badge: class.badge(),
            count,
            percent: percent(count, most).max(1.0),
        };
        self.figures.classes.iter().map(share).collect()
    }

    /// Those that the job was given, and those that always matter.
    fn options(&self) -> Vec<(&'static str, String)> {
        let (given, usual) = (options::written(&self.head.job().options), options::written(&Default::default()));
        let fields = options::all_and(&[options::SINCE_JOB]);
        let shown = fields.into_iter().filter_map(|field| {
            let option @ (name, value) = given.iter().find(|(name, _)| name == field.name)?;
            let matters = !usual.contains(option) || ["scope", "delay"].contains(&name.as_str());
            matters.then(|| (field.label, field.describe(value)))
        });
        shown.collect()
    }
}
