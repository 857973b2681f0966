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
type Histogram<T> = BTreeMap<T, u64>;

#[derive(Default)]
struct RowTotals {
    bytes: u64,
    kinds: Histogram<String>,
    statuses: Histogram<String>,
    sources: Histogram<String>,
    reasons: Histogram<String>,
    /// The deadline bounds how many values these can have.
    ttfb_ms: Histogram<u64>,
    total_ms: Histogram<u64>,
}

impl RowTotals {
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

fn count<T: Ord>(histogram: &mut Histogram<T>, value: Option<T>) {
    if let Some(value) = value {
        *histogram.entry(value).or_default() += 1;
    }
}

fn name_of(variant: impl Serialize) -> Option<String> {
    json!(variant).as_str().map(str::to_owned)
}

/// By nearest rank.
fn percentile(histogram: &Histogram<u64>, percent: u64) -> Option<u64> {
    let rank = (histogram.values().sum::<u64>() * percent).div_ceil(100);
    let mut seen = 0;
    for (&value, times) in histogram {
        seen += times;
        if seen >= rank {
            return Some(value);
        }
    }
    None
}

pub async fn fill(crawl: &Crawl<'_>, table: &mut Table) -> Result<()> {
    let job = &crawl.job;
    let mut totals = RowTotals::default();
    let mut add_row = |row: Row| {
        totals.add(&row);
        Ok(())
    };
    crawl.rows_of(job, &mut add_row).await?;

    let mut lines: Vec<Value> = vec![json!(["job", "id", job.id]), json!(["job", "state", job.state])];
    if let Some(reason) = &job.reason {
        lines.push(json!(["job", "reason", reason]));
    }
    lines.extend([json!(["job", "ran_ms", job.ran_ms]), json!(["job", "bytes", totals.bytes])]);
    let counts = json!(job.counts);
    let names = ["admitted", "queued", "in_flight", "fetched", "failed", "refused", "unvisited", "dead"];
    lines.extend(names.map(|name| json!(["counts", name, counts[name]])));
    for (section, histogram) in [
        ("kind", &totals.kinds),
        ("status", &totals.statuses),
        ("source", &totals.sources),
        ("reason", &totals.reasons),
        ("dropped", &job.counts.dropped),
    ] {
        lines.extend(histogram.iter().map(|(name, times)| json!([section, name, times])));
    }
    for (section, histogram) in [("ttfb_ms", &totals.ttfb_ms), ("total_ms", &totals.total_ms)] {
        for (name, percent) in PERCENTILES {
            if let Some(value) = percentile(histogram, percent) {
                lines.push(json!([section, name, value]));
            }
        }
    }
    for (number, line) in lines.into_iter().enumerate() {
        table.add(format!("{number:06}"), line)?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_percentile_is_a_value_that_was_seen() {
        let histogram = Histogram::from([(10, 5), (20, 4), (900, 1)]);
        assert_eq!(
            [50, 51, 90, 91, 100].map(|percent| percentile(&histogram, percent).unwrap()),
            [10, 20, 20, 900, 900]
        );
        assert_eq!(percentile(&Histogram::new(), 50), None);
    }
}
