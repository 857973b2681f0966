//! The changes of a job's state.

use axum::body::Bytes;
use axum::http::StatusCode;
use axum::{Extension, Json};
use seine_control::{Control, Error};
use seine_model::job::{Command, Credentials, JobStatus};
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
async fn pause_job(Extension(control): Extension<Control>, NamedJob(job): NamedJob) -> Result<Json<JobStatus>> {
    Ok(Json(control.command(&job.id, Command::Pause).await?))
}

/// Let a paused job go on
#[utoipa::path(post, path = "/v1/jobs/{id}/resume", tag = "lifecycle", params(JobPath), responses(
    (status = 200, description = "The job as it is now.", body = JobStatus),
))]
async fn resume_job(Extension(control): Extension<Control>, NamedJob(job): NamedJob) -> Result<Json<JobStatus>> {
    Ok(Json(control.command(&job.id, Command::Resume).await?))
}

/// End a job, and keep what it has fetched
#[utoipa::path(post, path = "/v1/jobs/{id}/cancel", tag = "lifecycle", params(JobPath), responses(
    (status = 200, description = "The job as it is now.", body = JobStatus),
))]
async fn cancel_job(Extension(control): Extension<Control>, NamedJob(job): NamedJob) -> Result<Json<JobStatus>> {
    Ok(Json(control.command(&job.id, Command::Cancel).await?))
}

/// Free what Redis and NATS hold of an ended job
#[utoipa::path(post, path = "/v1/jobs/{id}/archive", tag = "lifecycle", params(JobPath), responses(
    (status = 200, description = "The job as it is now.", body = JobStatus),
))]
async fn archive_job(Extension(control): Extension<Control>, NamedJob(job): NamedJob) -> Result<Json<JobStatus>> {
    Ok(Json(control.archive_job(&job.id).await?))
}

/// Start a new job with the seeds and options of an ended one
#[utoipa::path(post, path = "/v1/jobs/{id}/restart", tag = "lifecycle", params(JobPath), responses(
    (status = 201, description = "The new job.", body = JobStatus, headers(("Location" = String))),
))]
async fn restart_job(Extension(control): Extension<Control>, NamedJob(job): NamedJob) -> Result<Located> {
    Ok(located(StatusCode::CREATED, on_own_thread(async move || control.restart(&job.id).await).await?))
}

fn credentials_in(body: &[u8]) -> Result<Credentials> {
    if body.is_empty() {
        return Ok(Credentials::default());
    }
    // serde's own words could quote a secret.
    let mend = r#"the body must be empty, or like {"headers": {"Name": "value"}}, or have `user`, `login_fields` or `cookie_file`"#;
    Ok(serde_json::from_slice(body).map_err(|_| Error::BadInput(mend.to_owned()))?)
}

/// Start a job that fetches the failed and unvisited URLs of an ended one, and what they lead to
#[utoipa::path(post, path = "/v1/jobs/{id}/retry", tag = "lifecycle", params(JobPath),
    request_body = Option<Credentials>, responses(
    (status = 201, description = "The job that continues it.", body = JobStatus, headers(("Location" = String))),
))]
async fn retry_job(Extension(control): Extension<Control>, NamedJob(job): NamedJob, body: Bytes) -> Result<Located> {
    let credentials = credentials_in(&body)?;
    Ok(located(StatusCode::CREATED, on_own_thread(async move || control.retry(&job.id, credentials).await).await?))
}

/// Go on with a job that has not ended, from the archive alone
#[utoipa::path(post, path = "/v1/jobs/{id}/recover", tag = "lifecycle", params(JobPath),
    request_body = Option<Credentials>, responses(
    (status = 200, description = "The job as it is now.", body = JobStatus),
))]
async fn recover_job(
    Extension(control): Extension<Control>,
    NamedJob(job): NamedJob,
    body: Bytes,
) -> Result<Json<JobStatus>> {
    let credentials = credentials_in(&body)?;
    Ok(Json(on_own_thread(async move || control.recover(&job.id, credentials).await).await?))
}
