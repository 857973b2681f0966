//! Intermediate certificates that servers leave out, from the URLs that their certificates give for them.
//!
//! They are only links on the way to a trusted authority, like those that a server sends, and never trusted themselves.

use std::sync::Arc;
use std::time::Duration;

use rustls::pki_types::CertificateDer;

use super::certificate;
use crate::expiring_cache::ExpiringCache;

pub const MAX_ISSUER_BYTES: usize = 64 * 1024;
/// No more URLs than this are followed for one server's chain.
pub const MAX_URLS: usize = 5;
const MAX_CERTIFICATES_A_URL: usize = 16;
const CACHED_URLS: usize = 1024;
const KEEP_CERTIFICATES_FOR: Duration = Duration::from_secs(24 * 3600);
const KEEP_FAILURE_FOR: Duration = Duration::from_secs(60);

/// A verifier cannot wait for a download. So it fails with this, and the handshake is repeated after the download.
#[derive(Debug, thiserror::Error)]
#[error("an intermediate certificate is missing")]
pub struct MissingIssuer {
    pub leaf: CertificateDer<'static>,
    pub sent: Vec<CertificateDer<'static>>,
}

/// What each URL gave. After a failure, that is no certificate.
pub struct Issuers(ExpiringCache<Arc<[CertificateDer<'static>]>>);

pub struct KnownIssuers {
    /// Those that the server sent, and those in the cache that they lead to.
    pub intermediates: Vec<CertificateDer<'static>>,
    /// The first URL on the way that has not been fetched.
    pub next_url: Option<String>,
}

impl Issuers {
    pub fn new() -> Self {
        Self(ExpiringCache::new(CACHED_URLS))
    }

    pub fn known_for(&self, leaf: &CertificateDer, sent: &[CertificateDer]) -> KnownIssuers {
        let intermediates = sent.iter().map(|certificate| certificate.clone().into_owned()).collect();
        let mut known = KnownIssuers { intermediates, next_url: None };
        // This is a stack, since it is mostly the last certificate of a chain whose issuer is missing.
        let mut urls = Vec::new();
        push_urls(&mut urls, std::slice::from_ref(leaf));
        push_urls(&mut urls, &sent[..sent.len().min(MAX_URLS)]);

        let mut followed = Vec::new();
        while followed.len() < MAX_URLS
            && let Some(url) = urls.pop()
        {
            if followed.contains(&url) {
                continue;
            }
            if let Some(fetched) = self.0.get(&url) {
                push_urls(&mut urls, &fetched);
                known.intermediates.extend_from_slice(&fetched);
            } else if known.next_url.is_none() {
                known.next_url = Some(url.clone());
            }
            followed.push(url);
        }
        known
    }

    /// Caches what `download` gives. Of several calls for one URL at a time, only one downloads.
    pub async fn add(&self, url: &str, download: impl Future<Output = Option<Vec<u8>>>) {
        let read = async {
            let mut certificates = download.await.map(|file| certificate::all_in(&file)).unwrap_or_default();
            certificates.truncate(MAX_CERTIFICATES_A_URL);
            tracing::debug!(issuer_url = url, found = certificates.len(), "an intermediate certificate was requested");
            let lifetime = if certificates.is_empty() { KEEP_FAILURE_FOR } else { KEEP_CERTIFICATES_FOR };
            (certificates.into(), lifetime)
        };
        self.0.fill(url, read).await;
    }
}

/// In reverse, so that a certificate's first URL is taken from the stack first.
fn push_urls(stack: &mut Vec<String>, certificates: &[CertificateDer]) {
    for certificate in certificates {
        stack.extend(certificate::issuer_urls(certificate).into_iter().rev());
    }
}
