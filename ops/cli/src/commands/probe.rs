//! `seine probe`: a health check for images that have no HTTP client.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use reqwest::{StatusCode, redirect};
use tokio::net::lookup_host;
use tokio::time::timeout;

use crate::exit::Exit;

const TIMEOUT: Duration = Duration::from_secs(5);
const MAX_ANSWER_BYTES: usize = 4096;
/// The URL names this host, which stands for the address that was given. So that address is never read as a URL.
const HOST: &str = "localhost";

#[derive(clap::Args)]
pub struct Arguments {
    /// The address that the stage or server listens on, such as 127.0.0.1:9100
    address: String,
}

pub async fn run(arguments: Arguments) -> Result<Exit> {
    let address = arguments.address;
    let silent = || format!("{address} does not answer");
    let answer = timeout(TIMEOUT, ask_if_ready(&address)).await.with_context(silent)?;
    // The error of reqwest begins with the URL, and only its root cause says what happened.
    let (status, body) = answer.map_err(|error| anyhow!("{}", error.root_cause())).with_context(silent)?;
    ensure!(status == StatusCode::OK, "{address} is not ready: {}", body.lines().last().unwrap_or_default());
    Ok(Exit::Done)
}

async fn ask_if_ready(address: &str) -> Result<(StatusCode, String)> {
    let sockets: Vec<_> = lookup_host(address).await?.collect();
    let client = reqwest::Client::builder()
        .resolve_to_addrs(HOST, &sockets)
        .no_proxy()
        .redirect(redirect::Policy::none())
        // The request is plain HTTP, and must work in an image that has no CA bundle.
        .tls_certs_only([])
        .build()?;
    let mut response = client.get(format!("http://{HOST}/readyz")).send().await?;
    let mut body = Vec::new();
    while body.len() < MAX_ANSWER_BYTES
        && let Some(chunk) = response.chunk().await?
    {
        body.extend_from_slice(&chunk);
    }
    body.truncate(MAX_ANSWER_BYTES);
    Ok((response.status(), String::from_utf8_lossy(&body).into_owned()))
}
