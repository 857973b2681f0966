//! The pages, one file each, with their templates in `templates/`.

mod broken;
mod domains;
mod job_actions;
mod job_header;
mod jobs;
mod overview;
mod pipeline;
mod progress;
mod replay;
mod reports;
mod rows;
mod schedules;
mod stored_response;
mod url;

use axum::Router;
use axum::routing::get;
use seine_control::report_views::{BrokenUrls, ReportLines};

use super::Console;
use super::answer_cache::AnswerCache;
use crate::problem::Problem;
use crate::resources::export_job;

/// What pages keep from one request to the next. Each part is bounded.
#[derive(Default)]
pub struct PageCaches {
    labels: job_header::Labels,
    broken_urls: AnswerCache<BrokenUrls>,
    reports: AnswerCache<ReportLines>,
    url_details: AnswerCache<url::UrlDetails>,
}

pub fn routes() -> Router<Console> {
    Router::new()
        .route("/", get(jobs::show))
        .route("/jobs", get(jobs::show).post(jobs::start))
        .route("/jobs/{id}", get(overview::show).post(job_actions::act))
        .route("/jobs/{id}/rows", get(rows::show))
        .route("/jobs/{id}/broken", get(broken::show))
        .route("/jobs/{id}/reports/{name}", get(reports::show))
        .route("/jobs/{id}/reports/{name}/download", get(reports::download))
        .route("/jobs/{id}/export", get(export_job))
        .route("/jobs/{id}/replay", get(replay::show).post(replay::run))
        .route("/jobs/{id}/url", get(url::show))
        .route("/jobs/{id}/url/body", get(url::download))
        .route("/pipeline", get(pipeline::show))
        .route("/domains", get(domains::list))
        .route("/domains/{domain}", get(domains::show).post(domains::restrict))
        .route("/schedules", get(schedules::show).post(schedules::add))
        .route("/schedules/{id}", get(schedules::show_one).post(schedules::change))
}

/// Which of a form's buttons was pressed.
fn action(body: &[u8]) -> String {
    let pressed = ::url::form_urlencoded::parse(body).find(|(name, _)| name == "action");
    pressed.map(|(_, value)| value.into_owned()).unwrap_or_default()
}

fn unknown_action(known: &str) -> Problem {
    Problem::bad_input(format!("`action` must be {known}"))
}
