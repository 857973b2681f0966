//! Whether a server's certificate is trusted: by its chain to an authority, or because the operator has listed it.

use std::collections::HashSet;
use std::fmt;
use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::aws_lc_rs::default_provider;
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, DigitallySignedStruct, Error, OtherError, RootCertStore, SignatureScheme};

use super::certificate;
use super::issuers::{Issuers, MAX_URLS, MissingIssuer};
use super::signature_cache::with_caching;

pub struct Trust {
    authorities: RootCertStore,
    /// Every certificate that was loaded. A server may show one of these as its own.
    listed: HashSet<Vec<u8>>,
    issuers: Issuers,
    algorithms: WebPkiSupportedAlgorithms,
    /// For a job with `insecure`.
    pub accepts_any: bool,
}

impl Trust {
    /// Trusts the system's certificates, or those in `SSL_CERT_FILE` and `SSL_CERT_DIR`.
    pub fn load() -> Self {
        let certificates = rustls_native_certs::load_native_certs().certs;
        if certificates.is_empty() {
            tracing::warn!(
                "no certificate authority is trusted, so HTTPS will fail: install ca-certificates or set SSL_CERT_FILE"
            );
        }
        let listed = certificates.iter().map(|certificate| certificate.to_vec()).collect();
        let mut authorities = RootCertStore::empty();
        // rustls would let any root sign for other sites, also one that says that it is no authority.
        authorities.add_parsable_certificates(certificates.into_iter().filter(|listed| !is_only_a_leaf(listed)));

        let mut algorithms = default_provider().signature_verification_algorithms;
        // Only chains are checked with `all`. A handshake's own signature never comes twice.
        algorithms.all = with_caching(algorithms.all);
        Self { authorities, listed, issuers: Issuers::new(), algorithms, accepts_any: false }
    }

    pub fn in_anyone() -> Self {
        Self {
            authorities: RootCertStore::empty(),
            listed: HashSet::new(),
            issuers: Issuers::new(),
            algorithms: default_provider().signature_verification_algorithms,
            accepts_any: true,
        }
    }

    /// `sent` is what the server sent after its own certificate. The name and the dates are checked on every path.
    pub fn verify(
        &self,
        leaf: &CertificateDer,
        sent: &[CertificateDer],
        name: &ServerName,
        now: UnixTime,
    ) -> Result<(), Error> {
        if self.accepts_any {
            return Ok(());
        }
        let flaw = match self.check_chain(leaf, sent, now) {
            Ok(parsed) => return verify_server_name(&parsed, name),
            Err(flaw) => flaw,
        };
        if !certificate::is_current(leaf, now) {
            return Err(flaw);
        }
        if self.listed.contains(&leaf[..]) {
            return certificate::check_listed_name(leaf, name);
        }
        // No issuer can mend a wrong name, so none is fetched for it.
        if verify_server_name(&ParsedCertificate::try_from(leaf)?, name).is_err() {
            return Err(flaw);
        }

        let known = self.issuers.known_for(leaf, sent);
        let Err(flaw) = self.check_chain(leaf, &known.intermediates, now) else { return Ok(()) };
        if known.next_url.is_none() {
            return Err(flaw);
        }
        let sent = sent.iter().map(|certificate| certificate.clone().into_owned()).collect();
        let missing = MissingIssuer { leaf: leaf.clone().into_owned(), sent };
        Err(CertificateError::Other(OtherError(Arc::new(missing))).into())
    }

    /// Downloads issuers until the chain leads to an authority, or until there is none left to try.
    pub async fn fetch_issuers<F>(&self, missing: &MissingIssuer, download: impl Fn(String) -> F)
    where
        F: Future<Output = Option<Vec<u8>>>,
    {
        for _ in 0..MAX_URLS {
            let known = self.issuers.known_for(&missing.leaf, &missing.sent);
            if self.check_chain(&missing.leaf, &known.intermediates, UnixTime::now()).is_ok() {
                return;
            }
            let Some(url) = known.next_url else { return };
            self.issuers.add(&url, download(url.clone())).await;
        }
    }

    fn check_chain<'a>(
        &self,
        leaf: &'a CertificateDer<'a>,
        intermediates: &[CertificateDer],
        now: UnixTime,
    ) -> Result<ParsedCertificate<'a>, Error> {
        let leaf = ParsedCertificate::try_from(leaf)?;
        verify_server_cert_signed_by_trust_anchor(&leaf, &self.authorities, intermediates, now, self.algorithms.all)?;
        Ok(leaf)
    }
}

/// Whether the certificate lacks `CA:TRUE`. One of version 1 cannot say so, and counts as an authority.
///
/// rustls has no call for this. But when it checks a server's certificate, it looks at the dates, then refuses an
/// authority, and only then looks at the purpose and the issuer.
fn is_only_a_leaf(certificate: &CertificateDer) -> bool {
    use CertificateError::{ExpiredContext, InvalidPurposeContext, NotValidYetContext, UnknownIssuer};

    let Ok(parsed) = ParsedCertificate::try_from(certificate) else { return false };
    let check_at = |time| verify_server_cert_signed_by_trust_anchor(&parsed, &RootCertStore::empty(), &[], time, &[]);
    let result = match check_at(UnixTime::now()) {
        Err(Error::InvalidCertificate(ExpiredContext { not_after, .. })) => check_at(not_after),
        Err(Error::InvalidCertificate(NotValidYetContext { not_before, .. })) => check_at(not_before),
        result => result,
    };
    matches!(result, Err(Error::InvalidCertificate(UnknownIssuer | InvalidPurposeContext { .. })))
}

impl ServerCertVerifier for Trust {
    fn verify_server_cert(
        &self,
        leaf: &CertificateDer,
        sent: &[CertificateDer],
        name: &ServerName,
        _ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        self.verify(leaf, sent, name, now)?;
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls12_signature(message, leaf, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls13_signature(message, leaf, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

/// rustls asks this of a verifier.
impl fmt::Debug for Trust {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.debug_struct("Trust").finish_non_exhaustive()
    }
}
