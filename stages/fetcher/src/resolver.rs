//! DNS, by the system's settings, cached, and behind the address guard.

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use hickory_resolver::TokioResolver;
use hickory_resolver::config::LookupIpStrategy;
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use seine_telemetry::Timing;

use crate::address_guard::AddressGuard;

const CACHED_ANSWERS: u64 = 65_536;
const QUERIES_AT_ONCE: usize = 4096;

type BoxError = Box<dyn std::error::Error + Send + Sync>;

#[derive(Clone)]
pub struct Resolver {
    dns: Arc<TokioResolver>,
    guard: AddressGuard,
    timing: Timing,
    /// The operator chose it, so it may be private.
    proxy_host: Option<Arc<str>>,
}

impl Resolver {
    pub fn new(guard: AddressGuard, timing: Timing, proxy_host: Option<&str>) -> Result<Self> {
        let mut builder =
            TokioResolver::builder_tokio().context("cannot read the resolver settings in /etc/resolv.conf")?;
        let options = builder.options_mut();
        options.ip_strategy = LookupIpStrategy::Ipv4AndIpv6;
        options.cache_size = CACHED_ANSWERS;
        options.max_active_requests = QUERIES_AT_ONCE;
        options.positive_min_ttl = Some(Duration::from_secs(30));
        Ok(Self { dns: Arc::new(builder.build()?), guard, timing, proxy_host: proxy_host.map(Arc::from) })
    }

    /// Call this before a proxy is asked for `name`. It may choose any of the addresses, so all must pass the guard.
    pub async fn check_addresses(&self, name: &str) -> Result<(), BoxError> {
        if !self.guard.allow_private {
            for address in self.look_up(name).await? {
                self.guard.check(address)?;
            }
        }
        Ok(())
    }

    async fn look_up(&self, name: &str) -> Result<Vec<IpAddr>, BoxError> {
        let started = Instant::now();
        let answer = self.dns.lookup_ip(name).await;
        self.timing.observe(started.elapsed());
        Ok(answer?.iter().collect())
    }
}

/// The connection uses exactly the addresses that passed the guard, so a second answer cannot differ.
impl Resolve for Resolver {
    fn resolve(&self, name: Name) -> Resolving {
        let resolver = self.clone();
        Box::pin(async move {
            let mut addresses = resolver.look_up(name.as_str()).await?;
            let is_the_proxy =
                resolver.proxy_host.as_ref().is_some_and(|host| host.eq_ignore_ascii_case(name.as_str()));
            if !is_the_proxy {
                addresses = resolver.guard.keep_allowed(addresses)?;
            }
            // A SOCKS proxy is given only the first address, and many such proxies have no IPv6.
            if resolver.proxy_host.is_some() {
                addresses.sort_by_key(IpAddr::is_ipv6);
            }
            Ok(Box::new(addresses.into_iter().map(|address| SocketAddr::new(address, 0))) as Addrs)
        })
    }
}
