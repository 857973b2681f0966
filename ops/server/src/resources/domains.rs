//! `/v1/domains/{domain}`.

use axum::extract::Path;
use axum::{Extension, Json};
use seine_control::Control;
use seine_control::frontier::Domain;
use seine_frontier::Restriction;
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::routes;

use super::Routes;
use crate::problem::Result;

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(get_domain))
        .routes(routes!(block_domain))
        .routes(routes!(unblock_domain))
        .routes(routes!(drop_domain))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
struct DomainPath {
    /// A registrable domain, or an IP address.
    #[param(example = "example.com")]
    domain: String,
}

/// Show what the frontier holds for a domain
#[utoipa::path(get, path = "/v1/domains/{domain}", tag = "domains", params(DomainPath), responses(
    (status = 200, description = "The domain.", body = Domain),
))]
async fn get_domain(Extension(control): Extension<Control>, Path(path): Path<DomainPath>) -> Result<Json<Domain>> {
    Ok(Json(control.restrict(&path.domain, Restriction::Look).await?))
}

/// Refuse a domain's URLs in every job, until it is unblocked
#[utoipa::path(post, path = "/v1/domains/{domain}/block", tag = "domains", params(DomainPath), responses(
    (status = 200, description = "The domain.", body = Domain),
))]
async fn block_domain(Extension(control): Extension<Control>, Path(path): Path<DomainPath>) -> Result<Json<Domain>> {
    Ok(Json(control.restrict(&path.domain, Restriction::Block).await?))
}

/// Let a blocked domain be crawled again
#[utoipa::path(post, path = "/v1/domains/{domain}/unblock", tag = "domains", params(DomainPath), responses(
    (status = 200, description = "The domain.", body = Domain),
))]
async fn unblock_domain(Extension(control): Extension<Control>, Path(path): Path<DomainPath>) -> Result<Json<Domain>> {
    Ok(Json(control.restrict(&path.domain, Restriction::Unblock).await?))
}

/// Leave a domain's URLs unvisited in the jobs that have not ended
#[utoipa::path(post, path = "/v1/domains/{domain}/drop", tag = "domains", params(DomainPath), responses(
    (status = 200, description = "The domain.", body = Domain),
))]
async fn drop_domain(Extension(control): Extension<Control>, Path(path): Path<DomainPath>) -> Result<Json<Domain>> {
    Ok(Json(control.restrict(&path.domain, Restriction::Drop).await?))
}
