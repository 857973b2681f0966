//! Answers about a job: its reports, and what became of one URL.

use std::sync::Arc;

use axum::extract::{Path, Query};
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use seine_control::Control;
use seine_control::catalog::page_size;
use seine_reports::why::{Question, Why};
use seine_reports::{CompareBy, Comparison, Cursor, FINDINGS_HEADER, Format, Name, ReportPage};
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::{JobPath, Routes};
use crate::console::answer_cache::DependsOn;
use crate::own_thread::on_own_thread;
use crate::paging::{Paging, source_of_page};
use crate::problem::{Problem, Result};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(get_report)).routes(routes!(explain_url))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
pub struct ReportPath {
    /// A job's id, or a name, which stands for the newest job that has it.
    id: String,
    #[param(inline)]
    name: Name,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct ReportQuery {
    /// `json` gives one page. The others give the whole report, as `seine report` does.
    #[serde(default)]
    #[param(inline)]
    format: ReportFormat,
    /// The `next_cursor` of the page before.
    #[param(pattern = "^([0-9a-f]{2})*$")]
    cursor: Option<String>,
    /// The most rows. A page has 100 by default, and at most 1000.
    #[param(minimum = 1)]
    limit: Option<usize>,
    /// For `changes`, the id or name of the job to compare with.
    against: Option<String>,
    /// For `changes`, what must differ for a page to have changed.
    #[param(inline)]
    by: Option<CompareBy>,
}

#[derive(Default, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
enum ReportFormat {
    #[default]
    Json,
    Jsonl,
    Csv,
    Table,
    Html,
    Junit,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct WhyQuery {
    /// A URL or a bare domain.
    #[param(example = "https://example.com/")]
    url: String,
}

/// Report on a job
///
/// The first page works out the whole report, and the later ones are read from that.
#[utoipa::path(get, path = "/v1/jobs/{id}/reports/{name}", tag = "reports", params(ReportPath, ReportQuery), responses(
    (status = 200, description = "The report, as far as the job is in the archive.", content(
        (ReportPage = "application/json"), (String = "application/x-ndjson"), (String = "text/csv"),
        (String = "text/plain"), (String = "text/html"), (String = "application/xml"),
    ), headers(
        ("seine-has-findings" = Option<bool>, description = "Whether a whole report tells of a fault or a change."),
    )),
))]
pub async fn get_report(
    Extension(control): Extension<Control>,
    Extension(paging): Extension<Arc<Paging>>,
    Query(query): Query<ReportQuery>,
    Path(path): Path<ReportPath>,
) -> Result<Response> {
    let ReportQuery { format, cursor, limit, against, by } = query;
    let comparison = Comparison { against, by };
    let ReportPath { id, name } = path;
    let whole = match format {
        ReportFormat::Json => None,
        ReportFormat::Jsonl => Some((Format::Jsonl, "application/x-ndjson")),
        ReportFormat::Csv => Some((Format::Csv, "text/csv; charset=utf-8")),
        ReportFormat::Table => Some((Format::Table, "text/plain; charset=utf-8")),
        ReportFormat::Html => Some((Format::Html, "text/html; charset=utf-8")),
        ReportFormat::Junit => Some((Format::Junit, "application/xml")),
    };
    // A whole report may have any number of rows.
    let page_size = page_size(limit.filter(|&limit| whole.is_none() || limit == 0))?;
    if whole.is_some() && cursor.is_some() {
        return Err(Problem::bad_input("`cursor` is only for the format `json`: the others are not paged"));
    }
    let cursor = Cursor::parse(cursor.as_deref())?;
    let Some((format, media_type)) = whole else {
        let id = control.find(Some(&id)).await?.id;
        let question = format!("{name} {comparison:?}");
        let first_page = if name == Name::Changes { DependsOn::OtherJobs } else { DependsOn::Archive };
        let source = source_of_page(&cursor, first_page);
        let reporting = paging.reports.ask(&control, &id, question, source, async move |crawl, _| {
            Ok(crawl.report(name, &comparison).await?.into_pages()?)
        });
        let table = reporting.await?.await?;
        let page = on_own_thread(async move || Ok(Json(table.page(&cursor, page_size)?).into_response()));
        return Ok(page.await?);
    };
    let job = control.as_archived(&id).await?;
    let answering = on_own_thread(async move || {
        let crawl = control.crawl(job).await?;
        let table = crawl.report(name, &comparison).await?;
        let findings = [(FINDINGS_HEADER, table.has_findings().to_string())];
        let mut body = Vec::new();
        table.write(format, limit, &mut body)?;
        Ok(([(CONTENT_TYPE, media_type)], findings, body).into_response())
    });
    Ok(answering.await?)
}

/// Say what became of a URL
///
/// For a URL that has no row, this reads all of the job's pages.
#[utoipa::path(get, path = "/v1/jobs/{id}/why", tag = "reports", params(JobPath, WhyQuery), responses(
    (status = 200, description = "Its state, and the rule that decided it.", body = Why),
))]
async fn explain_url(
    Extension(control): Extension<Control>,
    Path(path): Path<JobPath>,
    Query(query): Query<WhyQuery>,
) -> Result<Json<Why>> {
    let question = Question::parse(&query.url)?;
    let job = control.as_archived(&path.id).await?;
    let answering = on_own_thread(async move || {
        let crawl = control.crawl(job).await?;
        seine_control::Result::Ok(crawl.why(&question, Some(&control)).await?)
    });
    Ok(Json(answering.await?))
}
