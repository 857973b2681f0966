//! The addresses that a name may be reached at: those that pass the address guard.

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::{Duration, Instant};

use anyhow::Result;
use hyper_util::client::legacy::connect::dns;
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use seine_model::url::{self, Url};
use seine_rules::address_guard::AddressGuard;
use seine_telemetry::Timing;
use tower::Service;

use crate::classify::BoxError;
use crate::connection_times::{self, Step};
use crate::expiring_cache::ExpiringCache;
use crate::name_lookup::NameLookup;

const PACED_ORIGINS: usize = 65_536;
/// Most requests go over a connection that is open already, so a lookup for each would say nothing of where they go.
const PACED_ADDRESS_LIFETIME: Duration = Duration::from_secs(300);

#[derive(Clone)]
pub struct Resolver {
    names: Arc<NameLookup>,
    /// By origin.
    paced_addresses: Arc<ExpiringCache<IpAddr>>,
    guard: AddressGuard,
    timing: Timing,
    /// The operator chose it, so it may be private.
    proxy_host: Option<Arc<str>>,
    /// The answer for every name, by a job's `resolve`.
    fixed_address: Option<IpAddr>,
}

impl Resolver {
    pub fn new(guard: AddressGuard, timing: Timing, proxy_host: Option<&str>) -> Result<Self> {
        let names = Arc::new(NameLookup::from_system()?);
        let paced_addresses = Arc::new(ExpiringCache::new(PACED_ORIGINS));
        Ok(Self { names, paced_addresses, guard, timing, proxy_host: proxy_host.map(Arc::from), fixed_address: None })
    }

    /// The address must still pass the guard.
    pub fn with_fixed_address(&self, fixed_address: Option<IpAddr>) -> Self {
        Self { fixed_address, ..self.clone() }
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

    /// The connection uses exactly the addresses that passed the guard, so a second answer cannot differ.
    pub async fn allowed_addresses(&self, name: &str) -> Result<Addrs, BoxError> {
        let mut addresses = self.look_up(name).await?;
        let is_the_proxy = self.proxy_host.as_ref().is_some_and(|host| host.eq_ignore_ascii_case(name));
        if !is_the_proxy {
            addresses = self.guard.keep_allowed(addresses)?;
        }
        // A SOCKS proxy is given only the first address, and many such proxies have no IPv6.
        if self.proxy_host.is_some() {
            addresses.sort_by_key(IpAddr::is_ipv6);
        }
        Ok(Box::new(addresses.into_iter().map(|address| SocketAddr::new(address, 0))))
    }

    /// The one by which the origin is paced.
    pub async fn address_for_pacing(&self, origin: &str) -> Option<IpAddr> {
        // With these two, no name is looked up here, and the operator may count on that.
        if self.proxy_host.is_some() && self.guard.allow_private {
            return None;
        }
        if let Some(address) = self.fixed_address {
            return self.lowest_allowed(vec![address]);
        }
        if let Some(address) = self.paced_addresses.get(origin) {
            return Some(address);
        }
        let url = url::parse(origin)?;
        // The box keeps the rare path out of every visit's future.
        let address = self.lowest_allowed(Box::pin(self.names.addresses(url.host_str()?)).await.ok()?)?;
        self.paced_addresses.insert(origin, address, PACED_ADDRESS_LIFETIME);
        Some(address)
    }

    /// Call this when a request has failed, or has had to open a connection. The next may have to open one, and its name
    /// should then be looked up before its turn at the address, not after it.
    pub fn forget_paced_address(&self, origin: &str) {
        self.paced_addresses.remove(origin);
    }

    /// Name servers vary the order of a name's addresses.
    fn lowest_allowed(&self, addresses: Vec<IpAddr>) -> Option<IpAddr> {
        self.guard.keep_allowed(addresses).ok()?.into_iter().min()
    }

    /// The job has fetched this URL, so its name was found. Behind a proxy, that says nothing of our name server.
    pub fn note_fetched(&self, url: &str) {
        if self.proxy_host.is_none()
            && let Some(name) = url::parse(url).as_ref().and_then(Url::domain)
        {
            self.names.assume_found(name);
        }
    }

    pub async fn check_name_server(&self) -> Result<()> {
        self.names.check_server().await
    }

    async fn look_up(&self, name: &str) -> Result<Vec<IpAddr>, BoxError> {
        if let Some(address) = self.fixed_address {
            return Ok(vec![address]);
        }
        let started = Instant::now();
        let answer = self.names.addresses(name).await;
        self.timing.observe(started.elapsed());
        connection_times::note(Step::Resolved);
        Ok(answer?)
    }
}

/// For the strict client.
impl Resolve for Resolver {
    fn resolve(&self, name: Name) -> Resolving {
        let resolver = self.clone();
        Box::pin(async move { resolver.allowed_addresses(name.as_str()).await })
    }
}

/// For the lenient client.
impl Service<dns::Name> for Resolver {
    type Response = Addrs;
    type Error = BoxError;
    type Future = Resolving;

    fn poll_ready(&mut self, _: &mut Context) -> Poll<Result<(), BoxError>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, name: dns::Name) -> Resolving {
        let resolver = self.clone();
        Box::pin(async move { resolver.allowed_addresses(name.as_str()).await })
    }
}
