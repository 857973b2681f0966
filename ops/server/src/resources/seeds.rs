//! Seeds that come apart from their job: before it, or while it runs.

use axum::http::StatusCode;
use axum::{Extension, Json};
use seine_control::Control;
use seine_control::seeds::{self, Urls};
use seine_model::job::JobStatus;
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::{JobPath, NamedJob, Routes};
use crate::json::Body;
use crate::own_thread::on_own_thread;
use crate::problem::Result;

pub fn routes() -> Routes {
    Routes::new().routes(routes!(add_urls)).routes(routes!(create_seed_list))
}

#[derive(Serialize, ToSchema)]
struct SeedList {
    /// For the `seed_lists` of one new job, within an hour.
    id: String,
}

/// Add URLs to a job that has not ended
#[utoipa::path(post, path = "/v1/jobs/{id}/urls", tag = "seeds", params(JobPath), request_body = Urls, responses(
    (status = 200, description = "The job, which cannot complete without them.", body = JobStatus),
))]
async fn add_urls(
    Extension(control): Extension<Control>,
    NamedJob(job): NamedJob,
    Body(new): Body<Urls>,
) -> Result<Json<JobStatus>> {
    Ok(Json(on_own_thread(async move || control.add_urls(&job.id, &seeds::read("urls", &new.urls)?).await).await?))
}

/// Send a part of the seeds of a job that has too many for one request
#[utoipa::path(post, path = "/v1/seed-lists", tag = "seeds", request_body = Urls, responses(
    (status = 201, description = "They are stored.", body = SeedList),
))]
async fn create_seed_list(
    Extension(control): Extension<Control>,
    Body(new): Body<Urls>,
) -> Result<(StatusCode, Json<SeedList>)> {
    let id = on_own_thread(async move || control.store_seed_list(&seeds::read("urls", &new.urls)?).await).await?;
    Ok((StatusCode::CREATED, Json(SeedList { id })))
}
