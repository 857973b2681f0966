//! The changes of a job's state.

use std::collections::BTreeMap;

use axum::Json;
use axum::body::Bytes;
use axum::extract::State;
use axum::http::StatusCode;
use seine_control::{Control, Error};
use seine_model::job::{Command, JobStatus};
use serde::Deserialize;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::{JobPath, Located, NamedJob, Routes, located};
use crate::own_thread::on_own_thread;
use crate::problem::Result;

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(pause_job))
        .routes(routes!(resume_job))
        .routes(routes!(cancel_job))
        .routes(routes!(archive_job))
        .routes(routes!(restart_job))
        .routes(routes!(retry_job))
        .routes(routes!(recover_job))
}

/// Stop a job's requests until it is resumed
#[utoipa::path(post, path = "/v1/jobs/{id}/pause", tag = "lifecycle", params(JobPath), responses(
    (status = 200, description = "The job as it is now.", body = JobStatus),
))]
async fn pause_job(State(control): State<Control>, NamedJob(job): NamedJob) -> Result<Json<JobStatus>> {
    Ok(Json(control.command(&job.id, Command::Pause).await?))
}

/// Let a paused job go on
#[utoipa::path(post, path = "/v1/jobs/{id}/resume", tag = "lifecycle", params(JobPath), responses(
    (status = 200, description = "The job as it is now.", body = JobStatus),
))]
async fn resume_job(State(control): State<Control>, NamedJob(job): NamedJob) -> Result<Json<JobStatus>> {
    Ok(Json(control.command(&job.id, Command::Resume).await?))
}

/// End a job, and keep what it has fetched
#[utoipa::path(post, path = "/v1/jobs/{id}/cancel", tag = "lifecycle", params(JobPath), responses(
    (status = 200, description = "The job as it is now.", body = JobStatus),
))]
async fn cancel_job(State(control): State<Control>, NamedJob(job): NamedJob) -> Result<Json<JobStatus>> {
    Ok(Json(control.command(&job.id, Command::Cancel).await?))
}

/// Free what Redis and NATS hold of an ended job
#[utoipa::path(post, path = "/v1/jobs/{id}/archive", tag = "lifecycle", params(JobPath), responses(
    (status = 200, description = "The job as it is now.", body = JobStatus),
))]
async fn archive_job(State(control): State<Control>, NamedJob(job): NamedJob) -> Result<Json<JobStatus>> {
    Ok(Json(control.archive_job(&job.id).await?))
}

/// Start a new job with the seeds and options of an ended one
#[utoipa::path(post, path = "/v1/jobs/{id}/restart", tag = "lifecycle", params(JobPath), responses(
    (status = 201, description = "The new job.", body = JobStatus, headers(("Location" = String))),
))]
async fn restart_job(State(control): State<Control>, NamedJob(job): NamedJob) -> Result<Located> {
    Ok(located(StatusCode::CREATED, on_own_thread(async move || control.restart(&job.id).await).await?))
}

/// The job's `headers`, which must be given again if Redis has lost them.
#[derive(Default, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
struct LostHeaders {
    headers: BTreeMap<String, String>,
}

fn headers_in(body: &[u8]) -> Result<BTreeMap<String, String>> {
    if body.is_empty() {
        return Ok(BTreeMap::new());
    }
    // serde's own words could quote a secret.
    let unreadable =
        |_| Error::BadInput(r#"the body must be empty, or like {"headers": {"Name": "value"}}"#.to_owned());
    Ok(serde_json::from_slice::<LostHeaders>(body).map_err(unreadable)?.headers)
}

/// Start a job that fetches the failed and unvisited URLs of an ended one, and what they lead to
#[utoipa::path(post, path = "/v1/jobs/{id}/retry", tag = "lifecycle", params(JobPath),
    request_body = Option<LostHeaders>, responses(
    (status = 201, description = "The job that continues it.", body = JobStatus, headers(("Location" = String))),
))]
async fn retry_job(State(control): State<Control>, NamedJob(job): NamedJob, body: Bytes) -> Result<Located> {
    let headers = headers_in(&body)?;
    Ok(located(StatusCode::CREATED, on_own_thread(async move || control.retry(&job.id, headers).await).await?))
}

/// Go on with a job that has not ended, from the archive alone
#[utoipa::path(post, path = "/v1/jobs/{id}/recover", tag = "lifecycle", params(JobPath),
    request_body = Option<LostHeaders>, responses(
    (status = 200, description = "The job as it is now.", body = JobStatus),
))]
async fn recover_job(State(control): State<Control>, NamedJob(job): NamedJob, body: Bytes) -> Result<Json<JobStatus>> {
    let headers = headers_in(&body)?;
    Ok(Json(on_own_thread(async move || control.recover(&job.id, headers).await).await?))
}
