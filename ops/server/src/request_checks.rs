//! What every request must pass: the token, the limits on rate and size, and nothing that its route does not know.

use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::extract::{MatchedPath, Request, State};
use axum::http::request::Parts;
use axum::http::{StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use futures_util::StreamExt;
use seine_control::{Control, Error, json};
use serde::Deserialize;
use tokio::time::timeout;

use crate::callers::Callers;
use crate::document::Document;
use crate::problem::{Problem, Result};

/// A client that is cut off while it sends would not see why it was refused.
const DISCARD_PATIENCE: Duration = Duration::from_secs(5);

pub struct RequestChecks {
    callers: Arc<Callers>,
    max_body: usize,
    document: Arc<Document>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct NoFields {}

pub async fn check(State(checks): State<Arc<RequestChecks>>, request: Request, next: Next) -> Response {
    let (mut head, body) = request.into_parts();
    match checks.admit(&head).await {
        Ok(control) => head.extensions.insert(control),
        Err(refusal) => {
            discard(body.into_data_stream()).await;
            return *refusal;
        }
    };
    let body = match checks.read(body).await {
        Ok(body) => body,
        Err(problem) => return problem.into_response(),
    };
    if let Err(problem) = checks.check_names(&head, &body) {
        return problem.into_response();
    }
    run_to_completion(Request::from_parts(head, body.into()), next).await
}

/// A change is made whole even if its client hangs up.
pub async fn run_to_completion(request: Request, next: Next) -> Response {
    if request.method().is_safe() {
        return next.run(request).await;
    }
    let broken = |_| Problem::new(StatusCode::INTERNAL_SERVER_ERROR, "the request broke off: see the server's log");
    tokio::spawn(next.run(request)).await.map_err(broken).into_response()
}

impl RequestChecks {
    pub fn new(control: &Control, callers: Arc<Callers>, document: Arc<Document>) -> Self {
        Self { callers, max_body: control.settings.server.max_body.as_u64() as usize, document }
    }

    /// Gives the caller's `Control`. The token comes first, so that strangers cannot use up its holder's rate.
    async fn admit(&self, head: &Parts) -> Result<Control, Box<Response>> {
        let refused = |problem: Problem| Box::new(problem.into_response());
        let given = head.headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
        let holder = match given {
            Some((scheme, token)) if scheme.eq_ignore_ascii_case("bearer") => {
                self.callers.by_token(token).await.map_err(refused)?
            }
            _ => None,
        };
        let Some(holder) = holder else {
            let mend = "send `Authorization: Bearer TOKEN`; the token is the server's SEINE_TOKEN, or else in its log, \
                        or one from `seine tokens create`";
            let problem = Problem::from(Error::Denied(mend.to_owned()));
            return Err(([(header::WWW_AUTHENTICATE, "Bearer")], problem).into_response().into());
        };
        if let Some(refusal) = self.callers.refusal_by_rate(&holder) {
            return Err(refusal.into());
        }
        let control = self.callers.control_for(holder);
        if !head.method.is_safe() {
            control.require_writer().map_err(|error| refused(error.into()))?;
        }
        Ok(control)
    }

    async fn read(&self, body: Body) -> Result<Bytes> {
        let mut chunks = body.into_data_stream();
        let mut bytes = Vec::new();
        while let Some(chunk) = chunks.next().await {
            let chunk = chunk.map_err(|error| Problem::bad_input(format!("the body cannot be read: {error}")))?;
            if bytes.len() + chunk.len() > self.max_body {
                discard(chunks).await;
                let mend = "send seeds in parts through /v1/seed-lists, or raise server.max_body";
                let detail = format!("the body is larger than {} bytes: {mend}", self.max_body);
                return Err(Problem::new(StatusCode::PAYLOAD_TOO_LARGE, detail));
            }
            bytes.extend_from_slice(&chunk);
        }
        Ok(bytes.into())
    }

    /// A route that takes a body checks its fields itself.
    fn check_names(&self, head: &Parts, body: &[u8]) -> Result<()> {
        let route = head.extensions.get::<MatchedPath>();
        let Some(inputs) = route.and_then(|route| self.document.inputs(&head.method, route.as_str())) else {
            return Ok(());
        };
        let mut given = url::form_urlencoded::parse(head.uri.query().unwrap_or_default().as_bytes());
        if let Some((name, _)) = given.find(|(name, _)| !inputs.query.iter().any(|known| known == name)) {
            let known = if inputs.query.is_empty() { "none".to_owned() } else { inputs.query.join(", ") };
            return Err(Problem::bad_input(format!("unknown query parameter `{name}`: this route takes {known}")));
        }
        if !inputs.body && !matches!(body.trim_ascii(), b"" | b"null") {
            json::parse::<NoFields>(body)?;
        }
        Ok(())
    }
}

async fn discard(mut chunks: axum::body::BodyDataStream) {
    timeout(DISCARD_PATIENCE, async { while let Some(Ok(_)) = chunks.next().await {} }).await.ok();
}
