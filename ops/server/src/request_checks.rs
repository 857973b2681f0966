//! What every request must pass: the token, the limits on rate and size, and nothing that its route does not know.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use axum::body::{Body, Bytes};
use axum::extract::{MatchedPath, Request, State};
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use futures_util::StreamExt;
use seine_control::{Control, Error, json};
use serde::Deserialize;
use tokio::time::timeout;

use crate::document::Document;
use crate::problem::{Problem, Result};
use crate::rate::RateLimiter;
use crate::token::ApiToken;

/// A client that is cut off while it sends would not see why it was refused.
const DISCARD_PATIENCE: Duration = Duration::from_secs(5);

pub struct RequestChecks {
    token: ApiToken,
    rate_limiter: Mutex<RateLimiter>,
    max_body: usize,
    document: Arc<Document>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct NoFields {}

pub async fn check(State(checks): State<Arc<RequestChecks>>, request: Request, next: Next) -> Response {
    let (head, body) = request.into_parts();
    if let Some(refusal) = checks.refusal(&head.headers) {
        discard(body.into_data_stream()).await;
        return refusal;
    }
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
    pub fn new(control: &Control, token: ApiToken, document: Arc<Document>) -> Self {
        let settings = &control.settings.server;
        Self {
            token,
            rate_limiter: Mutex::new(RateLimiter::new(settings.rate, settings.burst, Instant::now())),
            max_body: settings.max_body.as_u64() as usize,
            document,
        }
    }

    /// The token comes first, so that strangers cannot use up its holder's rate.
    fn refusal(&self, headers: &HeaderMap) -> Option<Response> {
        let given = headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
        if !given.is_some_and(|(scheme, token)| scheme.eq_ignore_ascii_case("bearer") && self.token.is(token)) {
            let mend = "send `Authorization: Bearer TOKEN`; the token is the server's SEINE_TOKEN, or else in its log";
            let problem = Problem::from(Error::Denied(mend.to_owned()));
            return Some(([(header::WWW_AUTHENTICATE, "Bearer")], problem).into_response());
        }
        let wait = self.rate_limiter.lock().unwrap_or_else(PoisonError::into_inner).take(Instant::now()).err()?;
        let problem = Problem::new(StatusCode::TOO_MANY_REQUESTS, "wait as `Retry-After` says, or raise server.rate");
        Some(([(header::RETRY_AFTER, wait.as_secs_f64().ceil().to_string())], problem).into_response())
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
