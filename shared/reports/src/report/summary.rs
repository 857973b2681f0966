//! A job in figures.

use std::collections::BTreeMap;

use anyhow::Result;
use seine_model::row::Row;
use seine_model::url::Kind;
use serde::Serialize;
use serde_json::{Value, json};

use crate::{Crawl, Table};

pub const COLUMNS: &[&str] = &["section", "name", "value"];
const PERCENTILES: [(&str, u64); 5] = [("p50", 50), ("p90", 90), ("p95", 95), ("p99", 99), ("max", 100)];

/// How often each value was seen.
type Tally<T> = BTreeMap<T, u64>;

#[derive(Default)]
struct Figures {
    bytes: u64,
    kinds: Tally<String>,
    statuses: Tally<String>,
    sources: Tally<String>,
    reasons: Tally<String>,
    /// The deadline bounds how many values these can have.
    ttfb_ms: Tally<u64>,
    total_ms: Tally<u64>,
}

impl Figures {
    fn add(&mut self, row: &Row) {
        self.bytes += row.bytes.unwrap_or_default();
        count(&mut self.kinds, name_of(row.kind));
        if row.kind == Kind::Page {
            count(&mut self.statuses, row.status.map(|status| status.to_string()));
            count(&mut self.sources, name_of(row.source));
            count(&mut self.reasons, row.reason.as_ref().map(|reason| reason.code.to_string()));
            count(&mut self.ttfb_ms, row.ttfb_ms);
            count(&mut self.total_ms, row.status.and(row.total_ms));
        }
    }
}

fn count<T: Ord>(tally: &mut Tally<T>, value: Option<T>) {
    if let Some(value) = value {
        *tally.entry(value).or_default() += 1;
    }
}

fn name_of(variant: impl Serialize) -> Option<String> {
    json!(variant).as_str().map(str::to_owned)
}

/// By nearest rank.
fn percentile(tally: &Tally<u64>, percent: u64) -> Option<u64> {
    let (rank, mut seen) = ((tally.values().sum::<u64>() * percent).div_ceil(100), 0);
    tally.iter().find_map(|(&value, times)| {
        seen += times;
        (seen >= rank).then_some(value)
    })
}

pub async fn fill(crawl: &Crawl<'_>, table: &mut Table) -> Result<()> {
    let (job, mut figures) = (&crawl.job, Figures::default());
    let reading = crawl.rows_of(job, |row| {
        figures.add(&row);
        Ok(())
    });
    reading.await?;

    let mut lines: Vec<Value> = vec![json!(["job", "id", job.id]), json!(["job", "state", job.state])];
    lines.extend(job.reason.iter().map(|reason| json!(["job", "reason", reason])));
    lines.extend([json!(["job", "ran_ms", job.ran_ms]), json!(["job", "bytes", figures.bytes])]);
    let counts = json!(job.counts);
    let names = ["admitted", "queued", "in_flight", "fetched", "failed", "refused", "unvisited", "dead"];
    lines.extend(names.map(|name| json!(["counts", name, counts[name]])));
    for (section, tally) in [
        ("kind", &figures.kinds),
        ("status", &figures.statuses),
        ("source", &figures.sources),
        ("reason", &figures.reasons),
        ("dropped", &job.counts.dropped),
    ] {
        lines.extend(tally.iter().map(|(name, times)| json!([section, name, times])));
    }
    for (section, tally) in [("ttfb_ms", &figures.ttfb_ms), ("total_ms", &figures.total_ms)] {
        let line = |&(name, percent)| Some(json!([section, name, percentile(tally, percent)?]));
        lines.extend(PERCENTILES.iter().filter_map(line));
    }
    lines.into_iter().enumerate().try_for_each(|(number, line)| table.add(format!("{number:06}"), line))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_percentile_is_a_value_that_was_seen() {
        let tally = Tally::from([(10, 5), (20, 4), (900, 1)]);
        assert_eq!([50, 51, 90, 91, 100].map(|percent| percentile(&tally, percent).unwrap()), [10, 20, 20, 900, 900]);
        assert_eq!(percentile(&Tally::new(), 50), None);
    }
}
