//! The HTTP API and the `console` of `seine serve`.
//!
//! A request passes the `request_checks` and `idempotency`, and comes to one of the `resources`. Those describe only what
//! is their own: the `document` adds what all routes share, and the checks refuse what the document does not name. The
//! checks also give the request a `Control` that is scoped to its caller, and no route has any other.
//!
//! Internal to Seine: this crate's API may change in any release.

mod callers;
mod console;
mod document;
mod idempotency;
mod json;
mod own_thread;
mod paging;
mod problem;
mod rate;
mod request_checks;
mod resources;
mod token;

use std::sync::Arc;

use axum::extract::DefaultBodyLimit;
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::middleware::{from_fn, from_fn_with_state, map_response};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Extension, Json, Router};
use seine_control::Control;

use crate::callers::Callers;
pub use crate::console::Hosting;
use crate::document::Document;
use crate::paging::Paging;
use crate::problem::Problem;
use crate::request_checks::RequestChecks;

/// The API and the console, beside the `open` routes that need no token.
pub fn routes(control: Control, token: &str, hosting: Hosting, open: Router) -> Router {
    let callers = Arc::new(Callers::new(control.clone(), token));
    let console = console::routes(&control, callers.clone(), hosting);
    let (resources, described) = resources::all().split_for_parts();
    let document = Arc::new(Document::complete(described));
    let checks = Arc::new(RequestChecks::new(&control, callers, document.clone()));
    let wrong_method = async || Problem::new(StatusCode::METHOD_NOT_ALLOWED, "`Allow` names this route's methods");
    resources
        .route("/v1/openapi.json", get(async move || Json(document.openapi.clone())))
        .method_not_allowed_fallback(wrong_method)
        .route_layer(from_fn(idempotency::once))
        .route_layer(from_fn_with_state(checks, request_checks::check))
        .layer(DefaultBodyLimit::disable())
        .layer(map_response(problem::from_rejection))
        .merge(open.method_not_allowed_fallback(wrong_method))
        .merge(console)
        .layer(Extension(Paging::start()))
        .fallback(no_such_route)
}

async fn no_such_route(uri: Uri, headers: HeaderMap) -> Response {
    if console::is_browsing(&uri, &headers) {
        return console::not_found();
    }
    Problem::new(StatusCode::NOT_FOUND, "there is no such route: /v1/openapi.json lists them").into_response()
}
