//! How the master is reached: at one address, through Sentinels, or as a cluster.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use redis::aio::{ConnectionManager, ConnectionManagerConfig};
use redis::cluster::ClusterClient;
use redis::cluster_async::ClusterConnection;
use redis::{Client, InfoDict, RedisResult, TlsCertificates};

use super::sentinel::Sentinels;
use super::tls;
use crate::RedisSettings;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
const RESPONSE_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub(super) enum Route {
    Address(Arc<Client>),
    Sentinels(Arc<Sentinels>),
    Cluster(Arc<ClusterClient>),
}

/// An open connection.
#[derive(Clone)]
pub(super) enum Link {
    Server { connection: ConnectionManager, client: Arc<Client> },
    Cluster(ClusterConnection),
}

impl Route {
    /// Asks the first of the URLs that answers what it is. Also gives a link, and the server's version.
    pub(super) async fn find(urls: &str, settings: &RedisSettings) -> Result<(Self, Link, String)> {
        let urls: Vec<&str> = urls.split(',').map(str::trim).collect();
        let certificates = tls::certificates(settings)?;
        if let Some(name) = &settings.sentinel_master {
            let sentinels = Sentinels::new(&urls, name, settings.sentinel_password.as_deref(), certificates)?;
            // These errors' texts already include their sources.
            let master = sentinels.master().await.map_err(|error| anyhow!("{error}"))?;
            let (link, info) = open_and_ask(Arc::new(master)).await?;
            return Ok((Self::Sentinels(Arc::new(sentinels)), link, version(&info)));
        }

        let (client, link, info) = first_that_answers(&urls, certificates.as_ref()).await?;
        let mode: Option<String> = info.get("redis_mode").or_else(|| info.get("server_mode"));
        match mode.as_deref() {
            Some("sentinel") => bail!("it is a Sentinel, so set redis.sentinel_master to the name of its master"),
            Some("cluster") => {
                let cluster = cluster_client(urls, certificates)?;
                let link = Link::Cluster(cluster.get_async_connection().await?);
                Ok((Self::Cluster(Arc::new(cluster)), link, version(&info)))
            }
            _ => Ok((Self::Address(client), link, version(&info))),
        }
    }

    pub(super) async fn reconnect(self, old: Option<Link>) -> RedisResult<Link> {
        match self {
            Self::Address(client) => open(client).await,
            Self::Sentinels(sentinels) => open(Arc::new(sentinels.master().await?)).await,
            Self::Cluster(cluster) => match cluster.get_async_connection().await {
                Ok(connection) => Ok(Link::Cluster(connection)),
                // The listed nodes may all be gone, and the old link knows the others.
                Err(error) => old.ok_or(error),
            },
        }
    }
}

async fn first_that_answers(
    urls: &[&str],
    certificates: Option<&TlsCertificates>,
) -> Result<(Arc<Client>, Link, InfoDict)> {
    let mut failure = anyhow!("no URL is given");
    for url in urls {
        let client = Arc::new(tls::client(*url, certificates)?);
        match open_and_ask(client.clone()).await {
            Ok((link, info)) => return Ok((client, link, info)),
            Err(error) => failure = error,
        }
    }
    Err(failure)
}

async fn open_and_ask(client: Arc<Client>) -> Result<(Link, InfoDict)> {
    let asking = async {
        let mut connection = connect(&client).await.map_err(|error| anyhow!("{error}"))?;
        let info = redis::cmd("INFO").arg("server").query_async(&mut connection).await?;
        Ok((Link::Server { connection, client }, info))
    };
    tokio::time::timeout(CONNECT_TIMEOUT, asking).await.unwrap_or_else(|_| Err(anyhow!("it does not answer")))
}

async fn open(client: Arc<Client>) -> RedisResult<Link> {
    Ok(Link::Server { connection: connect(&client).await?, client })
}

async fn connect(client: &Client) -> RedisResult<ConnectionManager> {
    let config = ConnectionManagerConfig::new()
        .set_number_of_retries(0)
        .set_connection_timeout(Some(CONNECT_TIMEOUT))
        .set_response_timeout(Some(RESPONSE_TIMEOUT));
    ConnectionManager::new_with_config(client.clone(), config).await
}

fn cluster_client(urls: Vec<&str>, certificates: Option<TlsCertificates>) -> RedisResult<ClusterClient> {
    let mut builder =
        ClusterClient::builder(urls).connection_timeout(CONNECT_TIMEOUT).response_timeout(RESPONSE_TIMEOUT).retries(3);
    if let Some(certificates) = certificates {
        builder = builder.certs(certificates);
    }
    builder.build()
}

fn version(info: &InfoDict) -> String {
    info.get("redis_version").unwrap_or_default()
}
