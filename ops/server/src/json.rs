//! A request's JSON, whatever media type it is said to have.

use axum::body::Bytes;
use axum::extract::{FromRequest, Request};
use seine_control::json::FromJson;

use crate::own_thread::on_own_thread;
use crate::problem::{Problem, Result};

pub struct Body<T>(pub T);

impl<T: FromJson + Send + 'static, S: Send + Sync> FromRequest<S> for Body<T> {
    type Rejection = Problem;

    async fn from_request(request: Request, state: &S) -> Result<Self> {
        let read = Bytes::from_request(request, state).await;
        let bytes = read.map_err(|rejection| Problem::new(rejection.status(), rejection.body_text()))?;
        Ok(Self(on_own_thread(async move || T::from_json(&bytes)).await?))
    }
}
