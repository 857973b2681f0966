//! The routes, one file a resource.

mod browser_files;
mod domains;
mod events;
mod followed_rows;
mod frontier;
mod jobs;
mod lifecycle;
mod pipeline;
mod replay;
mod reports;
mod rows;
mod schedules;
mod seeds;
mod shares;
mod tokens;
mod usage;

use axum::extract::{FromRequestParts, Path};
use axum::http::request::Parts;
use axum::http::{HeaderName, StatusCode, header};
use axum::response::IntoResponse;
use axum::{Extension, Json};
use seine_control::Control;
use seine_model::job::JobStatus;
use serde::{Deserialize, Serialize};
use utoipa::IntoParams;
use utoipa_axum::router::OpenApiRouter;

pub use self::browser_files::get_lighthouse_report;
pub use self::reports::get_report;
pub use self::rows::export_job;
use crate::problem::{Problem, Result};

type Routes = OpenApiRouter;

pub fn all() -> Routes {
    Routes::new()
        .merge(jobs::routes())
        .merge(lifecycle::routes())
        .merge(seeds::routes())
        .merge(rows::routes())
        .merge(reports::routes())
        .merge(browser_files::routes())
        .merge(replay::routes())
        .merge(events::routes())
        .merge(schedules::routes())
        .merge(shares::routes())
        .merge(tokens::routes())
        .merge(usage::routes())
        .merge(domains::routes())
        .merge(frontier::routes())
        .merge(pipeline::routes())
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
pub struct JobPath {
    /// A job's id, or a name, which stands for the newest job that has it.
    id: String,
}

/// The job that the path names. A route that takes it says `params(JobPath)`.
struct NamedJob(JobStatus);

impl FromRequestParts<()> for NamedJob {
    type Rejection = Problem;

    async fn from_request_parts(head: &mut Parts, state: &()) -> Result<Self> {
        let Extension(control) =
            Extension::<Control>::from_request_parts(head, state).await.map_err(anyhow::Error::from)?;
        let path = Path::from_request_parts(head, state).await;
        let Path(JobPath { id }) = path.map_err(|rejection| Problem::bad_input(rejection.body_text()))?;
        Ok(Self(control.find(Some(&id)).await?))
    }
}

type Located = (StatusCode, [(HeaderName, String); 1], Json<JobStatus>);

fn located(status: StatusCode, job: JobStatus) -> Located {
    (status, [(header::LOCATION, format!("/v1/jobs/{}", job.id))], Json(job))
}

/// For a reply that holds a secret, which nothing on its way may keep.
fn created_secret(body: impl Serialize) -> impl IntoResponse {
    (StatusCode::CREATED, [(header::CACHE_CONTROL, "no-store")], Json(body))
}
