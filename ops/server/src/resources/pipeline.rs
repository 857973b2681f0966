//! `/v1/pipeline`.

use axum::{Extension, Json};
use seine_control::Control;
use seine_control::status::StageLag;
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::Routes;
use crate::problem::Result;

pub fn routes() -> Routes {
    Routes::new().routes(routes!(get_pipeline))
}

#[derive(Serialize, ToSchema)]
struct Pipeline {
    /// In the order of the flow.
    stages: Vec<StageLag>,
}

/// Show each stage's lag
#[utoipa::path(get, path = "/v1/pipeline", tag = "pipeline", responses(
    (status = 200, description = "The lags.", body = Pipeline),
))]
async fn get_pipeline(Extension(control): Extension<Control>) -> Result<Json<Pipeline>> {
    Ok(Json(Pipeline { stages: control.lags().await? }))
}
