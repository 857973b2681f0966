//! Errors, as RFC 9457 has them.

use axum::body::to_bytes;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use seine_control::Error;
use serde::Serialize;
use utoipa::ToSchema;

pub const MEDIA_TYPE: &str = "application/problem+json";
/// A detail may quote what was sent.
const MAX_DETAIL_CHARS: usize = 2000;

pub type Result<T, E = Problem> = std::result::Result<T, E>;

#[derive(Clone, Serialize, ToSchema)]
#[schema(as = ProblemDetails)]
pub struct Problem {
    /// Always `about:blank`: the status tells the kind.
    r#type: &'static str,
    title: &'static str,
    pub status: u16,
    /// The cause, and how to mend it.
    pub detail: String,
}

impl Problem {
    pub fn new(status: StatusCode, detail: impl AsRef<str>) -> Self {
        Self {
            r#type: "about:blank",
            title: status.canonical_reason().unwrap_or_default(),
            status: status.as_u16(),
            detail: detail.as_ref().chars().take(MAX_DETAIL_CHARS).collect(),
        }
    }

    pub fn bad_input(detail: impl AsRef<str>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, detail)
    }
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        let status = match error {
            Error::BadInput(_) | Error::BadField(_) => StatusCode::BAD_REQUEST,
            Error::Denied(_) => StatusCode::UNAUTHORIZED,
            Error::Forbidden(_) => StatusCode::FORBIDDEN,
            Error::NotFound(_) => StatusCode::NOT_FOUND,
            Error::Conflict(_) | Error::FieldConflict(_) => StatusCode::CONFLICT,
            Error::Unavailable(_) => {
                tracing::warn!("a request has failed: {error}");
                StatusCode::SERVICE_UNAVAILABLE
            }
        };
        Self::new(status, error.to_string())
    }
}

impl From<seine_reports::Error> for Problem {
    fn from(error: seine_reports::Error) -> Self {
        Error::from(error).into()
    }
}

impl From<anyhow::Error> for Problem {
    fn from(error: anyhow::Error) -> Self {
        Error::from(error).into()
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let status = StatusCode::from_u16(self.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        // The console makes a page of it.
        (status, [(CONTENT_TYPE, MEDIA_TYPE)], Extension(self.clone()), Json(self)).into_response()
    }
}

/// axum's extractors refuse in plain text.
pub async fn from_rejection(response: Response) -> Response {
    let status = response.status();
    let is_problem = response.headers().get(CONTENT_TYPE).is_some_and(|media_type| media_type == MEDIA_TYPE);
    if status.as_u16() < 400 || is_problem {
        return response;
    }
    let text = to_bytes(response.into_body(), usize::MAX).await.unwrap_or_default();
    Problem::new(status, String::from_utf8_lossy(&text)).into_response()
}
