//! Who may use the console: signing in and out, share links, and refusing what another site sends.

use std::sync::Arc;

use askama::Template;
use axum::Router;
use axum::body::Bytes;
use axum::extract::{RawQuery, Request, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::{get, post};
use jiff::{SignedDuration, Timestamp};
use seine_control::grants::Holder;

use super::form::parameter;
use super::frame::{page, page_as};
use super::{Console, ConsoleState, links};
use crate::callers::Callers;
use crate::problem::{Problem, Result};

const COOKIE: &str = "seine";
const SESSION_LIFETIME: SignedDuration = SignedDuration::from_hours(30 * 24);

#[derive(Template)]
#[template(path = "sign_in.html")]
struct SignIn {
    next: String,
    was_refused: bool,
}

pub fn routes() -> Router<Arc<ConsoleState>> {
    Router::new().route("/sign-in", get(show_form).post(sign_in)).route("/sign-out", post(sign_out))
}

pub async fn require_session(State(state): State<Arc<ConsoleState>>, request: Request, next: Next) -> Result<Response> {
    let callers = &state.callers;
    let uri = request.uri();
    let headers = request.headers();
    let is_safe = request.method().is_safe();
    if is_safe && let Some(given) = parameter(uri.query().unwrap_or_default().as_bytes(), "token") {
        // A base64 token has plus signs, and people paste it as it is.
        let given = if callers.by_token(&given).await?.is_some() { given } else { given.replace(' ', "+") };
        return sign_in_with(callers, headers, &given, uri.path()).await;
    }
    if let Some(holder) = holder_of_session(callers, headers).await? {
        return run_for(holder, state, request, next).await;
    }
    let mut wanted = uri.path_and_query().map_or("", |wanted| wanted.as_str());
    // Signing in leads to the front page by default, and cannot lead to a POST.
    if !is_safe || wanted == "/" {
        wanted = "";
    }
    Ok(Redirect::to(&links::with_query("/sign-in", [("next", wanted)])).into_response())
}

/// The link's secret stands in the path where a job's id would. No cookie is set, so it changes nobody's session.
pub async fn require_share_link(
    State(state): State<Arc<ConsoleState>>,
    request: Request,
    next: Next,
) -> Result<Response> {
    let secret = request.uri().path().split('/').nth(2).unwrap_or_default();
    match state.callers.by_share_link(secret).await? {
        Some(holder) => run_for(holder, state, request, next).await,
        None => {
            Err(Problem::new(StatusCode::NOT_FOUND, "this link has expired or has been revoked: ask for a new one"))
        }
    }
}

async fn run_for(holder: Holder, state: Arc<ConsoleState>, mut request: Request, next: Next) -> Result<Response> {
    // The operator's own scripts must not lock the operator out.
    if !holder.access.is_operator()
        && let Some(refusal) = state.callers.refusal_by_rate(&holder)
    {
        return Ok(refusal);
    }
    let control = state.callers.control_for(holder);
    if !request.method().is_safe() {
        control.require_writer()?;
    }
    request.extensions_mut().insert(control.clone());
    request.extensions_mut().insert(Console { control, state });
    Ok(next.run(request).await)
}

async fn holder_of_session(callers: &Callers, headers: &HeaderMap) -> Result<Option<Holder>> {
    for list in headers.get_all(header::COOKIE) {
        for cookie in list.to_str().unwrap_or_default().split(';') {
            if let Some((name, session)) = cookie.trim().split_once('=')
                && name.starts_with(COOKIE)
                && let Some(holder) = callers.by_session(session).await?
            {
                return Ok(Some(holder));
            }
        }
    }
    Ok(None)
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

async fn sign_in(State(state): State<Arc<ConsoleState>>, headers: HeaderMap, body: Bytes) -> Result<Response> {
    let given = parameter(&body, "token").unwrap_or_default();
    let next = parameter(&body, "next").unwrap_or_default();
    sign_in_with(&state.callers, &headers, &given, &next).await
}

async fn sign_out(headers: HeaderMap) -> impl IntoResponse {
    ([(header::SET_COOKIE, cookie(&headers, "", SignedDuration::ZERO))], Redirect::to("/sign-in"))
}

/// The redirect also takes the token out of the address bar.
async fn sign_in_with(callers: &Callers, headers: &HeaderMap, given: &str, next: &str) -> Result<Response> {
    let Some(holder) = callers.by_token(given).await? else {
        return page_as(StatusCode::UNAUTHORIZED, &SignIn { next: next.to_owned(), was_refused: true });
    };
    let session = callers.session_for(&holder, Timestamp::now() + SESSION_LIFETIME);
    let next = if is_own_path(next) { next } else { "/" };
    Ok(([(header::SET_COOKIE, cookie(headers, &session, SESSION_LIFETIME))], Redirect::to(next)).into_response())
}

/// A browser shares cookies between ports, so each port's console has its own name.
fn cookie(headers: &HeaderMap, session: &str, lifetime: SignedDuration) -> String {
    let port = headers.get(header::HOST).and_then(|host| host.to_str().ok()?.rsplit_once(':')?.1.parse::<u16>().ok());
    let suffix = port.map(|port| format!("-{port}")).unwrap_or_default();
    let secure = if links::is_over_https(headers) { "; Secure" } else { "" };
    format!("{COOKIE}{suffix}={session}; Path=/; Max-Age={}; HttpOnly; SameSite=Lax{secure}", lifetime.as_secs())
}

/// Browsers take `//host` and `/\host` for another site, and drop tabs and line breaks first.
fn is_own_path(text: &str) -> bool {
    text.strip_prefix('/').is_some_and(|rest| !rest.starts_with(['/', '\\']))
        && text.bytes().all(|byte| byte.is_ascii_graphic())
}
