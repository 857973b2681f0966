//! `/v1/jobs/{id}/replay`.

use axum::{Extension, Json};
use seine_control::Control;
use seine_control::replay::{Replay, ReplayRequest, Replayed};
use utoipa_axum::routes;

use super::{JobPath, NamedJob, Routes};
use crate::json::Body;
use crate::own_thread::on_own_thread;
use crate::problem::Result;

pub fn routes() -> Routes {
    Routes::new().routes(routes!(replay_job))
}

/// Send a job's stored pages, their links, or its dead letters through the pipeline again
///
/// The reply comes when all that follows from them is stored. New URLs are crawled after that.
#[utoipa::path(post, path = "/v1/jobs/{id}/replay", tag = "jobs", params(JobPath), request_body = ReplayRequest,
    responses((status = 200, description = "What the replay did.", body = Replayed)),
)]
async fn replay_job(
    Extension(control): Extension<Control>,
    NamedJob(job): NamedJob,
    Body(request): Body<ReplayRequest>,
) -> Result<Json<Replayed>> {
    Ok(Json(on_own_thread(async move || Replay::new(&control).run(job, &request).await).await?))
}
