//! Scriptable sites on loopback that log every request, so that a test judges a crawl by what the sites saw.
//!
//! Internal to Seine: this crate's API may change in any release.

mod dns;
mod hostile;
mod proxy;
mod raw;
mod reply;
mod server;
mod tls;

use std::collections::HashMap;
use std::net::{Ipv4Addr, SocketAddr, SocketAddrV4};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use hyper::HeaderMap;
use tokio::runtime::Runtime;

pub use dns::{DnsAnswer, NameServer};
pub use hostile::{HostileLoad, HostileWeb};
pub use proxy::Proxy;
pub use raw::{RawReply, RawSite, Then, Tls};
pub use reply::{Ending, Reply};
pub use tls::Authority;

#[derive(Clone, Debug)]
pub struct Request {
    pub method: String,
    /// With the query.
    pub path: String,
    /// How often this path was asked for before.
    pub repeat: usize,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
    pub is_http2: bool,
    pub connection: usize,
    pub arrived: Instant,
    /// When the reply began.
    pub answered: Option<Instant>,
}

impl Request {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    /// Of a path on the same site, over HTTP/1.1.
    pub fn url(&self, path: &str) -> String {
        format!("http://{}{path}", self.header("host").unwrap())
    }
}

type Script = dyn Fn(&Request) -> Reply + Send + Sync;

struct Shared {
    script: Box<Script>,
    log: Mutex<Vec<Request>>,
    /// Requests by path.
    asked: Mutex<HashMap<String, usize>>,
    is_unlogged: AtomicBool,
}

/// Each site has a loopback address of its own, and so is a domain of its own.
pub struct Site {
    address: SocketAddr,
    scheme: &'static str,
    shared: Arc<Shared>,
    _runtime: Runtime,
}

impl Site {
    pub fn new(script: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        Self::start(new_address(), None, Box::new(script))
    }

    /// On 127.0.0.1, where every name under `localhost` leads.
    pub fn on_localhost(script: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        Self::start(Ipv4Addr::LOCALHOST, None, Box::new(script))
    }

    /// Fails while the address is taken.
    pub fn at(
        address: SocketAddrV4,
        script: impl Fn(&Request) -> Reply + Send + Sync + 'static,
    ) -> std::io::Result<Self> {
        Self::listen(address, None, Box::new(script))
    }

    /// Speaks HTTP/2 and HTTP/1.1.
    pub fn https(authority: &Authority, script: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        Self::start(new_address(), Some(authority), Box::new(script))
    }

    /// `pages` pages, `/` and `/1` onwards, as a binary tree in which each page also links to the root.
    pub fn tree(pages: usize, latency: Duration) -> Self {
        Self::new(move |request| Reply::tree(&request.path, pages).after(latency))
    }

    /// Serves files as they are.
    pub fn folder(root: PathBuf) -> Self {
        Self::new(move |request| {
            let path = request.path.split('?').next().unwrap_or_default();
            let content_type = if path.ends_with(".html") { "text/html" } else { "application/octet-stream" };
            match std::fs::read(root.join(path.trim_start_matches('/'))) {
                Ok(bytes) => Reply::bytes(content_type, bytes),
                Err(_) => Reply::status(404),
            }
        })
    }

    fn start(ip: Ipv4Addr, authority: Option<&Authority>, script: Box<Script>) -> Self {
        Self::listen(SocketAddrV4::new(ip, 0), authority, script).unwrap()
    }

    fn listen(address: SocketAddrV4, authority: Option<&Authority>, script: Box<Script>) -> std::io::Result<Self> {
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
        let listener = runtime.block_on(tokio::net::TcpListener::bind(address))?;
        let ip = *address.ip();
        let address = listener.local_addr().unwrap();
        let shared =
            Arc::new(Shared { script, log: Mutex::default(), asked: Mutex::default(), is_unlogged: false.into() });
        runtime.spawn(server::serve(listener, authority.map(|it| it.acceptor(ip)), shared.clone()));
        Ok(Self { address, scheme: if authority.is_some() { "https" } else { "http" }, shared, _runtime: runtime })
    }

    /// For a benchmark, whose log would not fit in memory. Its script must count for itself.
    pub fn unlogged(self) -> Self {
        self.shared.is_unlogged.store(true, Ordering::Relaxed);
        self
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    pub fn url(&self, path: &str) -> String {
        format!("{}://{}{path}", self.scheme, self.address)
    }

    /// In the order of arrival.
    pub fn requests(&self) -> Vec<Request> {
        self.shared.log.lock().unwrap().clone()
    }

    pub fn request_count(&self) -> usize {
        self.shared.log.lock().unwrap().len()
    }

    /// What was asked for besides robots.txt, sorted, with repeats.
    pub fn pages(&self) -> Vec<String> {
        let mut paths: Vec<_> =
            self.requests().into_iter().map(|it| it.path).filter(|it| it != "/robots.txt").collect();
        paths.sort();
        paths
    }

    pub fn requests_for(&self, path: &str) -> Vec<Request> {
        self.requests().into_iter().filter(|request| request.path == path).collect()
    }

    /// The shortest time from one reply to the next request. Zero if two requests overlapped.
    pub fn shortest_gap(&self) -> Duration {
        let gap =
            |pair: &[Request]| pair[1].arrived.saturating_duration_since(pair[0].answered.unwrap_or(pair[0].arrived));
        self.requests().windows(2).map(gap).min().expect("fewer than two requests")
    }

    pub fn most_at_once(&self) -> usize {
        let requests = self.requests();
        let open_at =
            |at| requests.iter().filter(|it| it.arrived <= at && it.answered.is_some_and(|end| end > at)).count();
        requests.iter().map(|request| open_at(request.arrived)).max().unwrap_or(0)
    }
}

/// A loopback address that no other site has.
pub fn new_address() -> Ipv4Addr {
    static NEXT: AtomicU32 = AtomicU32::new(Ipv4Addr::new(127, 1, 0, 1).to_bits());
    Ipv4Addr::from_bits(NEXT.fetch_add(1, Ordering::Relaxed))
}
