//! Asking Sentinels where the master is.
//!
//! The redis crate's client for this has a fixed timeout of half a second, and opens a connection to the master for
//! each question. Every process asks once a second, so this one leaves the master alone.

use std::time::Duration;

use anyhow::{Context, Result};
use redis::{
    AsyncConnectionConfig, Client, ConnectionAddr, ConnectionInfo, ErrorKind, IntoConnectionInfo, RedisConnectionInfo,
    RedisError, RedisResult, TlsCertificates,
};

use super::tls;

/// It is short, since the next Sentinel is asked only after it.
const TIMEOUT: Duration = Duration::from_secs(2);

pub(super) struct Sentinels {
    clients: Vec<Client>,
    master_name: String,
    /// The first URL, whose credentials, database and use of TLS are the master's.
    template: ConnectionInfo,
    certificates: Option<TlsCertificates>,
}

impl Sentinels {
    pub(super) fn new(
        urls: &[&str],
        master_name: &str,
        password: Option<&str>,
        certificates: Option<TlsCertificates>,
    ) -> Result<Self> {
        let mut login = RedisConnectionInfo::default();
        if let Some(password) = password {
            login = login.set_password(password);
        }
        let mut clients = Vec::new();
        for url in urls {
            let sentinel = url.into_connection_info()?.set_redis_settings(login.clone());
            clients.push(tls::client(sentinel, certificates.as_ref())?);
        }
        let template = urls.first().context("no URL is given")?.into_connection_info()?;
        Ok(Self { clients, master_name: master_name.to_owned(), template, certificates })
    }

    /// The master, according to the first Sentinel that knows it.
    pub(super) async fn master(&self) -> RedisResult<Client> {
        let mut failure =
            RedisError::from((ErrorKind::Client, "no Sentinel knows the master", self.master_name.clone()));
        for sentinel in &self.clients {
            match self.ask(sentinel).await {
                Ok(Some((host, port))) => return self.client_at(host, port),
                Ok(None) => {}
                Err(error) => failure = error,
            }
        }
        Err(failure)
    }

    async fn ask(&self, sentinel: &Client) -> RedisResult<Option<(String, u16)>> {
        let config =
            AsyncConnectionConfig::new().set_connection_timeout(Some(TIMEOUT)).set_response_timeout(Some(TIMEOUT));
        let mut connection = sentinel.get_multiplexed_async_connection_with_config(&config).await?;
        redis::cmd("SENTINEL").arg("GET-MASTER-ADDR-BY-NAME").arg(&self.master_name).query_async(&mut connection).await
    }

    fn client_at(&self, host: String, port: u16) -> RedisResult<Client> {
        let address = match self.template.addr() {
            ConnectionAddr::TcpTls { insecure, .. } => {
                ConnectionAddr::TcpTls { host, port, insecure: *insecure, tls_params: None }
            }
            _ => ConnectionAddr::Tcp(host, port),
        };
        tls::client(self.template.clone().set_addr(address), self.certificates.as_ref())
    }
}
