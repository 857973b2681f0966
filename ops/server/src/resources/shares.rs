//! `/v1/jobs/{id}/share`.

use axum::extract::Path;
use axum::http::{HeaderMap, StatusCode};
use axum::response::IntoResponse;
use axum::{Extension, Json};
use seine_control::Control;
use seine_control::grants::{NewShareLink, ShareLink, ShareLinks};
use utoipa_axum::routes;

use super::{JobPath, NamedJob, Routes, created_secret};
use crate::console::links;
use crate::json::Body;
use crate::problem::Result;

pub fn routes() -> Routes {
    Routes::new().routes(routes!(share_job, list_share_links, revoke_share_links)).routes(routes!(revoke_share_link))
}

/// Make a link at which anyone can read this one job in the console
#[utoipa::path(post, path = "/v1/jobs/{id}/share", tag = "sharing", params(JobPath),
    request_body = Option<NewShareLink>, responses(
    (status = 201, description = "The link, which is shown only this once.", body = ShareLink),
))]
async fn share_job(
    Extension(control): Extension<Control>,
    NamedJob(job): NamedJob,
    headers: HeaderMap,
    Body(new): Body<NewShareLink>,
) -> Result<impl IntoResponse> {
    let link = control.share(&job.id, &new).await?;
    Ok(created_secret(ShareLink { url: link.path.as_deref().map(|path| links::absolute(&headers, path)), ..link }))
}

/// List a job's share links
#[utoipa::path(get, path = "/v1/jobs/{id}/share", tag = "sharing", params(JobPath), responses(
    (status = 200, description = "Those that work, without their secrets.", body = ShareLinks),
))]
async fn list_share_links(Extension(control): Extension<Control>, NamedJob(job): NamedJob) -> Result<Json<ShareLinks>> {
    Ok(Json(control.share_links(&job.id).await?))
}

/// Revoke all of a job's share links
#[utoipa::path(delete, path = "/v1/jobs/{id}/share", tag = "sharing", params(JobPath), responses(
    (status = 204, description = "They work no more."),
))]
async fn revoke_share_links(Extension(control): Extension<Control>, NamedJob(job): NamedJob) -> Result<StatusCode> {
    control.revoke_share_links(&job.id, None).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Revoke one share link
#[utoipa::path(delete, path = "/v1/jobs/{id}/share/{link}", tag = "sharing",
    params(JobPath, ("link" = String, Path, description = "The link's `id`.")), responses(
    (status = 204, description = "It works no more."),
))]
async fn revoke_share_link(
    Extension(control): Extension<Control>,
    NamedJob(job): NamedJob,
    Path(job_and_link): Path<(String, String)>,
) -> Result<StatusCode> {
    control.revoke_share_links(&job.id, Some(&job_and_link.1)).await?;
    Ok(StatusCode::NO_CONTENT)
}
