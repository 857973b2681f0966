//! One request, under one deadline. Nothing else in Seine touches the web.

mod own_requests;
mod strict;

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use bytes::Bytes;
use reqwest::header::{self, HeaderMap};
use reqwest::{Client, Request, Version};
use rustls::ClientConfig;
use seine_archive::Archive;
use seine_model::duration::HumanDuration;
use seine_model::failure::PermanentError;
use seine_model::job::Job;
use seine_model::message::Target;
use seine_model::row::{Cause, ConnectionTimes, FetchError, Truncation};
use seine_model::url::Kind;
use seine_rules::address_guard::AddressGuard;
use tokio::time::{Instant, timeout_at};
use url::{Host, Url};

use crate::body_budget::BodyPermit;
use crate::body_limits::BodyLimits;
use crate::body_reader::{BodyError, BodyReader, BodySource, Payload};
use crate::classify::{AnyError, BoxError, classify, too_many_headers};
use crate::expiring_cache::ExpiringCache;
use crate::fallback::{self, Fallback, Need};
use crate::large_body::{Destination, LargeBody};
use crate::lenient::head::{Head, MAX_HEADER_BYTES, MAX_HEADERS};
use crate::lenient::{self, Connector, IdleConnection, LenientError};
use crate::meters::{Meters, TimingLayer};
use crate::overrides::Overrides;
use crate::pool::{Pool, PooledClient};
use crate::proxy::ProxyUrl;
use crate::request::{self, Verb, bad_request};
use crate::resolver::Resolver;
use crate::tls::{self, OpenSslClient, Trust};
use crate::{FetcherSettings, connection_times};

/// How a tunnel and SOCKS report wrong credentials. Their errors have no public type.
const PROXY_REFUSALS: [&str; 2] = ["proxy authorization required", "credentials not accepted"];
const REMEMBERED_NEEDS: usize = 65_536;
/// After this long, an origin gets the strict client again, in case it has been mended.
const REMEMBER_NEED_FOR: Duration = Duration::from_secs(3600);

pub struct HttpClient {
    /// The strict clients, which every origin gets first.
    pool: Pool<Client>,
    lenient: Connector,
    /// The origins that get the lenient client.
    needs: ExpiringCache<Need>,
    trust: Arc<Trust>,
    tls: ClientConfig,
    /// The same two, for a job with `insecure`.
    trust_in_anyone: Arc<Trust>,
    insecure_tls: ClientConfig,
    pub resolver: Resolver,
    connect_timing: TimingLayer,
    guard: AddressGuard,
    proxy: Option<ProxyUrl>,
    timeout: HumanDuration,
    connect_timeout: Duration,
    max_body: u64,
    /// Large bodies are streamed into it.
    archive: Archive,
}

/// The client of the origin that a visit last asked. The visit keeps it, so that its connection stays open.
#[derive(Default)]
pub struct KeptClient<'a> {
    strict: Option<PooledClient<'a, Client>>,
    lenient: Option<IdleConnection>,
}

impl KeptClient<'_> {
    pub fn close(&mut self) {
        self.lenient = None;
        if let Some(pooled) = self.strict.take() {
            pooled.close();
        }
    }

    /// Tells the pool whether the visit's connection is worth keeping, should it be full.
    pub fn set_wanted_soon(&mut self, is_wanted_soon: bool) {
        if let Some(pooled) = &mut self.strict {
            pooled.is_wanted_soon = is_wanted_soon;
        }
    }
}

/// A response as it came.
pub struct Received {
    pub status: u16,
    pub protocol: &'static str,
    pub ip: Option<IpAddr>,
    pub headers: HeaderMap,
    /// As the server encoded it. Of a large body, it is the start.
    pub payload: Bytes,
    pub large: Option<Box<LargeBody>>,
    /// Only in an archival job.
    pub request_head: Option<Bytes>,
    pub truncated: Option<Truncation>,
    pub first_byte: Duration,
    pub connection: Option<ConnectionTimes>,
}

impl Received {
    pub fn length(&self) -> u64 {
        self.large.as_ref().map_or(self.payload.len() as u64, |large| large.length())
    }
}

pub struct Failure {
    pub error: FetchError,
    /// The site did answer, and the lenient client, which its origin now gets, may be able to read that.
    pub is_worth_a_second_request: bool,
    /// The archive has refused a large body, which is counted on the job too.
    pub own_error: Option<PermanentError>,
}

impl From<FetchError> for Failure {
    fn from(error: FetchError) -> Self {
        Self { error, is_worth_a_second_request: false, own_error: None }
    }
}

/// A response whose body is yet to be read.
struct Started {
    head: Head,
    ip: Option<IpAddr>,
    body: BodySource,
}

impl HttpClient {
    pub fn new(settings: &FetcherSettings, meters: &Meters, archive: Archive) -> Result<Self> {
        let guard = AddressGuard { allow_private: settings.allow_private };
        let proxy_host = settings.proxy.as_ref().and_then(|proxy| proxy.0.host_str());
        let resolver = Resolver::new(guard, meters.dns.clone(), proxy_host)?;
        let trust = Arc::new(Trust::load());
        let trust_in_anyone = Arc::new(Trust::in_anyone());
        let connect_timeout = settings.connect_timeout.duration();
        Ok(Self {
            pool: Pool::new(settings.max_idle_connections),
            lenient: Connector {
                resolver: resolver.clone(),
                tls: OpenSslClient { trust: trust.clone() },
                proxy: settings.proxy.clone(),
                timeout: connect_timeout,
                timing: meters.connect.clone(),
            },
            needs: ExpiringCache::new(REMEMBERED_NEEDS),
            tls: tls::rustls_config(trust.clone())?,
            trust,
            insecure_tls: tls::rustls_config(trust_in_anyone.clone())?,
            trust_in_anyone,
            resolver,
            connect_timing: TimingLayer(meters.connect.clone()),
            guard,
            proxy: settings.proxy.clone(),
            timeout: settings.timeout,
            connect_timeout,
            max_body: settings.max_body.as_u64(),
            archive,
        })
    }

    pub fn timeout(&self) -> Duration {
        self.timeout.duration()
    }

    /// Sends the site one request at most. The body of a link that is only checked is not read.
    pub async fn send<'a>(
        &'a self,
        kept: &mut KeptClient<'a>,
        permit: &mut BodyPermit<'_>,
        target: &Target,
        job: &Job,
        verb: Verb<'_>,
        cookies: &str,
    ) -> Result<Received, Failure> {
        let build_request = |url| request::build(url, target, job, verb, cookies);
        let overrides = Overrides::of(job, &target.url);
        let started = Instant::now();
        let timeout = self.timeout.duration();
        let deadline = started + timeout;
        let starting = connection_times::measure(self.start(kept, target, overrides, build_request));
        let (response, connection) = timeout_at(deadline, starting)
            .await
            .map_err(|_| FetchError::new(Cause::Timeout, format!("no response within {}", self.timeout)))?;
        let Started { head, ip, mut body } = response?;
        let first_byte = started.elapsed();
        self.check_head(&head)?;

        let mut payload = Payload::default();
        if target.lineage.kind != Kind::Link {
            let content_type = head.headers.get(header::CONTENT_TYPE).and_then(|value| value.to_str().ok());
            let limits = BodyLimits::of(target, &job.options, self.max_body).for_content_type(content_type);
            let destination = Destination { archive: &self.archive, job, url: &target.url };
            let reader = BodyReader { head: &head, source: &mut body, limits, destination, deadline, timeout };
            payload = reader.read(permit).await.map_err(|error| match error {
                BodyError::BadFraming(need) => {
                    let error = FetchError::new(Cause::Connection, "the body's framing breaks the rules of HTTP");
                    self.call_for_second_request(&overrides.key_for(target.origin()), need, error)
                }
                BodyError::CannotStore(error) => Failure {
                    // As an error of the connection it is retried, and at last gives a row that says why.
                    error: FetchError::new(Cause::Connection, error.to_string()),
                    is_worth_a_second_request: false,
                    own_error: Some(error),
                },
            })?;
            if let BodySource::Lenient(body) = body {
                kept.lenient = body.into_idle();
            }
        }
        let mut request_head = None;
        if job.options.archival {
            request_head =
                Some(request::head_for_the_archive(build_request(Url::parse(&target.url).map_err(bad_request)?)?));
        }
        Ok(Received {
            status: head.status,
            protocol: match head.version {
                Version::HTTP_2 => "h2",
                Version::HTTP_10 => "http/1.0",
                _ => "http/1.1",
            },
            ip,
            headers: head.headers,
            payload: payload.large.as_ref().map_or_else(|| payload.bytes.into(), |large| large.start.clone()),
            large: payload.large,
            request_head,
            truncated: payload.truncated,
            first_byte,
            connection,
        })
    }

    /// Gets as far as the response's head. It goes round again only after a handshake has failed, and twice at most.
    async fn start<'a>(
        &'a self,
        kept: &mut KeptClient<'a>,
        target: &Target,
        overrides: Overrides,
        build_request: impl Fn(Url) -> Result<Request, FetchError>,
    ) -> Result<Started, Failure> {
        if overrides.address.is_some() && self.proxy.is_some() {
            let cause = "`resolve` does not work through fetcher.proxy, which looks names up by itself";
            return Err(FetchError::new(Cause::BadRequest, cause).into());
        }
        let origin = &*overrides.key_for(target.origin());
        let mut need = self.needs.get(origin);
        let mut has_fetched_issuers = false;
        // Why rustls has failed, while OpenSSL is being tried.
        let mut rustls_error = None;
        loop {
            let request = build_request(self.check_url(&target.url).await?)?;
            let sent = match need {
                None => self.send_strictly(kept, origin, overrides, request).await,
                // The box keeps the rare path out of every visit's future.
                Some(need) => Box::pin(self.send_leniently(kept, overrides, request, need)).await,
            };
            let has_connected = match &sent {
                Ok(_) => true,
                Err(error) => error.downcast_ref().is_some_and(LenientError::has_connected),
            };
            if has_connected && rustls_error.take().is_some() {
                self.remember(origin, Need::OpenSsl);
            }
            let error = match sent {
                Ok(started) => return Ok(started),
                Err(error) => error,
            };

            let explained = self.explain(&*error);
            match fallback::after_failed_request(&*error) {
                Some(Fallback::FetchIssuers(missing)) if !has_fetched_issuers => {
                    has_fetched_issuers = true;
                    Box::pin(self.trust.fetch_issuers(missing, |url| self.download_issuer(url))).await;
                }
                Some(Fallback::HandshakeByOpenSsl) if need.is_none() && origin.starts_with("https:") => {
                    need = Some(Need::OpenSsl);
                    rustls_error = Some(explained);
                }
                Some(Fallback::SecondRequest(need)) => {
                    return Err(self.call_for_second_request(origin, need, explained));
                }
                _ => {
                    // One odd response must not cost the other pages of a site, which may speak only HTTP/2.
                    if need == Some(Need::Http1) || explained.cause == Cause::HeaderLimit {
                        self.needs.remove(origin);
                    }
                    // If OpenSSL got no further than rustls did, the words of rustls are the plainer ones.
                    return Err(match rustls_error {
                        Some(first) if explained.cause != Cause::Certificate => first.into(),
                        _ => explained.into(),
                    });
                }
            }
        }
    }

    async fn send_leniently(
        &self,
        kept: &mut KeptClient<'_>,
        overrides: Overrides,
        request: Request,
        need: Need,
    ) -> Result<Started, BoxError> {
        kept.strict = None;
        let mut connector = self.lenient.clone();
        connector.resolver = self.resolver.with_fixed_address(overrides.address);
        if overrides.is_insecure {
            connector.tls.trust = self.trust_in_anyone.clone();
        }
        let (head, body) = lenient::send(&connector, kept.lenient.take(), request, need).await?;
        Ok(Started { head, ip: body.ip(), body: BodySource::Lenient(Box::new(body)) })
    }

    fn call_for_second_request(&self, origin: &str, need: Need, error: FetchError) -> Failure {
        self.remember(origin, need);
        Failure { error, is_worth_a_second_request: true, own_error: None }
    }

    fn remember(&self, origin: &str, need: Need) {
        tracing::debug!(origin, ?need, "the origin gets the lenient client");
        self.needs.insert(origin, need, REMEMBER_NEED_FOR);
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
    fn explain(&self, error: &AnyError) -> FetchError {
        let error = classify(error);
        let Some(proxy) = &self.proxy else { return error };
        if PROXY_REFUSALS.iter().any(|words| error.detail.contains(words)) {
            return refusal_by(proxy);
        }
        FetchError::new(error.cause, format!("{} (through the proxy {proxy:?})", error.detail))
    }

    fn check_head(&self, head: &Head) -> Result<(), FetchError> {
        // A proxy's 407 is not the site's response, and for a robots.txt it would pass for having no rules.
        if let Some(proxy) = &self.proxy
            && head.status == 407
        {
            return Err(refusal_by(proxy));
        }
        let headers = &head.headers;
        let bytes: usize = headers.iter().map(|(name, value)| name.as_str().len() + value.len()).sum();
        if headers.len() > MAX_HEADERS || bytes > MAX_HEADER_BYTES {
            return Err(too_many_headers());
        }
        Ok(())
    }
}

fn refusal_by(proxy: &ProxyUrl) -> FetchError {
    FetchError::new(Cause::Proxy, format!("{proxy:?} wants a user:password@ that it knows"))
}
