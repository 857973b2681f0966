//! `Idempotency-Key`: a POST that is sent again gets the first reply, from whichever replica.

use std::time::Duration;

use anyhow::Context;
use aws_lc_rs::digest::{self, SHA256};
use axum::Extension;
use axum::body::{Bytes, to_bytes};
use axum::extract::Request;
use axum::http::response::Parts;
use axum::http::{Method, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use seine_control::{Control, Error};
use seine_frontier::Frontier;
use serde::{Deserialize, Serialize};
use tokio::time::{Instant, sleep};

use crate::problem::{Problem, Result};

pub const HEADER: &str = "Idempotency-Key";
pub const MAX_KEY_LENGTH: usize = 255;
const REPLY_LIFETIME: Duration = Duration::from_secs(24 * 3600);
/// A claim is renewed while its request runs, so this is how long a server that died holds a key.
const CLAIM_LIFETIME: Duration = Duration::from_secs(30);
/// How long a repeat waits for the first request's reply.
const PATIENCE: Duration = Duration::from_secs(5);
const LOOK_EVERY: Duration = Duration::from_millis(50);

#[derive(Serialize, Deserialize)]
struct StoredRequest {
    /// A digest, since the request may hold a job's headers.
    request: String,
    reply: Option<Reply>,
}

#[derive(Serialize, Deserialize)]
struct Reply {
    status: u16,
    headers: Vec<(String, String)>,
    body: String,
}

struct IdempotencyKey<'a> {
    frontier: &'a Frontier,
    name: String,
    request: String,
}

pub async fn once(Extension(control): Extension<Control>, request: Request, next: Next) -> Result<Response> {
    let frontier = &control.frontier;
    if request.method() != Method::POST {
        return Ok(next.run(request).await);
    }
    let Some(key) = request.headers().get(HEADER) else {
        return Ok(next.run(request).await);
    };
    if !(1..=MAX_KEY_LENGTH).contains(&key.len()) {
        return Err(Problem::bad_input(format!("`{HEADER}` must have 1 to {MAX_KEY_LENGTH} characters")));
    }
    let name = control.own_name(&format!("reply:{}", hex::encode(digest::digest(&SHA256, key.as_bytes()))));
    let (head, body) = request.into_parts();
    let body = to_bytes(body, usize::MAX).await.context("cannot read the request")?;
    let mut hasher = digest::Context::new(&SHA256);
    hasher.update(format!("{}\n", head.uri).as_bytes());
    hasher.update(&body);
    let key = IdempotencyKey { frontier, name, request: hex::encode(hasher.finish()) };
    if let Some(first) = key.claim().await? {
        return Ok(first.repeat()?);
    }

    let renewing = async {
        loop {
            sleep(CLAIM_LIFETIME / 3).await;
            if let Err(error) = key.write(None, CLAIM_LIFETIME).await {
                Error::from(error).log_if_permanent("renew the claim on an idempotency key");
            }
        }
    };
    let response = tokio::select! {
        response = next.run(Request::from_parts(head, body.into())) => response,
        never = renewing => never,
    };
    let (head, body) = response.into_parts();
    let body = to_bytes(body, usize::MAX).await.context("cannot read the reply")?;
    // Our own failure is no answer to repeat.
    let stored = if head.status.is_server_error() {
        frontier.erase_note(&key.name).await
    } else if head.headers.get(header::CACHE_CONTROL).is_some_and(|value| value == "no-store") {
        key.write(Some(Reply::in_place_of_a_secret().await?), REPLY_LIFETIME).await
    } else {
        key.write(Some(Reply::of(&head, &body)), REPLY_LIFETIME).await
    };
    if let Err(error) = stored {
        tracing::warn!("the reply to an {HEADER} is not stored: {error:#}");
    }
    Ok(Response::from_parts(head, body.into()))
}

impl IdempotencyKey<'_> {
    /// `None` if this request is the first, and else the reply to the one that was.
    async fn claim(&self) -> Result<Option<Reply>> {
        let claim = self.note(None)?;
        let deadline = Instant::now() + PATIENCE;
        while Instant::now() < deadline {
            let Some(first) = self.frontier.claim_note(&self.name, &claim, CLAIM_LIFETIME).await? else {
                return Ok(None);
            };
            let first: StoredRequest =
                serde_json::from_str(&first).context("Redis holds a reply that cannot be read")?;
            if first.request != self.request {
                let detail = format!("this `{HEADER}` was used for another request: give each request its own");
                return Err(Problem::new(StatusCode::UNPROCESSABLE_ENTITY, detail));
            } else if first.reply.is_some() {
                return Ok(first.reply);
            }
            sleep(LOOK_EVERY).await;
        }
        let detail = format!("the first request with this `{HEADER}` is still under way: send it again later");
        Err(Problem::new(StatusCode::CONFLICT, detail))
    }

    async fn write(&self, reply: Option<Reply>, lifetime: Duration) -> anyhow::Result<()> {
        self.frontier.write_note(&self.name, &self.note(reply)?, lifetime).await
    }

    fn note(&self, reply: Option<Reply>) -> anyhow::Result<String> {
        Ok(serde_json::to_string(&StoredRequest { request: self.request.clone(), reply })?)
    }
}

impl Reply {
    fn of(head: &Parts, body: &Bytes) -> Self {
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        let headers = head.headers.iter().map(|(name, value)| (name.to_string(), text(value.as_bytes()))).collect();
        Self { status: head.status.as_u16(), headers, body: text(body) }
    }

    /// A new token or share link is not stored anywhere, and so not here either.
    async fn in_place_of_a_secret() -> anyhow::Result<Self> {
        let detail =
            "the first request has been carried out, and its secret is shown only once: revoke it, and ask anew";
        let (head, body) = Problem::new(StatusCode::CONFLICT, detail).into_response().into_parts();
        Ok(Self::of(&head, &to_bytes(body, usize::MAX).await?))
    }

    fn repeat(self) -> anyhow::Result<Response> {
        let mut head = Response::builder().status(self.status).header("Idempotent-Replayed", "true");
        for (name, value) in self.headers {
            head = head.header(name, value);
        }
        Ok(head.body(self.body.into())?)
    }
}
