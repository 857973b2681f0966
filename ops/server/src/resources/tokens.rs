//! `/v1/tokens`.

use axum::extract::Path;
use axum::http::StatusCode;
use axum::response::IntoResponse;
use axum::{Extension, Json};
use seine_control::Control;
use seine_control::grants::{NewToken, Token, Tokens};
use utoipa_axum::routes;

use super::{Routes, created_secret};
use crate::json::Body;
use crate::problem::Result;

pub fn routes() -> Routes {
    Routes::new().routes(routes!(create_token, list_tokens)).routes(routes!(revoke_token))
}

/// Make a token that sees only one owner's jobs
#[utoipa::path(post, path = "/v1/tokens", tag = "tokens", request_body = NewToken, responses(
    (status = 201, description = "The token, which is shown only this once.", body = Token),
))]
async fn create_token(
    Extension(control): Extension<Control>,
    new: Result<Body<NewToken>>,
) -> Result<impl IntoResponse> {
    control.require_operator("tokens")?;
    Ok(created_secret(control.create_token(&new?.0).await?))
}

/// List the owners' tokens
#[utoipa::path(get, path = "/v1/tokens", tag = "tokens", responses(
    (status = 200, description = "All of them, without their secrets.", body = Tokens),
))]
async fn list_tokens(Extension(control): Extension<Control>) -> Result<Json<Tokens>> {
    Ok(Json(control.tokens().await?))
}

/// Revoke a token
#[utoipa::path(delete, path = "/v1/tokens/{id}", tag = "tokens", params(("id" = String, Path)), responses(
    (status = 204, description = "It works no more, and nor do its sessions in the console."),
))]
async fn revoke_token(Extension(control): Extension<Control>, Path(id): Path<String>) -> Result<StatusCode> {
    control.revoke_token(&id).await?;
    Ok(StatusCode::NO_CONTENT)
}
