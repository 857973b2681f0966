//! Talking to `seine serve`.

mod jobs;

use std::time::Duration;

use anyhow::{Context, anyhow, bail};
use reqwest::header::{CONTENT_TYPE, RETRY_AFTER};
use reqwest::{Method, RequestBuilder, Response, StatusCode, redirect};
use seine_control::{Error, Result};
use seine_model::url::{self, Url};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::exit::Usage;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// Only for reading. A change or an export takes as long as it is large.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(60);
const LONGEST_WAIT_SECONDS: u64 = 60;

#[derive(Clone)]
pub struct Client {
    http: reqwest::Client,
    server: Url,
    token: String,
}

#[derive(Deserialize)]
struct Problem {
    detail: String,
}

impl Client {
    pub fn new(server: &str, token: Option<String>) -> anyhow::Result<Self> {
        let written = if server.contains("://") { server.to_owned() } else { format!("http://{server}") };
        let is_plain = |url: &Url| ["http", "https"].contains(&url.scheme()) && !url::has_credentials(url);
        let Some(server) = Url::parse(&written).ok().filter(is_plain) else {
            bail!(Usage("--server must be a URL such as http://127.0.0.1:7700, without a password".to_owned()));
        };
        let Some(token) = token.filter(|token| !token.contains(char::is_control)) else {
            bail!(Usage(format!("set SEINE_TOKEN to the token of {server}, which is in its log unless it was set")));
        };
        // The token goes to this server alone.
        let http = reqwest::Client::builder().no_proxy().redirect(redirect::Policy::none());
        Ok(Self { http: http.connect_timeout(CONNECT_TIMEOUT).build()?, server, token })
    }

    pub async fn get<T: DeserializeOwned>(&self, path: &[&str], query: &impl Serialize) -> Result<T> {
        self.read(self.send(self.request(Method::GET, path).query(query).timeout(ANSWER_TIMEOUT)).await?).await
    }

    pub async fn post<T: DeserializeOwned>(&self, path: &[&str]) -> Result<T> {
        self.read(self.send(self.request(Method::POST, path)).await?).await
    }

    pub async fn send_json<T: DeserializeOwned>(
        &self,
        method: Method,
        path: &[&str],
        body: &impl Serialize,
    ) -> Result<T> {
        let body = serde_json::to_vec(body).context("cannot make the request")?;
        self.read(self.send(self.json_request(method, path, body)).await?).await
    }

    pub async fn delete(&self, path: &[&str]) -> Result<()> {
        self.send(self.request(Method::DELETE, path)).await?;
        Ok(())
    }

    /// `path` is below `/v1`.
    pub fn request(&self, method: Method, path: &[&str]) -> RequestBuilder {
        let mut url = self.server.clone();
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.pop_if_empty().push("v1").extend(path);
        }
        self.http.request(method, url).bearer_auth(&self.token)
    }

    fn json_request(&self, method: Method, path: &[&str], body: Vec<u8>) -> RequestBuilder {
        self.request(method, path).header(CONTENT_TYPE, "application/json").body(body)
    }

    pub async fn send(&self, request: RequestBuilder) -> Result<Response> {
        self.accept(self.exchange(request).await?).await
    }

    /// Waits out the server's limit on requests.
    async fn exchange(&self, request: RequestBuilder) -> Result<Response> {
        loop {
            let attempt = request.try_clone().context("cannot make the request")?;
            let response = attempt.send().await.map_err(|error| self.unreachable(error))?;
            if response.status() != StatusCode::TOO_MANY_REQUESTS {
                return Ok(response);
            }
            let seconds = response.headers().get(RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse().ok());
            tokio::time::sleep(Duration::from_secs(seconds.unwrap_or(1).clamp(1, LONGEST_WAIT_SECONDS))).await;
        }
    }

    /// Turns a refusal into the error that the server had.
    async fn accept(&self, response: Response) -> Result<Response> {
        let status = response.status();
        let server = &self.server;
        if status.is_success() {
            return Ok(response);
        }
        let Ok(Problem { detail }) = self.read(response).await else {
            return Err(anyhow!("{server} answered {status}, and not as Seine does: check --server").into());
        };
        Err(match status.as_u16() {
            401 => Error::Denied(format!("{server} refuses the token in SEINE_TOKEN: look it up in the server's log")),
            403 => Error::Forbidden(detail),
            404 => Error::NotFound(detail),
            409 => Error::Conflict(detail),
            400..500 => Error::BadInput(detail),
            _ => Error::Unavailable(anyhow!("{server}: {detail}")),
        })
    }

    async fn read<T: DeserializeOwned>(&self, response: Response) -> Result<T> {
        let body = response.bytes().await.map_err(|error| self.unreachable(error))?;
        let foreign = || format!("{} does not answer as this version of Seine does: check --server", self.server);
        Ok(serde_json::from_slice(&body).with_context(foreign)?)
    }

    fn unreachable(&self, error: reqwest::Error) -> anyhow::Error {
        let cause = anyhow::Error::from(error).root_cause().to_string();
        anyhow!("{} cannot be reached ({cause}): check --server, and that `seine serve` runs there", self.server)
    }
}
