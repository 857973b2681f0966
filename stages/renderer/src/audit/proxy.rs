//! The only way out for an audited page. It applies the address guard, and lasts for one audit.

use std::convert::Infallible;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};

use anyhow::{Result, ensure};
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use seine_model::job::ResolvedHost;
use seine_rules::address_guard::AddressGuard;
use tokio::io::{AsyncWriteExt, copy_bidirectional};
use tokio::net::{TcpListener, TcpStream, lookup_host};

use super::socks;

const MOST_CONNECTIONS: usize = 256;

pub struct Proxy {
    listener: TcpListener,
    pub port: u16,
    guard: AddressGuard,
    /// By the job's `resolve`.
    fixed_hosts: Vec<ResolvedHost>,
    /// Whoever reaches it controls a browser, so no page may, even where private addresses are allowed.
    debugging_port: u16,
}

impl Proxy {
    pub async fn listen(guard: AddressGuard, fixed_hosts: Vec<ResolvedHost>, debugging_port: u16) -> Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        Ok(Self { port: listener.local_addr()?.port(), listener, guard, fixed_hosts, debugging_port })
    }

    /// Its connections end when this is dropped.
    pub async fn serve(&self) -> Infallible {
        let mut connections = FuturesUnordered::new();
        loop {
            tokio::select! {
                accepted = self.listener.accept(), if connections.len() < MOST_CONNECTIONS => {
                    connections.extend(accepted.ok().map(|(client, _)| self.relay(client)));
                }
                Some(result) = connections.next() => {
                    if let Err(error) = result {
                        tracing::debug!("a connection of an audited page has failed: {error:#}");
                    }
                }
            }
        }
    }

    async fn relay(&self, mut client: TcpStream) -> Result<()> {
        let (host, port) = socks::read_request(&mut client).await?;
        let server = self.connect(&host, port).await;
        client.write_all(&socks::reply(server.is_ok())).await?;
        let mut server = server?;
        // Waiting to fill a packet would show in the page's timings.
        client.set_nodelay(true)?;
        server.set_nodelay(true)?;
        copy_bidirectional(&mut client, &mut server).await?;
        Ok(())
    }

    /// The connection uses exactly the addresses that passed the guard, so a second answer cannot differ.
    async fn connect(&self, host: &str, port: u16) -> Result<TcpStream> {
        let addresses: Vec<IpAddr> = match self.fixed_hosts.iter().find(|fixed| fixed.host == host) {
            Some(fixed) => vec![fixed.address],
            None => lookup_host((host.trim_matches(['[', ']']), port)).await?.map(|found| found.ip()).collect(),
        };
        let allowed = self.guard.keep_allowed(addresses)?;
        let is_this_host =
            |address: &IpAddr| address.to_canonical() == Ipv4Addr::LOCALHOST || address.to_canonical().is_unspecified();
        ensure!(port != self.debugging_port || !allowed.iter().any(is_this_host), "that is Lighthouse's own browser");
        let allowed: Vec<_> = allowed.into_iter().map(|address| SocketAddr::new(address, port)).collect();
        Ok(TcpStream::connect(&allowed[..]).await?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn only_allowed_addresses_are_reached() {
        let site = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.unwrap();
        let port = site.local_addr().unwrap().port();
        let connect = async |allow_private, host, debugging_port| {
            let fixed = ResolvedHost::parse("staging.test:127.0.0.1").into_iter().collect();
            let proxy = Proxy::listen(AddressGuard { allow_private }, fixed, debugging_port).await.unwrap();
            proxy.connect(host, port).await.map(drop).map_err(|error| error.to_string())
        };
        for host in ["127.0.0.1", "localhost", "staging.test", "[::ffff:127.0.0.1]"] {
            assert!(connect(false, host, 1).await.unwrap_err().contains("is not a public address"), "{host}");
            assert!(connect(true, host, port).await.unwrap_err().contains("Lighthouse"), "{host}");
        }
        assert_eq!(connect(true, "staging.test", 1).await, Ok(()));
    }
}
