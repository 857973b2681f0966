//! One request, under one deadline. Nothing else in Seine touches the web.

use std::net::IpAddr;
use std::time::Duration;

use anyhow::Result;
use bytes::Bytes;
use reqwest::header::{self, HeaderMap};
use reqwest::{Client, Proxy, Version, redirect, retry};
use rustls::ClientConfig;
use seine_model::duration::HumanDuration;
use seine_model::job::Job;
use seine_model::message::Target;
use seine_model::row::{Cause, FetchError, Truncation};
use seine_model::url::{Kind, MAX_SITEMAP_BYTES};
use tokio::time::{Instant, timeout_at};
use url::{Host, Url};

use crate::classify::{classify, too_many_headers};
use crate::guard::Guard;
use crate::memory::Share;
use crate::meters::{Meters, Timed};
use crate::pool::{IDLE_TIMEOUT, Loan, Pool};
use crate::proxy::ProxyUrl;
use crate::request::{self, bad};
use crate::resolver::Resolver;
use crate::{FetcherSettings, tls};

pub const MAX_HEADERS: usize = 500;
pub const MAX_HEADER_BYTES: u32 = 256 * 1024;
/// How a tunnel and SOCKS report wrong credentials. Their errors have no public type.
const REFUSALS: [&str; 2] = ["proxy authorization required", "credentials not accepted"];
/// A promised length is only the site's word, so no more than this is set aside for it.
const MAX_RESERVED_BYTES: u64 = 256 * 1024;

pub struct Web {
    pool: Pool<Client>,
    tls: ClientConfig,
    resolver: Resolver,
    timed_connect: Timed<()>,
    guard: Guard,
    proxy: Option<ProxyUrl>,
    timeout: HumanDuration,
    connect_timeout: Duration,
    max_body: usize,
}

/// A visit's hold on the connections of the origin that it last asked.
pub type Connection<'a> = Option<Loan<'a, Client>>;

pub struct Received {
    pub status: u16,
    pub protocol: &'static str,
    pub ip: Option<IpAddr>,
    pub headers: HeaderMap,
    /// As the server encoded it.
    pub payload: Bytes,
    pub truncated: Option<Truncation>,
    pub first_byte: Duration,
}

impl Web {
    pub fn new(settings: &FetcherSettings, meters: &Meters) -> Result<Self> {
        let guard = Guard { allow_private: settings.allow_private };
        Ok(Self {
            pool: Pool::new(settings.max_idle_connections),
            tls: tls::config()?,
            resolver: Resolver::new(guard, meters.dns.clone(), settings.proxy.as_ref().and_then(|it| it.0.host_str()))?,
            timed_connect: Timed((), meters.connect.clone()),
            guard,
            proxy: settings.proxy.clone(),
            timeout: settings.timeout,
            connect_timeout: settings.connect_timeout.duration(),
            max_body: usize::try_from(settings.max_body.as_u64())?,
        })
    }

    pub async fn get<'a>(
        &'a self,
        connection: &mut Connection<'a>,
        share: &mut Share<'_>,
        target: &Target,
        job: &Job,
    ) -> Result<Received, FetchError> {
        let (request, origin) = (request::build(self.admit(&target.url).await?, target, job)?, target.origin());
        let max_body = match target.lineage.kind {
            Kind::Sitemap => self.max_body.max(MAX_SITEMAP_BYTES as usize),
            _ => self.max_body,
        };
        let loan = match connection.take().filter(|loan| loan.origin == origin) {
            Some(loan) => loan,
            None => self.pool.borrow(origin, || self.client()).map_err(|error| classify(&error))?,
        };
        let started = Instant::now();
        let deadline = started + self.timeout.duration();
        let loan = connection.insert(loan);
        let mut response = timeout_at(deadline, loan.client.execute(request))
            .await
            .map_err(|_| FetchError::new(Cause::Timeout, format!("no response within {}", self.timeout)))?
            .map_err(|error| self.explain(&error))?;
        let first_byte = started.elapsed();
        loan.set_multiplexed(response.version() == Version::HTTP_2);
        self.check_head(&response)?;
        let (payload, truncated) = self.read_body(&mut response, share, max_body, deadline).await;
        Ok(Received {
            status: response.status().as_u16(),
            protocol: match response.version() {
                Version::HTTP_2 => "h2",
                Version::HTTP_10 => "http/1.0",
                _ => "http/1.1",
            },
            ip: response.remote_addr().filter(|_| self.proxy.is_none()).map(|address| address.ip()),
            headers: std::mem::take(response.headers_mut()),
            payload: payload.into(),
            truncated,
            first_byte,
        })
    }

    /// Posts JSON, and gives the status.
    pub async fn post(
        &self,
        url: &str,
        headers: &[(&str, String)],
        body: String,
        timeout: Duration,
    ) -> Result<u16, FetchError> {
        let url = self.admit(url).await?;
        let origin = url.origin().ascii_serialization();
        let loan = self.pool.borrow(&origin, || self.client()).map_err(|error| classify(&error))?;
        let request = loan.client.post(url).timeout(timeout).header(header::CONTENT_TYPE, "application/json");
        let request = headers.iter().fold(request, |request, (name, value)| request.header(*name, value));
        Ok(request.body(body).send().await.map_err(|error| self.explain(&error))?.status().as_u16())
    }

    async fn admit(&self, url: &str) -> Result<Url, FetchError> {
        let url = Url::parse(url).map_err(|error| bad(&error))?;
        // An address in the URL never reaches the resolver.
        let literal: Option<IpAddr> = match url.host() {
            Some(Host::Ipv4(address)) => Some(address.into()),
            Some(Host::Ipv6(address)) => Some(address.into()),
            _ => None,
        };
        self.guard.admit(literal).map_err(|error| FetchError::new(Cause::PrivateAddress, error.to_string()))?;
        // Nor does a name that is handed to a proxy.
        if let Some(name) = url.domain().filter(|_| self.proxy.is_some()) {
            self.resolver.vet(name).await.map_err(|error| classify(&*error))?;
        }
        Ok(url)
    }

    fn explain(&self, error: &reqwest::Error) -> FetchError {
        let problem = classify(error);
        match &self.proxy {
            Some(proxy) if REFUSALS.iter().any(|words| problem.detail.contains(words)) => refusal_by(proxy),
            Some(proxy) => FetchError::new(problem.cause, format!("{} (through the proxy {proxy:?})", problem.detail)),
            None => problem,
        }
    }

    fn check_head(&self, response: &reqwest::Response) -> Result<(), FetchError> {
        // That is not the site's answer, and for a robots.txt it would pass for having no rules.
        if let Some(proxy) = self.proxy.as_ref().filter(|_| response.status() == 407) {
            return Err(refusal_by(proxy));
        }
        let headers = response.headers();
        let bytes: usize = headers.iter().map(|(name, value)| name.as_str().len() + value.len()).sum();
        if headers.len() > MAX_HEADERS || bytes > MAX_HEADER_BYTES as usize { Err(too_many_headers()) } else { Ok(()) }
    }

    async fn read_body(
        &self,
        response: &mut reqwest::Response,
        share: &mut Share<'_>,
        max_body: usize,
        mut deadline: Instant,
    ) -> (Vec<u8>, Option<Truncation>) {
        let mut body = Vec::with_capacity(response.content_length().unwrap_or(0).min(MAX_RESERVED_BYTES) as usize);
        let mut last_data = Instant::now();
        let cut = loop {
            match timeout_at(deadline, response.chunk()).await {
                Ok(Ok(None)) => break None,
                Ok(Ok(Some(chunk))) => {
                    let room = max_body - body.len();
                    body.extend_from_slice(&chunk[..chunk.len().min(room)]);
                    let arrived = Instant::now();
                    share.cover(body.len()).await;
                    last_data = Instant::now();
                    // Our own wait does not count against the site.
                    deadline += last_data - arrived;
                    if chunk.len() > room {
                        break Some(Truncation::Length);
                    }
                }
                Ok(Err(_)) => break Some(Truncation::Disconnect),
                // A body that is slow would be as slow again. One that stopped may not stop again.
                Err(_) if last_data.elapsed() > self.timeout.duration() / 2 => break Some(Truncation::Stall),
                Err(_) => break Some(Truncation::Time),
            }
        };
        (body, cut)
    }

    /// Redirects and retries are requests too, and must go through a visit.
    fn client(&self) -> reqwest::Result<Client> {
        let builder = match &self.proxy {
            Some(ProxyUrl(url)) => Client::builder().proxy(Proxy::all(url.clone())?),
            None => Client::builder().no_proxy(),
        };
        builder
            .tls_backend_preconfigured(self.tls.clone())
            .dns_resolver(self.resolver.clone())
            .connector_layer(self.timed_connect.clone())
            .redirect(redirect::Policy::none())
            .retry(retry::never())
            .no_gzip()
            .no_deflate()
            .no_brotli()
            .no_zstd()
            .connect_timeout(self.connect_timeout)
            .pool_idle_timeout(IDLE_TIMEOUT)
            .http1_title_case_headers()
            .http1_max_headers(MAX_HEADERS)
            .http1_allow_obsolete_multiline_headers_in_responses(true)
            .http1_allow_spaces_after_header_name_in_responses(true)
            .http1_ignore_invalid_headers_in_responses(true)
            // Above our own limit, whose refusal says more than a reset stream does.
            .http2_max_header_list_size(4 * MAX_HEADER_BYTES)
            .build()
    }
}

fn refusal_by(proxy: &ProxyUrl) -> FetchError {
    FetchError::new(Cause::Proxy, format!("{proxy:?} wants a user:password@ that it knows"))
}
