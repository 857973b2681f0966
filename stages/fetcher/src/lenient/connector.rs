//! The lenient client's connections. They go the way that reqwest's do: by the guarded resolver, and the proxy.

use std::future::{Ready, ready};
use std::io;
use std::net::IpAddr;
use std::task::{Context, Poll};
use std::time::{Duration, Instant};

use http::{HeaderValue, Uri};
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::connect::proxy::{SocksV5, Tunnel};
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use hyper_util::rt::TokioIo;
use seine_telemetry::Timing;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio::time::timeout;
use tower::Service;
use url::{Host, Url};

use super::LenientError;
use crate::classify::BoxError;
use crate::connection_times::{self, Step};
use crate::proxy::ProxyUrl;
use crate::resolver::Resolver;
use crate::tls::OpenSslClient;

const SOCKS_PORT: u16 = 1080;

pub trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}

impl<S: AsyncRead + AsyncWrite + Send + Unpin> Stream for S {}

#[derive(Clone)]
pub struct Connector {
    pub resolver: Resolver,
    pub tls: OpenSslClient,
    pub proxy: Option<ProxyUrl>,
    pub timeout: Duration,
    pub timing: Timing,
}

pub struct Connection {
    pub stream: Box<dyn Stream>,
    pub route: Route,
}

pub enum Route {
    Direct(IpAddr),
    /// A proxy passes bytes on to the site.
    Tunnel,
    /// An HTTP proxy takes each request for an `http://` URL, and wants the whole URL in it.
    Forwarded {
        authorization: Option<HeaderValue>,
    },
}

impl Connector {
    pub async fn connect(&self, url: &Url) -> Result<Connection, LenientError> {
        let started = Instant::now();
        connection_times::note(Step::Began);
        let connection = timeout(self.timeout, self.open(url)).await.map_err(|_| LenientError::ConnectTimeout)??;
        self.timing.observe(started.elapsed());
        connection_times::note(Step::Connected);
        Ok(connection)
    }

    async fn open(&self, url: &Url) -> Result<Connection, LenientError> {
        let Connection { stream, route } = match &self.proxy {
            Some(ProxyUrl(proxy)) => self.through_proxy(proxy, url).await.map_err(LenientError::Connect)?,
            None => self.directly(url).await.map_err(LenientError::Connect)?,
        };
        Ok(Connection { stream: self.with_tls_if_https(url, stream).await?, route })
    }

    async fn directly(&self, url: &Url) -> Result<Connection, BoxError> {
        let stream = self.tcp(url).await?;
        Ok(Connection { route: Route::Direct(stream.peer_addr()?.ip()), stream: Box::new(stream) })
    }

    async fn through_proxy(&self, proxy: &Url, url: &Url) -> Result<Connection, BoxError> {
        let site = address_of(url)?;
        let matcher = Matcher::builder().all(proxy.to_string()).build();
        let intercept = matcher.intercept(&site).ok_or("the proxy's URL cannot be used")?;
        let stream = self.with_tls_if_https(proxy, Box::new(self.tcp(proxy).await?)).await?;
        let stream = match (proxy.scheme(), url.scheme()) {
            ("socks5", _) => socks_tunnel(stream, &intercept, self.resolved_address_of(url).await?).await?,
            ("socks5h", _) => socks_tunnel(stream, &intercept, site).await?,
            (_, "https") => http_tunnel(stream, &intercept, site).await?,
            _ => {
                let route = Route::Forwarded { authorization: intercept.basic_auth().cloned() };
                return Ok(Connection { stream, route });
            }
        };
        Ok(Connection { stream, route: Route::Tunnel })
    }

    async fn tcp(&self, url: &Url) -> Result<TcpStream, BoxError> {
        let mut connector = HttpConnector::new_with_resolver(self.resolver.clone());
        connector.set_nodelay(true);
        // It divides this among the addresses, so that one which is silent leaves time for the next.
        connector.set_connect_timeout(Some(self.timeout));
        Ok(connector.call(address_of(url)?).await?.into_inner())
    }

    async fn with_tls_if_https(&self, url: &Url, stream: Box<dyn Stream>) -> Result<Box<dyn Stream>, LenientError> {
        if url.scheme() != "https" {
            return Ok(stream);
        }
        let host = url.host().ok_or_else(|| LenientError::connect("the URL has no host"))?;
        Ok(Box::new(self.tls.connect(host, stream).await?))
    }

    async fn resolved_address_of(&self, url: &Url) -> Result<Uri, BoxError> {
        let Some(Host::Domain(name)) = url.host() else { return address_of(url) };
        let mut address = self.resolver.allowed_addresses(name).await?.next().ok_or("the name has no address")?;
        address.set_port(port_of(url));
        Ok(format!("http://{address}").parse()?)
    }
}

/// The URL's host and port, in the form that hyper's connectors take.
fn address_of(url: &Url) -> Result<Uri, BoxError> {
    Ok(format!("http://{}:{}", url.host_str().unwrap_or_default(), port_of(url)).parse()?)
}

fn port_of(url: &Url) -> u16 {
    url.port_or_known_default().unwrap_or(SOCKS_PORT)
}

async fn http_tunnel(stream: Box<dyn Stream>, proxy: &Intercept, site: Uri) -> Result<Box<dyn Stream>, BoxError> {
    let mut tunnel = Tunnel::new(proxy.uri().clone(), OpenStream(Some(stream)));
    if let Some(authorization) = proxy.basic_auth() {
        tunnel = tunnel.with_auth(authorization.clone());
    }
    Ok(tunnel.call(site).await?.into_inner())
}

async fn socks_tunnel(stream: Box<dyn Stream>, proxy: &Intercept, site: Uri) -> Result<Box<dyn Stream>, BoxError> {
    let mut socks = SocksV5::new(proxy.uri().clone(), OpenStream(Some(stream)));
    if let Some((user, password)) = proxy.raw_auth() {
        socks = socks.with_auth(user.to_owned(), password.to_owned());
    }
    Ok(socks.call(site).await?.into_inner())
}

/// hyper's tunnels want to connect to the proxy themselves. This hands them the stream that is open already.
struct OpenStream(Option<Box<dyn Stream>>);

impl Service<Uri> for OpenStream {
    type Response = TokioIo<Box<dyn Stream>>;
    type Error = io::Error;
    type Future = Ready<io::Result<Self::Response>>;

    fn poll_ready(&mut self, _: &mut Context) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, _proxy: Uri) -> Self::Future {
        ready(self.0.take().map(TokioIo::new).ok_or(io::ErrorKind::NotConnected.into()))
    }
}
