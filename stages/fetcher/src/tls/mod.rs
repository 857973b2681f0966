//! Whom to trust, and the two TLS libraries: rustls, and OpenSSL for the lenient client. Both ask the same [`Trust`].

mod certificate;
mod issuers;
mod openssl_client;
mod signature_cache;
mod trust;

use std::sync::Arc;

use anyhow::Result;
use rustls::ClientConfig;
use rustls::client::Resumption;
use rustls::crypto::aws_lc_rs::default_provider;

pub use self::issuers::{MAX_ISSUER_BYTES, MissingIssuer};
pub use self::openssl_client::OpenSslClient;
pub use self::trust::Trust;

const CACHED_SESSIONS: usize = 16_384;

pub fn rustls_config(trust: Arc<Trust>) -> Result<ClientConfig> {
    let provider = Arc::new(default_provider());
    let builder = ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions()?;
    let mut config = builder.dangerous().with_custom_certificate_verifier(trust).with_no_client_auth();
    config.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
    config.resumption = Resumption::in_memory_sessions(CACHED_SESSIONS);
    Ok(config)
}
