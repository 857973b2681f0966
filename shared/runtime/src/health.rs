//! `/healthz`, `/readyz` and `/metrics`.

use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Context as _, Result};
use axum::Router;
use axum::http::{StatusCode, header};
use axum::routing::get;
use seine_bus::Bus;
use seine_frontier::Frontier;
use seine_telemetry::Metrics;
use tokio::net::TcpListener;
use tokio::time::timeout;

const READY_TIMEOUT: Duration = Duration::from_secs(2);

pub async fn listen(address: SocketAddr) -> Result<TcpListener> {
    TcpListener::bind(address).await.with_context(|| format!("cannot listen on {address}"))
}

pub fn routes(bus: Bus, frontier: Frontier, metrics: Arc<Metrics>, is_opening_archive: Arc<AtomicBool>) -> Router {
    let ready = async move || {
        // Only a call that waits to its end has a silent connection replaced, and an idle stage makes no other.
        let ping = tokio::spawn(async move { frontier.ping().await });
        let (nats, redis) = tokio::join!(timeout(READY_TIMEOUT, bus.check()), timeout(READY_TIMEOUT, ping));
        match (nats, redis) {
            _ if is_opening_archive.load(Ordering::Relaxed) => {
                (StatusCode::SERVICE_UNAVAILABLE, "the archive is not open\n")
            }
            (Ok(Ok(())), Ok(Ok(Ok(())))) => (StatusCode::OK, "ready\n"),
            (Ok(Ok(())), _) => (StatusCode::SERVICE_UNAVAILABLE, "Redis does not answer, or takes no writes\n"),
            _ => (StatusCode::SERVICE_UNAVAILABLE, "NATS does not answer\n"),
        }
    };
    Router::new().route("/healthz", get(async || "ok\n")).route("/readyz", get(ready)).route(
        "/metrics",
        get(async move || ([(header::CONTENT_TYPE, seine_telemetry::CONTENT_TYPE)], metrics.render())),
    )
}
