//! `/v1/jobs` and `/v1/jobs/{id}`.

use std::time::Duration;

use axum::extract::{Path, Query};
use axum::http::StatusCode;
use axum::{Extension, Json};
use seine_control::Control;
use seine_control::catalog::{JobPage, JobQuery};
use seine_control::changes::Changes;
use seine_control::json::FromJson;
use seine_control::status::Status;
use seine_control::submit::NewJob;
use seine_model::job::JobStatus;
use serde::Deserialize;
use utoipa::openapi::{RefOr, Schema};
use utoipa::{IntoParams, PartialSchema, ToSchema};
use utoipa_axum::routes;

use super::{JobPath, Located, NamedJob, Routes, located};
use crate::json::Body;
use crate::own_thread::on_own_thread;
use crate::problem::Result;

/// Only for a job that nobody has asked about in the last seconds.
const SAMPLE: Duration = Duration::from_millis(100);

pub fn routes() -> Routes {
    Routes::new().routes(routes!(create_job, list_jobs)).routes(routes!(get_job, change_job, delete_job))
}

struct JobChanges(Changes);

impl FromJson for JobChanges {
    fn from_json(bytes: &[u8]) -> seine_control::Result<Self> {
        Changes::from_json(bytes).map(Self)
    }
}

impl ToSchema for JobChanges {}

impl PartialSchema for JobChanges {
    fn schema() -> RefOr<Schema> {
        Changes::schema_of(|name| Control::CHANGEABLE.contains(&name)).into()
    }
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Submission {
    /// Go on with the job that has the same name, or else the same seeds and options, if there is one.
    #[serde(default)]
    resume: bool,
}

/// Start a job
///
/// Options that are left out come from the server's `[job]` settings.
#[utoipa::path(post, path = "/v1/jobs", tag = "jobs", params(Submission), request_body = NewJob, responses(
    (status = 201, description = "The new job.", body = JobStatus, headers(("Location" = String))),
    (status = 200, description = "The job that `resume` found.", body = JobStatus, headers(("Location" = String))),
))]
async fn create_job(
    Extension(control): Extension<Control>,
    Query(submission): Query<Submission>,
    Body(new): Body<NewJob>,
) -> Result<Located> {
    let submitted = on_own_thread(async move || control.submit_request(new, submission.resume).await).await?;
    Ok(located(if submitted.is_new { StatusCode::CREATED } else { StatusCode::OK }, submitted.job))
}

/// List jobs, newest first
#[utoipa::path(get, path = "/v1/jobs", tag = "jobs", params(JobQuery), responses(
    (status = 200, description = "One page of them.", body = JobPage),
))]
async fn list_jobs(Extension(control): Extension<Control>, Query(query): Query<JobQuery>) -> Result<Json<JobPage>> {
    Ok(Json(control.list(&query).await?))
}

/// Show a job, its rate, and what it waits for
#[utoipa::path(get, path = "/v1/jobs/{id}", tag = "jobs", params(JobPath), responses(
    (status = 200, description = "The job.", body = Status),
))]
async fn get_job(Extension(control): Extension<Control>, Path(path): Path<JobPath>) -> Result<Json<Status>> {
    Ok(Json(control.status(Some(&path.id), SAMPLE).await?))
}

/// Change the limits, pace or patterns of a job that has not ended
///
/// `null` removes a limit.
#[utoipa::path(patch, path = "/v1/jobs/{id}", tag = "jobs", params(JobPath), request_body = JobChanges, responses(
    (status = 200, description = "The job as it is now.", body = JobStatus),
))]
async fn change_job(
    Extension(control): Extension<Control>,
    NamedJob(job): NamedJob,
    Body(changes): Body<JobChanges>,
) -> Result<Json<JobStatus>> {
    Ok(Json(on_own_thread(async move || control.amend(&job.id, &changes.0).await).await?))
}

/// Delete an ended job and its files
#[utoipa::path(delete, path = "/v1/jobs/{id}", tag = "jobs", params(JobPath), responses(
    (status = 204, description = "It is gone."),
))]
async fn delete_job(Extension(control): Extension<Control>, NamedJob(job): NamedJob) -> Result<StatusCode> {
    control.delete(&job.id).await?;
    Ok(StatusCode::NO_CONTENT)
}
