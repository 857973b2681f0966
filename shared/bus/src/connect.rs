//! Connecting, and checking that this NATS can serve.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use async_nats::{ConnectOptions, Event, ServerAddr, jetstream};
use percent_encoding::percent_decode_str;
use seine_model::url::redact;
use seine_telemetry::Activity;
use tokio::sync::{Notify, watch};

use crate::shards::{MAX_SHARDS, shards_among};
use crate::{Bus, NatsSettings, boxed, names};

/// Earlier servers ignore consumer settings that we depend on.
const OLDEST_SERVER: (i64, i64, i64) = (2, 10, 23);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// A request that a dying server took is never answered, so this is what a failover costs.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(5);

impl Bus {
    #[boxed]
    pub async fn connect(settings: &NatsSettings, activity: Activity) -> Result<Bus> {
        let url = settings.url.as_deref().context("no NATS server is set: set nats.url or SEINE_NATS__URL")?;
        let shown = redact(url);
        let streams_in_doubt = Arc::new(Notify::new());
        let client = open(url, settings, streams_in_doubt.clone()).await.map_err(|error| {
            anyhow!("cannot reach NATS at {shown}: {error:#}. Start it with `nats-server -js`, or correct nats.url")
        })?;

        let server = client.server_info();
        let (major, minor, patch) = OLDEST_SERVER;
        ensure!(
            is_at_least(&server.version, OLDEST_SERVER),
            "NATS at {shown} is version {}: install nats-server {major}.{minor}.{patch} or later",
            server.version
        );
        ensure!(server.jetstream, "NATS at {shown} has JetStream turned off: start it with `nats-server -js`");
        ensure!(server.max_payload >= 1 << 20, "NATS at {shown} takes only small messages: set its max_payload to 1MB");

        let all_shards = names::all_streams().into_iter().flat_map(|stream| shards_among(MAX_SHARDS, stream));
        let bus = Self {
            jetstream: jetstream::new(client.clone()),
            client,
            activity,
            streams_in_doubt,
            outbox: Arc::default(),
            settings: Arc::new(settings.clone()),
            shard_count: watch::Sender::new(1),
            publish_gates: Arc::new(all_shards.map(|shard| (shard, Default::default())).collect()),
        };
        let needs = "room for nats.pages_size and nats.stream_size in each of nats.shards, and as many servers as nats.replicas";
        let refusal = || format!("NATS at {shown} cannot hold Seine's streams (it needs {needs})");
        bus.create_streams().await.with_context(refusal)?;
        Ok(bus)
    }
}

async fn open(urls: &str, settings: &NatsSettings, streams_in_doubt: Arc<Notify>) -> Result<async_nats::Client> {
    let addresses = urls.split(',').map(|url| url.trim().parse()).collect::<Result<Vec<ServerAddr>, _>>()?;
    let decode = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
    let mut options = match addresses.iter().find_map(|address| Some((address.username()?, address.password()))) {
        Some((user, Some(password))) => ConnectOptions::with_user_and_password(decode(user), decode(password)),
        Some((token, None)) => ConnectOptions::with_token(decode(token)),
        None => ConnectOptions::new(),
    };
    let NatsSettings { credentials_file, ca_file, cert_file, key_file, .. } = settings.clone();
    for path in [&credentials_file, &ca_file, &cert_file, &key_file].into_iter().flatten() {
        std::fs::File::open(path).with_context(|| format!("cannot read {}", path.display()))?;
    }
    // Also for the servers that these tell us of, whose addresses have no scheme.
    options = options.require_tls(ca_file.is_some() || addresses.iter().any(ServerAddr::tls_required));
    if let Some(path) = credentials_file {
        options = options.credentials_file(path).await?;
    }
    if let Some(path) = ca_file {
        options = options.add_root_certificates(path);
    }
    if let Some((cert, key)) = cert_file.zip(key_file) {
        options = options.add_client_certificate(cert, key);
    }
    let timeout = CONNECT_TIMEOUT * addresses.len() as u32;
    let note_event = move |event| {
        // Calls wait while we are disconnected, so the check that this causes is the first to reach the new server.
        if event == Event::Disconnected {
            streams_in_doubt.notify_one();
        }
        std::future::ready(())
    };
    let connecting = options
        .name("seine")
        .event_callback(note_event)
        .ping_interval(Duration::from_secs(5))
        .request_timeout(Some(REQUEST_TIMEOUT))
        .reconnect_delay_callback(|attempts| Duration::from_millis(50 * attempts.min(10) as u64))
        .connect(addresses);
    let connected = tokio::time::timeout(timeout, connecting).await.map_err(|_| anyhow!("it does not answer"))?;
    // This error's text already includes its source.
    connected.map_err(|error| anyhow!("{error}"))
}

pub(crate) fn is_at_least(version: &str, oldest: (i64, i64, i64)) -> bool {
    let mut numbers = version.split(['.', '-']).map(|number| number.parse().unwrap_or(0));
    let mut next = || numbers.next().unwrap_or(0);
    (next(), next(), next()) >= oldest
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn server_versions() {
        for (version, expected) in [("2.9.25", false), ("2.10.22", false), ("2.10.23", true), ("2.11.0-RC.1", true)] {
            assert_eq!(is_at_least(version, OLDEST_SERVER), expected, "{version}");
        }
    }
}
