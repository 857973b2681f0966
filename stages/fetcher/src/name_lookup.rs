//! A name's addresses, from `/etc/hosts`, or else from the name servers and search list in `/etc/resolv.conf`.
//!
//! hickory only sends the queries and caches their answers. Its own search goes on after any error and reports the last
//! one, and it asks DNS for whichever IP version the hosts file lacks.

use std::net::IpAddr;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use hickory_resolver::config::ResolveHosts;
use hickory_resolver::lookup::Lookup;
use hickory_resolver::net::runtime::TokioRuntimeProvider;
use hickory_resolver::net::{NetError, NoRecords};
use hickory_resolver::proto::op::{Query, ResponseCode};
use hickory_resolver::proto::rr::{IntoName, Name, RecordType};
use hickory_resolver::system_conf::read_system_conf;
use hickory_resolver::{Hosts, TokioResolver};

const CACHED_ANSWERS: u64 = 65_536;
const QUERIES_AT_ONCE: usize = 4096;

pub struct NameLookup {
    hosts: Hosts,
    dns: TokioResolver,
    search_list: Vec<Name>,
    /// The name that last got an address from DNS.
    last_found: Mutex<Option<Name>>,
}

impl NameLookup {
    pub fn from_system() -> Result<Self> {
        let (config, mut options) =
            read_system_conf().context("cannot read the resolver settings in /etc/resolv.conf")?;
        options.use_hosts_file = ResolveHosts::Never;
        options.cache_size = CACHED_ANSWERS;
        options.max_active_requests = QUERIES_AT_ONCE;
        options.positive_min_ttl = Some(Duration::from_secs(30));

        let mut search_list = config.search().to_vec();
        // Without a search list, the domain of this machine's own name serves as one.
        if search_list.is_empty() {
            search_list.extend(config.domain().cloned());
        }
        let mut builder = TokioResolver::builder_with_config(config, TokioRuntimeProvider::default());
        *builder.options_mut() = options;
        let hosts = Hosts::from_system().unwrap_or_default();
        Ok(Self { hosts, dns: builder.build()?, search_list, last_found: Mutex::default() })
    }

    /// Takes a name that another replica has found for one that this replica has, unless it has found any itself.
    pub fn assume_found(&self, name: &str) {
        let Ok(name) = name.into_name() else { return };
        if name.num_labels() > 1 && !name.is_localhost() && self.in_hosts_file(&name).is_empty() {
            self.last_found.lock().unwrap_or_else(PoisonError::into_inner).get_or_insert(name);
        }
    }

    /// Fails if the name server has answered before, and now answers neither for that name nor for an unrelated one.
    pub async fn check_server(&self) -> Result<()> {
        let last_found = self.last_found.lock().unwrap_or_else(PoisonError::into_inner).clone();
        let Some(name) = last_found else { return Ok(()) };
        let Some(error) = self.failure_for(name.clone()).await else { return Ok(()) };
        // That domain's own name servers may be down. Those of its top level say that a made-up name does not exist.
        let made_up = name.trim_to(1).prepend_label(format!("seine-check-{:016x}", fastrand::u64(..)))?;
        if self.failure_for(made_up).await.is_some() {
            bail!("the name server fails for every name, also for {name} which it knew: {error}");
        }
        Ok(())
    }

    /// Asks past the cache. That the name does not exist is an answer too.
    async fn failure_for(&self, name: Name) -> Option<NetError> {
        self.dns.clear_lookup_cache(name.clone(), RecordType::A);
        self.dns.ipv4_lookup(name).await.err().filter(|error| !error.is_no_records_found())
    }

    pub async fn addresses(&self, name: &str) -> Result<Vec<IpAddr>, NetError> {
        // For a SOCKS proxy, reqwest also asks about a host that is an address.
        if let Ok(address) = name.trim_matches(['[', ']']).parse() {
            return Ok(vec![address]);
        }
        let name = name.into_name()?;
        let listed = self.in_hosts_file(&name);
        if !listed.is_empty() {
            return Ok(listed);
        }
        if name.is_fqdn() || name.is_localhost() {
            return self.ask(name).await;
        }
        // A name without a dot is a short one for a local host. Many resolvers fail on it, and give no NXDOMAIN.
        if name.num_labels() == 1 {
            return match self.search(&name).await? {
                Some(addresses) => Ok(addresses),
                None => self.ask(name).await,
            };
        }
        match self.ask(name.clone()).await {
            Err(error) if error.is_nx_domain() => self.search(&name).await?.ok_or(error),
            answer => answer,
        }
    }

    fn in_hosts_file(&self, name: &Name) -> Vec<IpAddr> {
        let mut addresses = Vec::new();
        for record_type in [RecordType::A, RecordType::AAAA] {
            if let Some(listed) = self.hosts.lookup_static_host(&Query::query(name.clone(), record_type)) {
                addresses.extend(addresses_in(&listed));
            }
        }
        addresses
    }

    /// A server's failure ends the search, since a later domain might give another host than the one that is meant.
    async fn search(&self, name: &Name) -> Result<Option<Vec<IpAddr>>, NetError> {
        for domain in &self.search_list {
            // The two together may be too long for a name.
            let Ok(full_name) = name.clone().append_domain(domain) else { continue };
            match self.ask(full_name).await {
                Err(error) if error.is_no_records_found() => {}
                answer => return answer.map(Some),
            }
        }
        Ok(None)
    }

    /// Asks for exactly this name, and for both IP versions.
    async fn ask(&self, mut name: Name) -> Result<Vec<IpAddr>, NetError> {
        name.set_fqdn(true);
        let (v4, v6) = tokio::join!(self.dns.ipv4_lookup(name.clone()), self.dns.ipv6_lookup(name.clone()));
        let addresses: Vec<IpAddr> = v4.iter().chain(&v6).flat_map(addresses_in).collect();
        if !addresses.is_empty() {
            // hickory answers for `localhost` itself.
            if !name.is_localhost() {
                *self.last_found.lock().unwrap_or_else(PoisonError::into_inner) = Some(name);
            }
            return Ok(addresses);
        }
        match (v4, v6) {
            // Some servers say NXDOMAIN for a type that they do not know, so only the answer for IPv4 can prove that.
            (Err(error), _) if error.is_nx_domain() || !error.is_no_records_found() => Err(error),
            (_, Err(error)) if !error.is_no_records_found() => Err(error),
            _ => Err(NoRecords::new(Query::query(name, RecordType::A), ResponseCode::NoError).into()),
        }
    }
}

fn addresses_in(lookup: &Lookup) -> impl Iterator<Item = IpAddr> {
    lookup.answers().iter().filter_map(|record| record.data.ip_addr())
}
