//! What rustls does not tell of a certificate. OpenSSL reads it, and only after the usual check has failed.

use openssl::asn1::Asn1Time;
use openssl::nid::Nid;
use openssl::pkcs7::Pkcs7;
use openssl::x509::{X509, X509Ref};
use rustls::client::verify_server_name;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, Error};
use seine_model::url::MAX_URL_LENGTH;

/// Whether `now` is within the certificate's dates.
pub fn is_current(certificate: &CertificateDer, now: UnixTime) -> bool {
    let Ok(certificate) = X509::from_der(certificate) else { return false };
    let Ok(now) = Asn1Time::from_unix(now.as_secs() as _) else { return false };
    certificate.not_before() <= now && certificate.not_after() >= now
}

/// Checks the name of a certificate that the operator has listed.
///
/// `openssl req -x509` writes no alternative names unless it is told to. Then the common name counts, as in curl.
pub fn check_listed_name(certificate: &CertificateDer, name: &ServerName) -> Result<(), Error> {
    let read = X509::from_der(certificate).map_err(|_| CertificateError::BadEncoding)?;
    if read.subject_alt_names().is_some() {
        return verify_server_name(&ParsedCertificate::try_from(certificate)?, name);
    }
    for common_name in read.subject_name().entries_by_nid(Nid::COMMONNAME) {
        if common_name.data().as_slice().eq_ignore_ascii_case(name.to_str().as_bytes()) {
            return Ok(());
        }
    }
    Err(CertificateError::NotValidForName.into())
}

/// Where the certificate says that its issuer's can be fetched (RFC 5280, 4.2.2.1).
pub fn issuer_urls(certificate: &CertificateDer) -> Vec<String> {
    let mut urls = Vec::new();
    let Ok(certificate) = X509::from_der(certificate) else { return urls };
    for access in certificate.authority_info().into_iter().flatten() {
        if access.method().nid() == Nid::AD_CA_ISSUERS
            && let Some(url) = access.location().uri()
            && url.len() <= MAX_URL_LENGTH
            && (url.starts_with("http://") || url.starts_with("https://"))
        {
            urls.push(url.to_owned());
        }
    }
    urls
}

/// The certificates in a file, which has them bare or in PKCS #7, and as DER or as PEM.
pub fn all_in(file: &[u8]) -> Vec<CertificateDer<'static>> {
    if let Ok(certificate) = X509::from_der(file) {
        return to_der([&*certificate]);
    }
    if let Some(bundle) = pkcs7_in(file)
        && let Some(certificates) = bundle.signed().and_then(|signed| signed.certificates())
    {
        return to_der(certificates);
    }
    CertificateDer::pem_slice_iter(file).map_while(Result::ok).collect()
}

fn pkcs7_in(file: &[u8]) -> Option<Pkcs7> {
    if let Ok(bundle) = Pkcs7::from_der(file) {
        return Some(bundle);
    }
    // For PEM with this header, OpenSSL would ask for a password at the terminal.
    if String::from_utf8_lossy(file).contains("Proc-Type") {
        return None;
    }
    Pkcs7::from_pem(file).ok()
}

/// It stops at one that cannot be written, so that no other certificate takes the place of a chain's first.
pub fn to_der<'a>(certificates: impl IntoIterator<Item = &'a X509Ref>) -> Vec<CertificateDer<'static>> {
    certificates.into_iter().map_while(|certificate| certificate.to_der().ok()).map(CertificateDer::from).collect()
}
