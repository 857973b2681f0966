//! The requests that are no part of a visit: for a missing certificate, and to a webhook.

use std::time::Duration;

use reqwest::{Client, header};
use seine_model::row::FetchError;
use seine_model::{AGENT, VERSION};
use tokio::time::timeout;

use super::HttpClient;
use crate::classify::classify;
use crate::overrides::Overrides;
use crate::pool::PooledClient;
use crate::tls::MAX_ISSUER_BYTES;

const ISSUER_TIMEOUT: Duration = Duration::from_secs(5);
const MAX_ISSUER_REDIRECTS: usize = 3;

impl HttpClient {
    /// A certificate names this URL, so it is the site's word, and is guarded like a link.
    pub(super) async fn download_issuer(&self, url: String) -> Option<Vec<u8>> {
        // It must fail before the page's deadline does, or the failure would not be cached.
        let limit = ISSUER_TIMEOUT.min(self.timeout.duration() / 3);
        timeout(limit, self.download(url, MAX_ISSUER_BYTES)).await.ok()?
    }

    async fn download(&self, mut next_url: String, max_bytes: usize) -> Option<Vec<u8>> {
        for _ in 0..=MAX_ISSUER_REDIRECTS {
            let url = self.check_url(&next_url).await.ok()?;
            let pooled = self.client_for(&url.origin().ascii_serialization()).ok()?;
            let request = pooled.client.get(url.clone()).header(header::USER_AGENT, format!("{AGENT}/{VERSION}"));
            let mut response = request.send().await.ok()?;
            if response.status().is_redirection() {
                let location = response.headers().get(header::LOCATION)?.to_str().ok()?;
                next_url = url.join(location).ok()?.into();
                continue;
            }
            if !response.status().is_success() {
                return None;
            }
            let mut file = Vec::new();
            while let Some(chunk) = response.chunk().await.ok()? {
                if file.len() + chunk.len() > max_bytes {
                    return None;
                }
                file.extend_from_slice(&chunk);
            }
            return Some(file);
        }
        None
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

    fn client_for(&self, origin: &str) -> Result<PooledClient<'_, Client>, FetchError> {
        self.pool.borrow(origin, || self.new_client(Overrides::default())).map_err(|error| classify(&error))
    }
}
