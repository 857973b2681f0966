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

use crate::address_guard::AddressGuard;
use crate::body_budget::BodyPermit;
use crate::classify::{classify, too_many_headers};
use crate::meters::{Meters, TimingLayer};
use crate::pool::{IDLE_TIMEOUT, Pool, PooledClient};
use crate::proxy::ProxyUrl;
use crate::request::{self, bad_request};
use crate::resolver::Resolver;
use crate::{FetcherSettings, tls};

pub const MAX_HEADERS: usize = 500;
pub const MAX_HEADER_BYTES: u32 = 256 * 1024;
/// How a tunnel and SOCKS report wrong credentials. Their errors have no public type.
const PROXY_REFUSALS: [&str; 2] = ["proxy authorization required", "credentials not accepted"];
/// A promised length is only the site's word, so no more than this is set aside for it.
const MAX_RESERVED_BYTES: u64 = 256 * 1024;

pub struct HttpClient {
    pool: Pool<Client>,
    tls: ClientConfig,
    resolver: Resolver,
    connect_timing: TimingLayer,
    guard: AddressGuard,
    proxy: Option<ProxyUrl>,
    timeout: HumanDuration,
    connect_timeout: Duration,
    max_body: usize,
}

/// The client of the origin that a visit last asked. The visit keeps it, so that its connection stays open.
pub type KeptClient<'a> = Option<PooledClient<'a, Client>>;

/// A response as it came.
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

impl HttpClient {
    pub fn new(settings: &FetcherSettings, meters: &Meters) -> Result<Self> {
        let guard = AddressGuard { allow_private: settings.allow_private };
        let proxy_host = settings.proxy.as_ref().and_then(|proxy| proxy.0.host_str());
        Ok(Self {
            pool: Pool::new(settings.max_idle_connections),
            tls: tls::config()?,
            resolver: Resolver::new(guard, meters.dns.clone(), proxy_host)?,
            connect_timing: TimingLayer(meters.connect.clone()),
            guard,
            proxy: settings.proxy.clone(),
            timeout: settings.timeout,
            connect_timeout: settings.connect_timeout.duration(),
            max_body: usize::try_from(settings.max_body.as_u64())?,
        })
    }

    pub async fn get<'a>(
        &'a self,
        kept: &mut KeptClient<'a>,
        permit: &mut BodyPermit<'_>,
        target: &Target,
        job: &Job,
    ) -> Result<Received, FetchError> {
        let url = self.check_url(&target.url).await?;
        let request = request::build(url, target, job)?;
        // A sitemap may be as large as its protocol allows, whatever the limit on other bodies.
        let max_body = match target.lineage.kind {
            Kind::Sitemap => self.max_body.max(MAX_SITEMAP_BYTES as usize),
            _ => self.max_body,
        };
        // Another origin's client goes back to the pool first.
        let pooled = match kept.take().filter(|pooled| pooled.origin == target.origin()) {
            Some(pooled) => pooled,
            None => self.client_for(target.origin())?,
        };
        let pooled = kept.insert(pooled);

        let started = Instant::now();
        let deadline = started + self.timeout.duration();
        let mut response = timeout_at(deadline, pooled.client.execute(request))
            .await
            .map_err(|_| FetchError::new(Cause::Timeout, format!("no response within {}", self.timeout)))?
            .map_err(|error| self.explain(&error))?;
        let first_byte = started.elapsed();
        pooled.set_multiplexed(response.version() == Version::HTTP_2);
        self.check_head(&response)?;

        let (payload, truncated) = self.read_body(&mut response, permit, max_body, deadline).await;
        // Behind a proxy, the address that we see is the proxy's and not the site's.
        let ip = if self.proxy.is_some() { None } else { response.remote_addr().map(|address| address.ip()) };
        Ok(Received {
            status: response.status().as_u16(),
            protocol: match response.version() {
                Version::HTTP_2 => "h2",
                Version::HTTP_10 => "http/1.0",
                _ => "http/1.1",
            },
            ip,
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
        let url = self.check_url(url).await?;
        let origin = url.origin().ascii_serialization();
        let pooled = self.client_for(&origin)?;
        let mut request = pooled.client.post(url).timeout(timeout).header(header::CONTENT_TYPE, "application/json");
        for (name, value) in headers {
            request = request.header(*name, value);
        }
        let response = request.body(body).send().await.map_err(|error| self.explain(&error))?;
        Ok(response.status().as_u16())
    }

    /// Applies the address guard where the resolver cannot, because the connection will not ask it.
    async fn check_url(&self, url: &str) -> Result<Url, FetchError> {
        let url = Url::parse(url).map_err(bad_request)?;
        match url.host() {
            // An address in the URL is never looked up.
            Some(Host::Ipv4(address)) => self.check_address(address.into())?,
            Some(Host::Ipv6(address)) => self.check_address(address.into())?,
            // A proxy looks the name up by itself.
            Some(Host::Domain(name)) if self.proxy.is_some() => {
                self.resolver.check_addresses(name).await.map_err(|error| classify(&*error))?;
            }
            Some(Host::Domain(_)) | None => {}
        }
        Ok(url)
    }

    fn check_address(&self, address: IpAddr) -> Result<(), FetchError> {
        self.guard.check(address).map_err(|error| FetchError::new(Cause::PrivateAddress, error.to_string()))
    }

    /// Classifies the error, and names the proxy if there is one.
    fn explain(&self, error: &reqwest::Error) -> FetchError {
        let error = classify(error);
        let Some(proxy) = &self.proxy else { return error };
        if PROXY_REFUSALS.iter().any(|words| error.detail.contains(words)) {
            return refusal_by(proxy);
        }
        FetchError::new(error.cause, format!("{} (through the proxy {proxy:?})", error.detail))
    }

    fn check_head(&self, response: &reqwest::Response) -> Result<(), FetchError> {
        // A proxy's 407 is not the site's response, and for a robots.txt it would pass for having no rules.
        if let Some(proxy) = &self.proxy
            && response.status() == 407
        {
            return Err(refusal_by(proxy));
        }
        let headers = response.headers();
        let bytes: usize = headers.iter().map(|(name, value)| name.as_str().len() + value.len()).sum();
        if headers.len() > MAX_HEADERS || bytes > MAX_HEADER_BYTES as usize {
            return Err(too_many_headers());
        }
        Ok(())
    }

    /// Gives the body as far as it came, and why it is not whole if it is not.
    async fn read_body(
        &self,
        response: &mut reqwest::Response,
        permit: &mut BodyPermit<'_>,
        max_body: usize,
        mut deadline: Instant,
    ) -> (Vec<u8>, Option<Truncation>) {
        let mut body = Vec::with_capacity(response.content_length().unwrap_or(0).min(MAX_RESERVED_BYTES) as usize);
        let mut last_data = Instant::now();
        loop {
            let chunk = match timeout_at(deadline, response.chunk()).await {
                Ok(Ok(Some(chunk))) => chunk,
                Ok(Ok(None)) => return (body, None),
                Ok(Err(_)) => return (body, Some(Truncation::Disconnect)),
                Err(_deadline_passed) => {
                    // A body that is slow would be as slow again, but one that stalled is worth a retry.
                    let has_stalled = last_data.elapsed() > self.timeout.duration() / 2;
                    return (body, Some(if has_stalled { Truncation::Stall } else { Truncation::Time }));
                }
            };
            let room = max_body - body.len();
            body.extend_from_slice(&chunk[..chunk.len().min(room)]);
            let arrived = Instant::now();
            permit.grow_to(body.len()).await;
            last_data = Instant::now();
            // Our own wait for memory does not count against the site.
            deadline += last_data - arrived;
            if chunk.len() > room {
                return (body, Some(Truncation::Length));
            }
        }
    }

    fn client_for(&self, origin: &str) -> Result<PooledClient<'_, Client>, FetchError> {
        self.pool.borrow(origin, || self.new_client()).map_err(|error| classify(&error))
    }

    /// The client follows no redirect and retries nothing, since those are requests too, and must go through a visit.
    /// Nor does it decode bodies, which are archived as the server encoded them.
    fn new_client(&self) -> reqwest::Result<Client> {
        let builder = match &self.proxy {
            Some(ProxyUrl(url)) => Client::builder().proxy(Proxy::all(url.clone())?),
            None => Client::builder().no_proxy(),
        };
        builder
            .tls_backend_preconfigured(self.tls.clone())
            .dns_resolver(self.resolver.clone())
            .connector_layer(self.connect_timing.clone())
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
            // This is above our own limit, whose error says more than a reset stream does.
            .http2_max_header_list_size(4 * MAX_HEADER_BYTES)
            .build()
    }
}

fn refusal_by(proxy: &ProxyUrl) -> FetchError {
    FetchError::new(Cause::Proxy, format!("{proxy:?} wants a user:password@ that it knows"))
}
