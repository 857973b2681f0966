//! The changes of a job's state.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use seine_control::Control;
use seine_model::job::{Command, JobStatus};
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
