//! What goes round every response of the console: the headers that confine it, and a page for any error.

use askama::Template;
use axum::http::header::{self, HeaderName, HeaderValue};
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{Html, IntoResponse, Response};

use super::words::Prose;
use crate::problem::{self, Problem, Result};

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
                      form-action 'self'; base-uri 'none'; frame-ancestors 'none'";

/// Each is added unless the response has its own.
const HEADERS: [(HeaderName, &str); 4] = [
    (header::CONTENT_SECURITY_POLICY, POLICY),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (header::REFERRER_POLICY, "same-origin"),
    (header::CACHE_CONTROL, "no-store"),
];

#[derive(Template)]
#[template(path = "error.html")]
struct ErrorPage<'a> {
    title: &'a str,
    detail: &'a str,
    /// It may mend itself, so the page tries again.
    is_outage: bool,
}

pub fn page(template: &impl Template) -> Result<Response> {
    page_as(StatusCode::OK, template)
}

pub fn page_as(status: StatusCode, template: &impl Template) -> Result<Response> {
    Ok((status, Html(template.render().map_err(anyhow::Error::from)?)).into_response())
}

pub async fn finish(response: Response) -> Response {
    let media_type = response.headers().get(header::CONTENT_TYPE);
    if media_type.is_some_and(|media_type| media_type.as_bytes().starts_with(b"text/html")) {
        return add_security_headers(response);
    }
    let response = problem::from_rejection(response).await;
    match response.extensions().get().map(error_page) {
        Some(Ok(page)) => add_security_headers(page),
        _ => add_security_headers(response),
    }
}

/// Whether a person has asked for a page, and not a program for a route.
pub fn is_browsing(uri: &Uri, headers: &HeaderMap) -> bool {
    let accepts = headers.get(header::ACCEPT).and_then(|list| list.to_str().ok()).unwrap_or_default();
    accepts.contains("text/html") && !uri.path().starts_with("/v1")
}

pub fn not_found() -> Response {
    add_security_headers(
        error_page(&Problem::new(StatusCode::NOT_FOUND, "the console has no page at this address")).into_response(),
    )
}

fn error_page(problem: &Problem) -> Result<Response> {
    let detail = &problem.detail;
    let status = StatusCode::from_u16(problem.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
    let title = match status {
        StatusCode::NOT_FOUND => "Not found",
        StatusCode::FORBIDDEN => "That is not allowed",
        StatusCode::CONFLICT => "That cannot be done now",
        StatusCode::SERVICE_UNAVAILABLE => "Something does not answer",
        other if other.is_client_error() => "That did not work",
        _ => "Something went wrong",
    };
    page_as(status, &ErrorPage { title, detail, is_outage: status == StatusCode::SERVICE_UNAVAILABLE })
}

fn add_security_headers(mut response: Response) -> Response {
    for (name, value) in HEADERS {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}
