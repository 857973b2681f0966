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
mod shares;
mod stored_response;
mod tokens;
mod url;

use axum::Router;
use axum::routing::{get, post};
use seine_control::report_views::{BrokenUrls, ReportLines};

use super::answer_cache::AnswerCache;
use crate::problem::Problem;
use crate::resources::{export_job, get_lighthouse_report};

/// What pages keep from one request to the next. Each part is bounded.
#[derive(Default)]
pub struct PageCaches {
    labels: job_header::Labels,
    broken_urls: AnswerCache<BrokenUrls>,
    reports: AnswerCache<ReportLines>,
    url_details: AnswerCache<url::UrlDetails>,
}

/// The pages that only show a job, which a share link has too.
pub fn of_a_job(prefix: &str) -> Router {
    Router::new()
        .route(&format!("{prefix}/{{id}}"), get(overview::show))
        .route(&format!("{prefix}/{{id}}/rows"), get(rows::show))
        .route(&format!("{prefix}/{{id}}/broken"), get(broken::show))
        .route(&format!("{prefix}/{{id}}/reports/{{name}}"), get(reports::show))
        .route(&format!("{prefix}/{{id}}/reports/{{name}}/download"), get(reports::download))
        .route(&format!("{prefix}/{{id}}/export"), get(export_job))
        .route(&format!("{prefix}/{{id}}/url"), get(url::show))
        .route(&format!("{prefix}/{{id}}/url/body"), get(url::download))
        .route(&format!("{prefix}/{{id}}/url/screenshot"), get(url::screenshot))
        .route(&format!("{prefix}/{{id}}/url/lighthouse"), get(get_lighthouse_report))
}

pub fn routes() -> Router {
    of_a_job("/jobs")
        .route("/", get(jobs::show))
        .route("/jobs", get(jobs::show).post(jobs::start))
        .route("/jobs/{id}", post(job_actions::act))
        .route("/jobs/{id}/replay", get(replay::show).post(replay::run))
        .route("/jobs/{id}/share", get(shares::show).post(shares::change))
        .route("/tokens", get(tokens::show).post(tokens::change))
        .route("/pipeline", get(pipeline::show))
        .route("/domains", get(domains::list))
        .route("/domains/{domain}", get(domains::show).post(domains::restrict))
        .route("/schedules", get(schedules::show).post(schedules::add))
        .route("/schedules/{id}", get(schedules::show_one).post(schedules::change))
}

/// Which of a form's buttons was pressed.
fn action(body: &[u8]) -> String {
    posted(body, "action")
}

fn posted(body: &[u8], wanted: &str) -> String {
    super::form::parameter(body, wanted).unwrap_or_default()
}

fn unknown_action(known: &str) -> Problem {
    Problem::bad_input(format!("`action` must be {known}"))
}
