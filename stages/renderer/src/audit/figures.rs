//! The main figures of a Lighthouse report.

use std::collections::HashMap;

use anyhow::{Context, Result, bail};
use seine_model::message::BrowserTask;
use seine_model::row::{Audit, Band};
use serde::Deserialize;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Report {
    runtime_error: Option<RuntimeError>,
    categories: HashMap<String, Measure>,
    audits: HashMap<String, Measure>,
    environment: Environment,
}

#[derive(Deserialize)]
struct RuntimeError {
    message: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Measure {
    score: Option<f64>,
    numeric_value: Option<f64>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Environment {
    benchmark_index: Option<f64>,
}

/// An error if the page did not load, since Lighthouse then gives a report without figures.
pub fn of_report(json: &str, task: &BrowserTask, band: Band) -> Result<Audit> {
    let report: Report = serde_json::from_str(json).context("Lighthouse's report cannot be read")?;
    if let Some(error) = report.runtime_error {
        bail!("{}", error.message);
    }
    let whole = |number: f64| number.round() as u64;
    let score = |category: &str| Some(whole(report.categories.get(category)?.score? * 100.0));
    let value = |audit: &str| report.audits.get(audit)?.numeric_value;
    Ok(Audit {
        url: task.url.clone(),
        capture: task.capture.clone(),
        band,
        performance: score("performance"),
        accessibility: score("accessibility"),
        best_practices: score("best-practices"),
        seo: score("seo"),
        fcp_ms: value("first-contentful-paint").map(whole),
        lcp_ms: value("largest-contentful-paint").map(whole),
        tbt_ms: value("total-blocking-time").map(whole),
        cls: value("cumulative-layout-shift").map(|shift| (shift * 1000.0).round() / 1000.0),
        speed_index_ms: value("speed-index").map(whole),
        ttfb_ms: value("server-response-time").map(whole),
        bytes: value("total-byte-weight").map(whole),
        benchmark_index: report.environment.benchmark_index.map(whole),
    })
}
