//! Who may use the console: signing in and out, and refusing what another site sends.

use askama::Template;
use axum::Router;
use axum::body::Bytes;
use axum::extract::{RawQuery, Request, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::{get, post};
use jiff::{SignedDuration, Timestamp};

use super::frame::{page, page_as};
use super::{Console, links};
use crate::problem::{Problem, Result};

const COOKIE: &str = "seine";
const SESSION_LIFETIME: SignedDuration = SignedDuration::from_hours(30 * 24);

#[derive(Template)]
#[template(path = "sign_in.html")]
struct SignIn {
    next: String,
    was_refused: bool,
}

pub fn routes() -> Router<Console> {
    Router::new().route("/sign-in", get(show_form).post(sign_in)).route("/sign-out", post(sign_out))
}

pub async fn require_session(State(console): State<Console>, request: Request, next: Next) -> Result<Response> {
    let uri = request.uri();
    let headers = request.headers();
    let is_safe = request.method().is_safe();
    if is_safe && let Some(given) = parameter(uri.query().unwrap_or_default().as_bytes(), "token") {
        // A base64 token has plus signs, and people paste it as it is.
        let given = if console.token.is(&given) { given } else { given.replace(' ', "+") };
        return sign_in_with(&console, headers, &given, uri.path());
    }
    if has_session(&console, headers) {
        return Ok(next.run(request).await);
    }
    let mut wanted = uri.path_and_query().map_or("", |wanted| wanted.as_str());
    // Signing in leads to the front page by default, and cannot lead to a POST.
    if !is_safe || wanted == "/" {
        wanted = "";
    }
    Ok(Redirect::to(&links::with_query("/sign-in", [("next", wanted)])).into_response())
}

fn has_session(console: &Console, headers: &HeaderMap) -> bool {
    for list in headers.get_all(header::COOKIE) {
        for cookie in list.to_str().unwrap_or_default().split(';') {
            if let Some((name, session)) = cookie.trim().split_once('=')
                && name.starts_with(COOKIE)
                && console.token.accepts_session(session, Timestamp::now())
            {
                return true;
            }
        }
    }
    false
}

pub async fn refuse_other_sites(request: Request, next: Next) -> Result<Response> {
    if request.method().is_safe() || is_from_here(request.headers()) {
        return Ok(next.run(request).await);
    }
    let cause = "this change did not come from the console's own pages, so it was not made: scripts use the API at /v1";
    Err(Problem::new(StatusCode::FORBIDDEN, cause))
}

/// `SameSite` alone would trust every port of this host. Browsers send `Sec-Fetch-Site` only to HTTPS and loopback.
fn is_from_here(headers: &HeaderMap) -> bool {
    let text = |name| headers.get(name).and_then(|value| value.to_str().ok());
    match (text("sec-fetch-site"), text("origin").and_then(|origin| origin.split_once("://"))) {
        (Some(site), _) => site == "same-origin",
        (None, Some((_, host))) => text("host").is_some_and(|ours| ours.eq_ignore_ascii_case(host)),
        (None, None) => false,
    }
}

async fn show_form(RawQuery(query): RawQuery) -> Result<Response> {
    let next = parameter(query.unwrap_or_default().as_bytes(), "next").unwrap_or_default();
    page(&SignIn { next, was_refused: false })
}

async fn sign_in(State(console): State<Console>, headers: HeaderMap, body: Bytes) -> Result<Response> {
    let given = parameter(&body, "token").unwrap_or_default();
    let next = parameter(&body, "next").unwrap_or_default();
    sign_in_with(&console, &headers, &given, &next)
}

async fn sign_out(headers: HeaderMap) -> impl IntoResponse {
    ([(header::SET_COOKIE, cookie(&headers, "", SignedDuration::ZERO))], Redirect::to("/sign-in"))
}

/// The redirect also takes the token out of the address bar.
fn sign_in_with(console: &Console, headers: &HeaderMap, given: &str, next: &str) -> Result<Response> {
    if !console.token.is(given) {
        return page_as(StatusCode::UNAUTHORIZED, &SignIn { next: next.to_owned(), was_refused: true });
    }
    let session = console.token.session(Timestamp::now() + SESSION_LIFETIME);
    let next = if is_own_path(next) { next } else { "/" };
    Ok(([(header::SET_COOKIE, cookie(headers, &session, SESSION_LIFETIME))], Redirect::to(next)).into_response())
}

/// A browser shares cookies between ports, so each port's console has its own name.
fn cookie(headers: &HeaderMap, session: &str, lifetime: SignedDuration) -> String {
    let port = headers.get(header::HOST).and_then(|host| host.to_str().ok()?.rsplit_once(':')?.1.parse::<u16>().ok());
    let suffix = port.map(|port| format!("-{port}")).unwrap_or_default();
    let secure = if headers.get("x-forwarded-proto").is_some_and(|scheme| scheme == "https") { "; Secure" } else { "" };
    format!("{COOKIE}{suffix}={session}; Path=/; Max-Age={}; HttpOnly; SameSite=Lax{secure}", lifetime.as_secs())
}

/// Browsers take `//host` and `/\host` for another site, and drop tabs and line breaks first.
fn is_own_path(text: &str) -> bool {
    text.strip_prefix('/').is_some_and(|rest| !rest.starts_with(['/', '\\']))
        && text.bytes().all(|byte| byte.is_ascii_graphic())
}

fn parameter(encoded: &[u8], wanted: &str) -> Option<String> {
    url::form_urlencoded::parse(encoded).find(|(name, _)| name == wanted).map(|(_, value)| value.into_owned())
}
