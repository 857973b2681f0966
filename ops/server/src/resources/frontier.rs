//! `/v1/frontier`.

use axum::extract::Query;
use axum::{Extension, Json};
use seine_control::Control;
use seine_control::frontier::{FrontierStats, LargestQueues};
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::routes;

use super::Routes;
use crate::problem::Result;

const DEFAULT_QUEUES: usize = 20;

pub fn routes() -> Routes {
    Routes::new().routes(routes!(get_frontier)).routes(routes!(list_largest_queues))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Top {
    #[param(default = 20)]
    limit: Option<usize>,
}

/// Count the domains in each partition, and the entries of each job's Bloom filter
#[utoipa::path(get, path = "/v1/frontier", tag = "pipeline", responses(
    (status = 200, description = "The counts.", body = FrontierStats),
))]
async fn get_frontier(Extension(control): Extension<Control>) -> Result<Json<FrontierStats>> {
    Ok(Json(control.frontier_stats().await?))
}

/// List the largest queues
#[utoipa::path(get, path = "/v1/frontier/top", tag = "pipeline", params(Top), responses(
    (status = 200, description = "The queues.", body = LargestQueues),
))]
async fn list_largest_queues(
    Extension(control): Extension<Control>,
    Query(top): Query<Top>,
) -> Result<Json<LargestQueues>> {
    Ok(Json(control.largest_queues(top.limit.unwrap_or(DEFAULT_QUEUES)).await?))
}
