//! The files that a browser has made of a page: its screenshot, and its Lighthouse report.

use axum::Extension;
use axum::extract::{Path, Query};
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_TYPE};
use axum::response::IntoResponse;
use seine_control::{Control, Error};
use seine_reports::why::Question;
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::routes;

use super::{JobPath, Routes};
use crate::own_thread::on_own_thread;
use crate::problem::Result;

pub fn routes() -> Routes {
    Routes::new().routes(routes!(get_screenshot)).routes(routes!(get_lighthouse_report))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct PageQuery {
    /// The page's URL, as its row has it.
    url: String,
}

/// Get the screenshot of a rendered page
#[utoipa::path(get, path = "/v1/jobs/{id}/screenshot", tag = "rows", params(JobPath, PageQuery), responses(
    (status = 200, description = "The page's first screen.", content(("image/png"))),
))]
async fn get_screenshot(
    Extension(control): Extension<Control>,
    Path(path): Path<JobPath>,
    Query(query): Query<PageQuery>,
) -> Result<impl IntoResponse> {
    let question = Question::parse(&query.url)?;
    let job = control.as_archived(&path.id).await?;
    let reading = on_own_thread(async move || {
        let why = control.crawl(job).await?.why(&question, None).await?;
        let missing = || Error::NotFound("that page has no screenshot: a job needs `screenshots` for it".to_owned());
        let path = why.row.and_then(|row| row.screenshot_file).ok_or_else(missing)?;
        seine_control::Result::Ok(control.archive().await?.screenshot(&path).await?)
    });
    Ok(([(CONTENT_TYPE, "image/png")], reading.await?))
}

/// Get Lighthouse's whole report on a page
#[utoipa::path(get, path = "/v1/jobs/{id}/lighthouse", tag = "reports", params(JobPath, PageQuery), responses(
    (status = 200, description = "In Lighthouse's own format, which its viewer opens.", body = Object),
))]
pub async fn get_lighthouse_report(
    Extension(control): Extension<Control>,
    Path(path): Path<JobPath>,
    Query(query): Query<PageQuery>,
) -> Result<impl IntoResponse> {
    let job = control.as_archived(&path.id).await?;
    let reading = on_own_thread(async move || {
        let report = control.crawl(job).await?.lighthouse_report(&query.url).await?;
        report.ok_or_else(|| Error::NotFound("that page was not audited: the report `audits` lists those".to_owned()))
    });
    let headers =
        [(CONTENT_TYPE, "application/json"), (CONTENT_DISPOSITION, "attachment; filename=\"lighthouse.json\"")];
    Ok((headers, reading.await?))
}
