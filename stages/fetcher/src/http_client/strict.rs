//! The strict client, which every origin gets first: reqwest, with hyper and rustls.

use reqwest::{Client, Proxy, Request, Version, redirect, retry};

use super::{HttpClient, KeptClient, Started};
use crate::body_reader::BodySource;
use crate::classify::BoxError;
use crate::lenient::head::{Head, MAX_HEADER_BYTES, MAX_HEADERS};
use crate::overrides::Overrides;
use crate::pool::IDLE_TIMEOUT;
use crate::proxy::ProxyUrl;

/// This much of a body is buffered while it waits for the body budget, which does not count it. hyper would allow 2 MiB.
const HTTP2_WINDOW_BYTES: u32 = 256 << 10;

impl HttpClient {
    pub(super) async fn send_strictly<'a>(
        &'a self,
        kept: &mut KeptClient<'a>,
        origin: &str,
        overrides: Overrides,
        request: Request,
    ) -> Result<Started, BoxError> {
        kept.lenient = None;
        // Another origin's client goes back to the pool first.
        let pooled = match kept.strict.take().filter(|pooled| pooled.origin == origin) {
            Some(pooled) => pooled,
            None => self.pool.borrow(origin, || self.new_client(overrides))?,
        };
        let pooled = kept.strict.insert(pooled);
        let mut response = pooled.client.execute(request).await?;
        pooled.set_multiplexed(response.version() == Version::HTTP_2);

        let headers = std::mem::take(response.headers_mut());
        let head = Head { status: response.status().as_u16(), version: response.version(), headers };
        // Behind a proxy, the address that we see is the proxy's and not the site's.
        let ip = if self.proxy.is_some() { None } else { response.remote_addr().map(|address| address.ip()) };
        Ok(Started { head, ip, body: BodySource::Strict(response) })
    }

    /// The client follows no redirect and retries nothing, since those are requests too, and must go through a visit.
    /// Nor does it decode bodies, which are archived as the server encoded them.
    pub(super) fn new_client(&self, overrides: Overrides) -> reqwest::Result<Client> {
        let tls = if overrides.is_insecure { &self.insecure_tls } else { &self.tls };
        let builder = match &self.proxy {
            Some(ProxyUrl(url)) => Client::builder().proxy(Proxy::all(url.clone())?),
            None => Client::builder().no_proxy(),
        };
        builder
            .tls_backend_preconfigured(tls.clone())
            .dns_resolver(self.resolver.with_fixed_address(overrides.address))
            .connector_layer(self.connect_timing.clone())
            .redirect(redirect::Policy::none())
            .retry(retry::never())
            .no_gzip()
            .no_deflate()
            .no_brotli()
            .no_zstd()
            .connect_timeout(self.connect_timeout)
            .pool_idle_timeout(IDLE_TIMEOUT)
            .http2_initial_stream_window_size(HTTP2_WINDOW_BYTES)
            .http1_title_case_headers()
            // hyper has one error for too many headers and for some invalid lengths, so that error costs a second
            // request. This is above our own limit, which does not.
            .http1_max_headers(2 * MAX_HEADERS)
            .http1_allow_obsolete_multiline_headers_in_responses(true)
            .http1_allow_spaces_after_header_name_in_responses(true)
            .http1_ignore_invalid_headers_in_responses(true)
            // This is above our own limit, whose error says more than a reset stream does.
            .http2_max_header_list_size(4 * MAX_HEADER_BYTES as u32)
            .build()
    }
}
