//! One connection to Redis, be it a single server or a cluster.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use futures_util::future::BoxFuture;
use redis::aio::{ConnectionLike, ConnectionManager, ConnectionManagerConfig};
use redis::cluster::ClusterClient;
use redis::cluster_async::ClusterConnection;
use redis::{Client, ClientTlsConfig, Cmd, InfoDict, Pipeline, RedisFuture, RedisResult, TlsCertificates, Value};

use crate::RedisSettings;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
const RESPONSE_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub(crate) enum Connection {
    Single(Arc<Single>),
    Cluster(ClusterConnection),
}

/// The manager replaces a connection that breaks, but not one that goes silent, as behind a firewall that forgot it.
pub(crate) struct Single {
    client: Client,
    current: Mutex<Generation>,
}

#[derive(Clone)]
struct Generation {
    /// How many managers have been replaced before this one.
    number: u64,
    manager: ConnectionManager,
}

impl Single {
    fn current(&self) -> MutexGuard<'_, Generation> {
        self.current.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn replace_if_silent<T>(&self, used: u64, result: RedisResult<T>) -> RedisResult<T> {
        if result.as_ref().is_err_and(|error| error.is_timeout())
            && let mut current = self.current()
            && current.number == used
        {
            let manager = ConnectionManager::new_lazy_with_config(self.client.clone(), config())?;
            *current = Generation { number: used + 1, manager };
        }
        result
    }
}

impl Connection {
    /// Asks the first of the URLs that answers whether it is part of a cluster. Also gives its version.
    /// Boxed, so that it is compiled here once and not in each binary.
    pub(crate) fn open<'a>(urls: &'a str, settings: &'a RedisSettings) -> BoxFuture<'a, Result<(Self, String)>> {
        Box::pin(async move {
            let urls: Vec<&str> = urls.split(',').map(str::trim).collect();
            let certificates = certificates(settings)?;
            let mut first = Err(anyhow!("no URL is given"));
            for url in &urls {
                let answer = tokio::time::timeout(CONNECT_TIMEOUT, open_single(url, certificates.clone())).await;
                first = answer.unwrap_or_else(|_| Err(anyhow!("it does not answer")));
                if first.is_ok() {
                    break;
                }
            }
            let (single, info) = first?;
            let version = info.get("redis_version").unwrap_or_default();
            if info.get::<String>("redis_mode").or_else(|| info.get("server_mode")).as_deref() != Some("cluster") {
                return Ok((Self::Single(single.into()), version));
            }
            let mut builder = ClusterClient::builder(urls)
                .connection_timeout(CONNECT_TIMEOUT)
                .response_timeout(RESPONSE_TIMEOUT)
                .retries(3);
            if let Some(certificates) = certificates {
                builder = builder.certs(certificates);
            }
            Ok((Self::Cluster(builder.build()?.get_async_connection().await?), version))
        })
    }
}

async fn open_single(url: &str, certificates: Option<TlsCertificates>) -> Result<(Single, InfoDict)> {
    let client = match certificates {
        Some(certificates) => Client::build_with_tls(url, certificates)?,
        None => Client::open(url)?,
    };
    let mut redis =
        ConnectionManager::new_with_config(client.clone(), config()).await.map_err(|error| anyhow!("{error}"))?;
    let info = redis::cmd("INFO").arg("server").query_async(&mut redis).await?;
    Ok((Single { client, current: Mutex::new(Generation { number: 0, manager: redis }) }, info))
}

/// Callers wait outages out themselves, and each of their calls reconnects.
fn config() -> ConnectionManagerConfig {
    ConnectionManagerConfig::new()
        .set_number_of_retries(0)
        .set_connection_timeout(Some(CONNECT_TIMEOUT))
        .set_response_timeout(Some(RESPONSE_TIMEOUT))
}

fn certificates(settings: &RedisSettings) -> Result<Option<TlsCertificates>> {
    let client_tls = match (read_if_set(&settings.cert_file)?, read_if_set(&settings.key_file)?) {
        (Some(client_cert), Some(client_key)) => Some(ClientTlsConfig { client_cert, client_key }),
        _ => None,
    };
    let root_cert = read_if_set(&settings.ca_file)?;
    if client_tls.is_none() && root_cert.is_none() {
        return Ok(None);
    }
    Ok(Some(TlsCertificates { client_tls, root_cert }))
}

fn read_if_set(path: &Option<PathBuf>) -> Result<Option<Vec<u8>>> {
    let Some(path) = path else { return Ok(None) };
    Ok(Some(std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?))
}

impl ConnectionLike for Connection {
    fn req_packed_command<'a>(&'a mut self, command: &'a Cmd) -> RedisFuture<'a, Value> {
        match self {
            Self::Single(single) => Box::pin(async {
                let mut used = single.current().clone();
                single.replace_if_silent(used.number, used.manager.req_packed_command(command).await)
            }),
            Self::Cluster(redis) => redis.req_packed_command(command),
        }
    }

    fn req_packed_commands<'a>(
        &'a mut self,
        commands: &'a Pipeline,
        offset: usize,
        count: usize,
    ) -> RedisFuture<'a, Vec<Value>> {
        match self {
            Self::Single(single) => Box::pin(async move {
                let mut used = single.current().clone();
                single.replace_if_silent(used.number, used.manager.req_packed_commands(commands, offset, count).await)
            }),
            Self::Cluster(redis) => redis.req_packed_commands(commands, offset, count),
        }
    }

    fn get_db(&self) -> i64 {
        match self {
            Self::Single(single) => single.current().manager.get_db(),
            Self::Cluster(redis) => redis.get_db(),
        }
    }
}
