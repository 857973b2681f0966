//! Each report, as a table.

use askama::Template;
use axum::Extension;
use axum::extract::{Path, Query, Request};
use axum::handler::Handler;
use axum::http::HeaderValue;
use axum::http::header::CONTENT_DISPOSITION;
use axum::response::Response;
use seine_control::Error;
use seine_control::report_views::ReportLines;
use seine_reports::{AUDIT_SCORES, CompareBy, Comparison, GOOD_SCORE, Name};
use serde::Deserialize;
use serde_json::Value;
use tokio::time::timeout;

use super::job_header::JobHeader;
use crate::console::answer_cache::{DependsOn, PATIENCE};
use crate::console::early_flush::Needs;
use crate::console::frame::page;
use crate::console::links::{self, Pager};
use crate::console::words::{Amount, Badge, Badged, Moment, Prose, text};
use crate::console::{Console, ConsoleState};
use crate::problem::Result;
use crate::resources::get_report;

struct ReportTab {
    name: Name,
    /// What the report shows.
    about: &'static str,
    /// What it means if the report has no line.
    if_empty: &'static str,
}

const REPORTS: [ReportTab; 15] = [
    ReportTab { name: Name::Summary, about: "The job in figures.", if_empty: "There are no figures yet." },
    ReportTab { name: Name::Broken, about: "Each link that leads to an error.", if_empty: "No link is broken." },
    ReportTab {
        name: Name::Check,
        about: "The broken links, and then those that could not be checked.",
        if_empty: "No link is broken.",
    },
    ReportTab { name: Name::Seo, about: "What search engines find fault with.", if_empty: "No page has an issue." },
    ReportTab { name: Name::Links, about: "Each URL that a page names.", if_empty: "No page names a URL." },
    ReportTab { name: Name::Redirects, about: "Chains of redirects, and loops.", if_empty: "Nothing redirects." },
    ReportTab { name: Name::Slow, about: "Pages by their time, slowest first.", if_empty: "No page has answered." },
    ReportTab {
        name: Name::Audits,
        about: "Lighthouse's scores and vitals, for a sample of the fastest and the slowest pages.",
        if_empty: "No page was audited. A crawl needs the switch “Audit a sample with Lighthouse” for it.",
    },
    ReportTab {
        name: Name::Duplicates,
        about: "Pages that have the same body.",
        if_empty: "No two pages are the same.",
    },
    ReportTab {
        name: Name::NearDuplicates,
        about: "Pages whose text is that of another page, or nearly so.",
        if_empty: "No two pages have nearly the same text.",
    },
    ReportTab {
        name: Name::Orphans,
        about: "URLs in a sitemap that no page links to.",
        if_empty: "No sitemap lists a URL that lacks a link.",
    },
    ReportTab {
        name: Name::Changes,
        about: "Pages that are new, changed or gone since another job.",
        if_empty: "Nothing has changed.",
    },
    ReportTab {
        name: Name::Technologies,
        about: "What each domain is built with.",
        if_empty: "No technology was recognised.",
    },
    ReportTab {
        name: Name::Cache,
        about: "How often each domain's cache had the answer.",
        if_empty: "No response came through a cache.",
    },
    ReportTab {
        name: Name::Politeness,
        about: "Each domain's shortest gap between requests, against its delay.",
        if_empty: "No request was made.",
    },
];

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct View {
    against: String,
    by: Option<CompareBy>,
    page: Option<usize>,
}

impl View {
    fn is_by_text(&self) -> bool {
        self.by == Some(CompareBy::Text)
    }

    /// The parameters that choose what is compared. Those that are empty are left out of a link.
    fn comparison(&self) -> [(&'static str, &str); 2] {
        [("against", &self.against), ("by", if self.is_by_text() { "text" } else { "" })]
    }
}

#[derive(Deserialize)]
pub struct Download {
    format: Option<String>,
}

#[derive(Template)]
#[template(path = "job/report.html")]
struct Report<'a> {
    head: &'a JobHeader,
    name: Name,
    view: &'a View,
    all: &'a [Vec<Value>],
    /// Those of this page.
    lines: Vec<Vec<Cell>>,
    pager: Pager,
    is_partial: bool,
    /// What keeps it from being made, such as that there is no job to compare with.
    problem: Option<&'a str>,
}

enum Cell {
    Text(String),
    /// A text whose line breaks are kept.
    Lines(String),
    Number(String),
    Status(Badge),
    /// Texts with their links, one below the other.
    Links(Vec<(String, String)>),
}

pub async fn show(
    Extension(console): Extension<Console>,
    Path((_, name)): Path<(String, Name)>,
    head: JobHeader,
    Query(view): Query<View>,
) -> Result<Response> {
    let control = &console.control;
    let ConsoleState { caches, early_flushes, .. } = &*console.state;
    early_flushes.request(control, &head.status, Needs::Bodies).await;
    let against = Some(view.against.trim().to_owned()).filter(|against| !against.is_empty());
    let comparison = Comparison { against, by: view.by };
    let question = format!("{name} {comparison:?}");
    let asking = caches.reports.ask(control, &head.job().id, question, DependsOn::Archive, async move |crawl, _| {
        Ok(ReportLines::of(crawl.report(name, &comparison).await.map_err(in_words_of_page)?)?)
    });
    let Ok(report) = timeout(PATIENCE, asking.await?).await else { return head.working("reports") };
    let problem = match &report {
        Ok(_) => None,
        Err(problem) if problem.status < 500 => Some(problem.detail.as_str()),
        Err(problem) => return Err(problem.clone()),
    };
    let all = report.as_ref().map_or(&[][..], |report| &report.lines);
    let is_partial = report.as_ref().is_ok_and(|report| report.is_partial);
    let address = links::with_query(&format!("{}/reports/{name}", head.path), view.comparison());
    let pager = Pager::new(address, view.page, all.len());
    let mut lines = Vec::new();
    for line in &all[pager.range()] {
        let cells = name.columns().iter().zip(line).map(|(&column, value)| match column {
            "report_file" => lighthouse_cell(&head, &line[0]),
            _ => cell(&head, column, value),
        });
        lines.push(cells.collect());
    }
    page(&Report { head: &head, name, view: &view, all, lines, pager, is_partial, problem })
}

/// The page has a box where the API has the parameter `against`.
fn in_words_of_page(error: seine_reports::Error) -> Error {
    match error {
        seine_reports::Error::NoBaseline(job) => Error::NotFound(format!(
            "no job before {job} has the same name or seeds: name the job to compare it with in the box above"
        )),
        seine_reports::Error::NeedlessComparison(_) => {
            Error::BadInput("the box above is only for the report `changes`".to_owned())
        }
        other => other.into(),
    }
}

/// As the API gives it, but as a file.
pub async fn download(
    Path((_, name)): Path<(String, Name)>,
    Query(download): Query<Download>,
    request: Request,
) -> Result<Response> {
    let extension = if download.format.as_deref() == Some("html") { "html" } else { "csv" };
    let mut response = get_report.call(request, ()).await;
    let attachment = HeaderValue::try_from(format!("attachment; filename=\"{name}.{extension}\""));
    response.headers_mut().insert(CONTENT_DISPOSITION, attachment.map_err(anyhow::Error::from)?);
    Ok(response)
}

impl Report<'_> {
    fn download(&self, format: &str) -> String {
        let path = format!("{}/reports/{}/download", self.head.path, self.name);
        let [against, by] = self.view.comparison();
        links::with_query(&path, [("format", format), against, by])
    }

    /// The summary's lines, which are a section, a name and a value, by section.
    fn sections(&self) -> Vec<(String, Vec<(String, String)>)> {
        let mut sections = Vec::new();
        for lines in self.all.chunk_by(|a, b| a.first() == b.first()) {
            let Some(name) = lines[0].first().and_then(Value::as_str) else { continue };
            sections.push((heading(name), lines.iter().filter_map(|line| summary_fact(name, line)).collect()));
        }
        sections
    }

    /// Each with whether it holds numbers.
    fn headings(&self) -> Vec<(String, bool)> {
        let has_numbers = |n: usize| self.lines.iter().any(|cells| matches!(cells.get(n), Some(Cell::Number(_))));
        self.name.columns().iter().enumerate().map(|(n, column)| (heading(column), has_numbers(n))).collect()
    }
}

/// The label and the value of a line of the summary.
fn summary_fact(section: &str, line: &[Value]) -> Option<(String, String)> {
    let label = line.get(1)?.as_str()?;
    let value = line.get(2)?;
    let column = if section.ends_with("_ms") { section } else { label };
    let value = match value.as_u64() {
        Some(millis) if column.ends_with("_ms") => millis.in_time(),
        Some(bytes) if column == "bytes" => bytes.in_bytes(),
        Some(number) => number.grouped(),
        None => text(value),
    };
    Some((heading(label), value))
}

fn heading(column: &str) -> String {
    match column {
        "ttfb_ms" => "First byte".to_owned(),
        "total_ms" => "Total time".to_owned(),
        "seo" | "fcp_ms" | "lcp_ms" | "tbt_ms" | "cls" => column.trim_end_matches("_ms").to_uppercase(),
        "report_file" => "Whole report".to_owned(),
        _ => column.trim_end_matches("_ms").replace("url", "URL").spaced(),
    }
}

fn cell(head: &JobHeader, column: &str, value: &Value) -> Cell {
    let link = |url: &Value| (text(url), head.link_to(text(url)));
    let is_url = column.ends_with("url") || ["sitemap", "canonical", "chain"].contains(&column);
    if value.is_null() {
        return Cell::Text(String::new());
    }
    if let Value::Array(items) = value {
        if is_url {
            return Cell::Links(items.iter().map(link).collect());
        }
        return Cell::Text(items.iter().map(text).collect::<Vec<_>>().join(" → "));
    }
    if is_url {
        return Cell::Links(vec![link(value)]);
    }
    match (column, value) {
        ("domain", _) if head.access.is_operator() => Cell::Links(vec![(text(value), links::domain(text(value)))]),
        // This much of a digest tells the groups apart.
        ("digest", _) => Cell::Text(text(value).chars().take(15).collect()),
        ("diff", _) => Cell::Lines(text(value)),
        ("hit_rate", Value::Number(share)) => {
            Cell::Number(format!("{:.0}%", share.as_f64().unwrap_or_default() * 100.0))
        }
        (_, Value::Number(number)) => match number.as_u64() {
            Some(whole) => whole_number_cell(column, whole),
            None => Cell::Number(number.to_string()),
        },
        _ => Cell::Text(text(value)),
    }
}

fn lighthouse_cell(head: &JobHeader, url: &Value) -> Cell {
    let link = links::with_query(&format!("{}/url/lighthouse", head.path), [("url", &*text(url))]);
    Cell::Links(vec![("JSON".to_owned(), link)])
}

fn whole_number_cell(column: &str, number: u64) -> Cell {
    if column.ends_with("status") {
        Cell::Status(Some(number as u16).badge())
    } else if AUDIT_SCORES.contains(&column) {
        // Lighthouse colours its scores so.
        let tone = match number {
            GOOD_SCORE.. => "good",
            50.. => "warn",
            _ => "bad",
        };
        Cell::Status(Badge { tone, text: number.to_string() })
    } else if column.ends_with("_ms") {
        Cell::Number(format!("{} ms", number.grouped()))
    } else if column == "bytes" {
        Cell::Number(number.in_bytes())
    } else {
        Cell::Number(number.grouped())
    }
}
