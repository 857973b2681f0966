//! TLS by the system's OpenSSL, which has the TLS 1.2 suites that browsers still take and rustls lacks.

use std::pin::Pin;
use std::sync::{Arc, LazyLock};

use openssl::error::ErrorStack;
use openssl::ssl::{Ssl, SslContext, SslMethod, SslMode, SslOptions, SslVerifyMode, SslVersion};
use rustls::pki_types::{ServerName, UnixTime};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_openssl::SslStream;
use url::Host;

use super::{Trust, certificate};
use crate::connection_times::{self, Step};
use crate::lenient::LenientError;

/// The suites that Chromium offers for TLS 1.2, in its order.
const TLS_12_SUITES: &str = "ECDHE-ECDSA-AES128-GCM-SHA256:ECDHE-RSA-AES128-GCM-SHA256:ECDHE-ECDSA-AES256-GCM-SHA384:\
    ECDHE-RSA-AES256-GCM-SHA384:ECDHE-ECDSA-CHACHA20-POLY1305:ECDHE-RSA-CHACHA20-POLY1305:ECDHE-RSA-AES128-SHA:\
    ECDHE-RSA-AES256-SHA:AES128-GCM-SHA256:AES256-GCM-SHA384:AES128-SHA:AES256-SHA";
const TLS_13_SUITES: &str = "TLS_AES_128_GCM_SHA256:TLS_AES_256_GCM_SHA384:TLS_CHACHA20_POLY1305_SHA256";
const GROUPS: &str = "X25519:P-256:P-384";
/// OpenSSL's `SSL_OP_LEGACY_SERVER_CONNECT`, for which the crate has no name.
const LEGACY_SERVER_CONNECT: SslOptions = SslOptions::from_bits_retain(0x4);

/// Most crawls never need it, and so do not pay for starting OpenSSL.
static CONTEXT: LazyLock<Result<SslContext, ErrorStack>> = LazyLock::new(new_context);

#[derive(Clone)]
pub struct OpenSslClient {
    pub trust: Arc<Trust>,
}

impl OpenSslClient {
    /// Gives the stream only once the server's certificate is verified.
    pub async fn connect<S>(&self, host: Host<&str>, stream: S) -> Result<SslStream<S>, LenientError>
    where
        S: AsyncRead + AsyncWrite + Unpin,
    {
        let name = match host {
            Host::Domain(name) => ServerName::try_from(name.trim_end_matches('.')).map_err(LenientError::connect)?,
            Host::Ipv4(address) => ServerName::from(address),
            Host::Ipv6(address) => ServerName::from(address),
        };
        connection_times::note(Step::HandshakeBegan);
        let mut stream = new_stream(&name, stream).map_err(LenientError::connect)?;
        Pin::new(&mut stream).connect().await.map_err(LenientError::Handshake)?;

        let chain = stream.ssl().peer_cert_chain().map(certificate::to_der).unwrap_or_default();
        let Some((leaf, sent)) = chain.split_first() else {
            return Err(LenientError::connect(rustls::Error::NoCertificatesPresented));
        };
        self.trust.verify(leaf, sent, &name, UnixTime::now()).map_err(LenientError::connect)?;
        Ok(stream)
    }
}

fn new_stream<S: AsyncRead + AsyncWrite>(name: &ServerName, stream: S) -> Result<SslStream<S>, ErrorStack> {
    let context = CONTEXT.as_ref().map_err(ErrorStack::clone)?;
    let mut ssl = Ssl::new(context)?;
    if let ServerName::DnsName(name) = name {
        ssl.set_hostname(name.as_ref())?;
    }
    SslStream::new(ssl, stream)
}

fn new_context() -> Result<SslContext, ErrorStack> {
    let mut context = SslContext::builder(SslMethod::tls_client())?;
    context.set_min_proto_version(Some(SslVersion::TLS1_2))?;
    // Level 2 rules out signatures with SHA-1, whatever the system's own settings are.
    context.set_security_level(2);
    context.set_cipher_list(TLS_12_SUITES)?;
    context.set_ciphersuites(TLS_13_SUITES)?;
    context.set_groups_list(GROUPS)?;
    context.set_alpn_protos(b"\x08http/1.1")?;
    // OpenSSL still checks that the server holds its certificate's key. `connect` checks the certificate, so that both
    // libraries trust the same ones. Without renegotiation, the certificate cannot change after that.
    context.set_verify(SslVerifyMode::NONE);
    context.set_options(SslOptions::NO_RENEGOTIATION | SslOptions::NO_COMPRESSION);
    // Browsers connect to servers that lack RFC 5746, and take a close without close_notify for a close.
    context.set_options(LEGACY_SERVER_CONNECT | SslOptions::IGNORE_UNEXPECTED_EOF);
    context.set_mode(SslMode::AUTO_RETRY | SslMode::ACCEPT_MOVING_WRITE_BUFFER | SslMode::ENABLE_PARTIAL_WRITE);
    Ok(context.build())
}
