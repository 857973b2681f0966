//! Each report, as a table.

use askama::Template;
use axum::extract::{Path, Query, Request, State};
use axum::handler::Handler;
use axum::http::HeaderValue;
use axum::http::header::CONTENT_DISPOSITION;
use axum::response::Response;
use seine_control::index::StatusClass;
use seine_reports::{Name, Table};
use serde::Deserialize;
use serde_json::Value;
use tokio::time::timeout;

use super::head::Head;
use crate::console::Console;
use crate::console::answers::{Basis, PATIENCE};
use crate::console::frame::page;
use crate::console::links::{self, Pager};
use crate::console::nudges::Needs;
use crate::console::words::{Amount, Badge, Badged, Moment, Prose, text};
use crate::problem::Result;
use crate::resources::get_report;

const MAX_LINES: usize = 10_000;

/// Each with what it shows, and what it means if it is empty.
const REPORTS: [(Name, &str, &str); 10] = [
    (Name::Summary, "The job in figures.", "There are no figures yet."),
    (Name::Broken, "Each link that leads to an error.", "No link is broken."),
    (Name::Redirects, "Chains of redirects, and loops.", "Nothing redirects."),
    (Name::Slow, "Pages by their time, slowest first.", "No page has answered."),
    (Name::Duplicates, "Pages that have the same body.", "No two pages are the same."),
    (Name::Orphans, "URLs in a sitemap that no page links to.", "No sitemap lists a URL that lacks a link."),
    (Name::Changes, "Pages that are new, changed or gone since another job.", "Nothing has changed."),
    (Name::Technologies, "What each domain is built with.", "No technology was recognised."),
    (Name::Cache, "How often each domain's cache had the answer.", "No response came through a cache."),
    (Name::Politeness, "Each domain's shortest gap between requests, against its delay.", "No request was made."),
];

pub struct Sheet {
    lines: Vec<Vec<Value>>,
    is_partial: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct View {
    against: String,
    page: Option<usize>,
}

#[derive(Template)]
#[template(path = "job/report.html")]
struct Report<'a> {
    head: &'a Head,
    name: Name,
    against: &'a str,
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
    Number(String),
    Status(Badge),
    /// Texts with their links, one below the other.
    Links(Vec<(String, String)>),
}

pub async fn show(
    State(console): State<Console>,
    Path((_, name)): Path<(String, Name)>,
    head: Head,
    Query(view): Query<View>,
) -> Result<Response> {
    let Console { control, memory, nudges, .. } = &console;
    nudges.send(control, &head.status, Needs::Bodies).await;
    let against = Some(view.against.trim().to_owned()).filter(|against| !against.is_empty());
    let question = (format!("{name} {}", view.against), Basis::Archive);
    let asking = memory.sheets.ask(control, &head.job().id, question, async move |crawl, _| {
        Ok(Sheet::of(crawl.report(name, against.as_deref()).await?)?)
    });
    let Ok(sheet) = timeout(PATIENCE, asking.await?).await else { return head.working("reports") };
    let (all, is_partial, problem) = match &sheet {
        Ok(sheet) => (&sheet.lines[..], sheet.is_partial, None),
        Err(problem) if problem.status < 500 => (&[][..], false, Some(problem.detail.as_str())),
        Err(problem) => return Err(problem.clone()),
    };
    let address = links::with_query(&format!("{}/reports/{name}", head.path), [("against", &*view.against)]);
    let pager = Pager::new(address, view.page, all.len());
    let cells = |line: &Vec<Value>| name.columns().iter().zip(line).map(|(it, value)| cell(&head, it, value)).collect();
    let lines = all[pager.range()].iter().map(cells).collect();
    page(&Report { head: &head, name, against: &view.against, all, lines, pager, is_partial, problem })
}

/// As the API gives it, but as a file.
pub async fn download(
    State(console): State<Console>,
    Path((_, name)): Path<(String, Name)>,
    request: Request,
) -> Result<Response> {
    let mut response = get_report.call(request, console).await;
    let attachment = HeaderValue::try_from(format!("attachment; filename=\"{name}.csv\""));
    response.headers_mut().insert(CONTENT_DISPOSITION, attachment.map_err(anyhow::Error::from)?);
    Ok(response)
}

impl Sheet {
    fn of(table: Table) -> anyhow::Result<Self> {
        let mut cells = table.cells()?;
        let lines = cells.by_ref().take(MAX_LINES).collect::<anyhow::Result<_>>()?;
        Ok(Self { lines, is_partial: cells.next().is_some() })
    }
}

impl Report<'_> {
    fn download(&self) -> String {
        let path = format!("{}/reports/{}/download", self.head.path, self.name);
        links::with_query(&path, [("format", "csv"), ("against", self.against)])
    }

    /// The summary's lines, which are a section, a name and a value, by section.
    fn sections(&self) -> Vec<(String, Vec<(String, String)>)> {
        let section = |lines: &[Vec<Value>]| {
            let name = lines.first()?.first()?.as_str()?;
            let fact = |line: &Vec<Value>| {
                let (label, value) = (line.get(1)?.as_str()?, line.get(2)?);
                let column = if name.ends_with("_ms") { name } else { label };
                let value = match value.as_u64() {
                    Some(millis) if column.ends_with("_ms") => millis.in_time(),
                    Some(bytes) if column == "bytes" => bytes.in_bytes(),
                    Some(number) => number.grouped(),
                    None => text(value),
                };
                Some((heading(label), value))
            };
            Some((heading(name), lines.iter().filter_map(fact).collect()))
        };
        self.all.chunk_by(|a, b| a.first() == b.first()).filter_map(section).collect()
    }

    /// Each with whether it holds numbers.
    fn headings(&self) -> Vec<(String, bool)> {
        let has_numbers = |n: usize| self.lines.iter().any(|cells| matches!(cells.get(n), Some(Cell::Number(_))));
        self.name.columns().iter().enumerate().map(|(n, column)| (heading(column), has_numbers(n))).collect()
    }
}

fn heading(column: &str) -> String {
    match column {
        "ttfb_ms" => "First byte".to_owned(),
        "total_ms" => "Total time".to_owned(),
        _ => column.trim_end_matches("_ms").replace("url", "URL").spaced(),
    }
}

fn cell(head: &Head, column: &str, value: &Value) -> Cell {
    let link = |url: &Value| (text(url), head.link_to(text(url)));
    let is_url = column.ends_with("url") || ["sitemap", "canonical", "chain"].contains(&column);
    match (value, value.as_u64()) {
        (Value::Null, _) => Cell::Text(String::new()),
        (Value::Array(urls), _) if is_url => Cell::Links(urls.iter().map(link).collect()),
        (Value::Array(items), _) => Cell::Text(items.iter().map(text).collect::<Vec<_>>().join(" → ")),
        _ if is_url => Cell::Links(vec![link(value)]),
        _ if column == "domain" => Cell::Links(vec![(text(value), links::domain(text(value)))]),
        // Enough of it to tell the groups apart.
        _ if column == "digest" => Cell::Text(text(value).chars().take(15).collect()),
        (Value::Number(share), _) if column == "hit_rate" => {
            Cell::Number(format!("{:.0}%", share.as_f64().unwrap_or_default() * 100.0))
        }
        (_, Some(status)) if column.ends_with("status") => Cell::Status(StatusClass::Status(status as u16).badge()),
        (_, Some(millis)) if column.ends_with("_ms") => Cell::Number(format!("{} ms", millis.grouped())),
        (_, Some(bytes)) if column == "bytes" => Cell::Number(bytes.in_bytes()),
        (_, Some(number)) => Cell::Number(number.grouped()),
        (Value::Number(number), _) => Cell::Number(number.to_string()),
        _ => Cell::Text(text(value)),
    }
}
