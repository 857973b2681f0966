//! Who a request is from, and how many requests each token and each share link may make.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Instant;

use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use jiff::Timestamp;
use quick_cache::sync::Cache;
use seine_control::Control;
use seine_control::grants::Holder;
use seine_model::job::Access;

use crate::problem::{Problem, Result};
use crate::rate::RateLimiter;
use crate::token::ApiToken;

const MOST_LIMITED_CALLERS: usize = 16_384;

/// It alone has the operator's `Control`. A route gets only the one that is scoped to its caller.
pub struct Callers {
    control: Control,
    token: ApiToken,
    /// By the holder's id, which is empty for the operator.
    rate_limiters: Cache<String, Arc<Mutex<RateLimiter>>>,
}

fn operator() -> Holder {
    Holder { id: String::new(), access: Access::Operator }
}

impl Callers {
    pub fn new(control: Control, token: &str) -> Self {
        Self { control, token: ApiToken::new(token), rate_limiters: Cache::new(MOST_LIMITED_CALLERS) }
    }

    pub async fn by_token(&self, given: &str) -> Result<Option<Holder>> {
        if self.token.is(given) {
            return Ok(Some(operator()));
        }
        Ok(self.control.holder_of_token(given.trim()).await?)
    }

    /// A session ends with the token that it stands for.
    pub async fn by_session(&self, session: &str) -> Result<Option<Holder>> {
        match self.token.token_id_in(session, Timestamp::now()) {
            None => Ok(None),
            Some("") => Ok(Some(operator())),
            Some(id) => Ok(self.control.holder_of_token_id(id).await?),
        }
    }

    pub async fn by_share_link(&self, secret: &str) -> Result<Option<Holder>> {
        Ok(self.control.holder_of_share_link(secret).await?)
    }

    pub fn session_for(&self, holder: &Holder, until: Timestamp) -> String {
        self.token.session(&holder.id, until)
    }

    pub fn control_for(&self, holder: Holder) -> Control {
        self.control.scoped_to(holder.access)
    }

    /// Counts a request, and gives the answer to one that is too many.
    pub fn refusal_by_rate(&self, holder: &Holder) -> Option<Response> {
        let settings = &self.control.settings.server;
        let new = || Ok::<_, ()>(Arc::new(Mutex::new(RateLimiter::new(settings.rate, settings.burst, Instant::now()))));
        let limiter = self.rate_limiters.get_or_insert_with(&holder.id, new).ok()?;
        let wait = limiter.lock().unwrap_or_else(PoisonError::into_inner).take(Instant::now()).err()?;
        let problem = Problem::new(StatusCode::TOO_MANY_REQUESTS, "wait as `Retry-After` says, or raise server.rate");
        Some(([(header::RETRY_AFTER, wait.as_secs_f64().ceil().to_string())], problem).into_response())
    }
}
