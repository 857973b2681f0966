//! Telling an outage of our own network or name server from a site's failure, and holding requests while it lasts.
//!
//! After a failure, this replica tries what has lately worked for it. If that fails too, the fault is on our side. A
//! replica that has never had an answer has nothing to try for a seed, so a machine without a network still fails
//! quickly.

use std::collections::{HashSet, VecDeque};
use std::convert::Infallible;
use std::io::ErrorKind;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, UdpSocket};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::{Result, anyhow};
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use seine_model::failure::TransientError;
use seine_model::row::Cause;
use seine_model::url;
use seine_runtime::retry_transient;
use tokio::net::TcpStream;
use tokio::sync::watch;
use tokio::time::{Instant, timeout};

use crate::resolver::Resolver;

const KEPT_ADDRESSES: usize = 4;
/// A response or a connection shows for this long that the network works.
const EVIDENCE_LASTS: Duration = Duration::from_secs(2);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);
/// During an outage, one request in this time is let through, in case only the hosts that we try are down.
const TRIAL_EVERY: Duration = Duration::from_secs(2);
/// Hosts that are silent together may all be gone for good, so that sign alone holds the crawl no longer than this.
const LONGEST_SILENCE: Duration = Duration::from_secs(3600);
/// While they are, this many other domains get one request each.
const MOST_TRIED_DOMAINS: usize = 100_000;

pub struct NetworkWatch {
    resolver: Resolver,
    history: Mutex<History>,
    is_down: watch::Sender<bool>,
    /// When the last check of the name server began that went well. Its lock keeps checks from running side by side.
    names_worked_at: tokio::sync::Mutex<Instant>,
}

struct History {
    /// Of different hosts that have answered, the newest last.
    addresses: VecDeque<SocketAddr>,
    added_at: Instant,
    worked_at: Instant,
    recovered_at: Instant,
    next_trial: Instant,
    silent_since: Option<Instant>,
    /// Those that have had their request during this silence.
    tried_domains: HashSet<String>,
}

impl NetworkWatch {
    pub fn new(resolver: Resolver) -> Self {
        let now = Instant::now();
        let history = History {
            addresses: VecDeque::new(),
            added_at: now,
            worked_at: now,
            recovered_at: now,
            next_trial: now,
            silent_since: None,
            tried_domains: HashSet::new(),
        };
        Self { resolver, history: history.into(), is_down: watch::Sender::new(false), names_worked_at: now.into() }
    }

    /// `ip` is `None` behind a proxy.
    pub fn note_response(&self, url: &str, ip: Option<IpAddr>) {
        let now = Instant::now();
        let mut history = self.history();
        history.worked_at = now;
        history.silent_since = None;
        let Some(ip) = ip.filter(|ip| history.addresses.iter().all(|known| known.ip() != *ip)) else { return };
        if history.addresses.len() == KEPT_ADDRESSES {
            if now - history.added_at < EVIDENCE_LASTS {
                return;
            }
            history.addresses.pop_front();
        }
        let port = url::parse(url).and_then(|url| url.port_or_known_default());
        history.addresses.extend(port.map(|port| SocketAddr::new(ip, port)));
        history.added_at = now;
    }

    /// Whether an outage of ours explains why the request that began at `started` has just failed. `found_on` is the
    /// page that led to its URL.
    pub async fn is_to_blame(&self, cause: Cause, started: Instant, found_on: Option<&str>) -> bool {
        if !matches!(cause, Cause::Dns | Cause::Connect | Cause::Timeout) {
            return false;
        }
        // A replica may start in the middle of a crawl, and meet the outage with its first name.
        if let Some(url) = found_on {
            self.resolver.note_fetched(url);
        }
        let failed_at = Instant::now();
        let mut names_worked_at = self.names_worked_at.lock().await;
        if *self.is_down.borrow() || started < self.history().recovered_at {
            return true;
        }
        // A refusal comes at once, and a dead host would have a check made for each. Silence needs newer evidence.
        let mut found = self.check_route((cause == Cause::Timeout).then_some(started)).await;
        // A name server that is silent shows as a timeout.
        if found.is_ok() && cause != Cause::Connect && *names_worked_at < failed_at {
            let began = Instant::now();
            found = self.resolver.check_name_server().await;
            if found.is_ok() {
                *names_worked_at = began;
            }
        }
        self.is_down.send_replace(found.is_err());
        found.is_err()
    }

    /// Waits for at most `patience`, and says whether a request may be made.
    pub async fn lets_a_request_through(&self, domain: &str, patience: Duration) -> bool {
        if !*self.is_down.borrow() || self.take_trial(domain) {
            return true;
        }
        timeout(patience, self.is_down.subscribe().wait_for(|is_down| !is_down)).await.is_ok()
    }

    /// Waits each outage out as one of NATS or Redis is, which names it in the log and in `seine status`.
    pub async fn end_outages(&self) -> Infallible {
        loop {
            // This fails only without a sender, and we hold that.
            let _ = self.is_down.subscribe().wait_for(|is_down| *is_down).await;
            let check = || async {
                self.check_route(None).await.map_err(TransientError::mark)?;
                self.resolver.check_name_server().await.map_err(TransientError::mark)
            };
            // Every error of the check is transient.
            retry_transient(check).await.ok();
            tracing::info!("the network works again, and requests go on");
            self.history().recovered_at = Instant::now();
            self.history().tried_domains = HashSet::new();
            self.is_down.send_replace(false);
        }
    }

    fn take_trial(&self, domain: &str) -> bool {
        let now = Instant::now();
        let mut history = self.history();
        // A few sites can fall silent together on purpose, and a healthy one must not wait behind all the dead ones.
        let has_room = history.silent_since.is_some() && history.tried_domains.len() < MOST_TRIED_DOMAINS;
        if has_room && history.tried_domains.insert(domain.to_owned()) {
            return true;
        }
        let is_due = history.next_trial <= now;
        if is_due {
            history.next_trial = now + TRIAL_EVERY;
        }
        is_due
    }

    /// What has worked before `not_before` is no evidence.
    async fn check_route(&self, not_before: Option<Instant>) -> Result<()> {
        let (addresses, worked_at) = {
            let history = self.history();
            (Vec::from(history.addresses.clone()), history.worked_at)
        };
        if !addresses.is_empty() && !addresses.iter().any(has_route) {
            return Err(anyhow!("this machine has no route to the hosts that were answering"));
        }
        // One silent host says nothing of the network. It gets `politeness.patience`.
        if addresses.len() < 2 || (worked_at.elapsed() < EVIDENCE_LASTS && Some(worked_at) > not_before) {
            return Ok(());
        }
        let is_reached = is_any_reached(&addresses).await;
        let mut history = self.history();
        if is_reached {
            history.worked_at = Instant::now();
        } else if history.silent_since.get_or_insert_with(Instant::now).elapsed() < LONGEST_SILENCE {
            return Err(anyhow!("the hosts that were answering are all silent, so our network seems to be down"));
        } else {
            history.addresses.clear();
        }
        history.silent_since = None;
        Ok(())
    }

    fn history(&self) -> MutexGuard<'_, History> {
        self.history.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Connecting a UDP socket looks the route up, and sends nothing.
fn has_route(address: &SocketAddr) -> bool {
    let any: IpAddr = if address.is_ipv4() { Ipv4Addr::UNSPECIFIED.into() } else { Ipv6Addr::UNSPECIFIED.into() };
    let Err(error) = UdpSocket::bind((any, 0)).and_then(|socket| socket.connect(address)) else { return true };
    !matches!(error.kind(), ErrorKind::NetworkUnreachable | ErrorKind::HostUnreachable)
}

/// It opens connections and sends no request. A refusal has come through the network too.
async fn is_any_reached(addresses: &[SocketAddr]) -> bool {
    let connecting: FuturesUnordered<_> = addresses.iter().map(TcpStream::connect).collect();
    let any_reached = connecting.any(|connected| {
        let kind = connected.err().map(|error| error.kind());
        std::future::ready(!matches!(
            kind,
            Some(ErrorKind::NetworkUnreachable | ErrorKind::HostUnreachable | ErrorKind::TimedOut)
        ))
    });
    timeout(CONNECT_TIMEOUT, any_reached).await.unwrap_or(false)
}
