//! Whom to trust, and the two TLS libraries: rustls, and OpenSSL for the lenient client. Both ask the same [`Trust`].

mod certificate;
mod issuers;
mod openssl_client;
mod sessions;
mod signature_cache;
mod trust;

use std::sync::Arc;

use anyhow::Result;
use rustls::ClientConfig;
use rustls::client::{ClientSessionMemoryCache, Resumption};
use rustls::crypto::aws_lc_rs::default_provider;

pub use self::issuers::{MAX_ISSUER_BYTES, MissingIssuer};
pub use self::openssl_client::OpenSslClient;
use self::sessions::Sessions;
pub use self::trust::Trust;

const CACHED_SESSIONS: usize = 16_384;
/// Only a job's own hosts go unchecked.
const CACHED_UNCHECKED_SESSIONS: usize = 64;

/// Each has its own sessions, since resuming one skips the check of the certificate.
pub fn rustls_config(trust: Arc<Trust>) -> Result<ClientConfig> {
    let sessions = if trust.accepts_any { CACHED_UNCHECKED_SESSIONS } else { CACHED_SESSIONS };
    let provider = Arc::new(default_provider());
    let builder = ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions()?;
    let mut config = builder.dangerous().with_custom_certificate_verifier(trust).with_no_client_auth();
    config.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
    config.resumption = Resumption::store(Arc::new(Sessions(ClientSessionMemoryCache::new(sessions))));
    Ok(config)
}
