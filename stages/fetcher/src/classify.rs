//! What went wrong with a request, from the types in its chain of errors.

use std::error::Error;
use std::io;

use hickory_resolver::net::{DnsError, NetError};
use jiff::Timestamp;
use rustix::io::Errno;
use rustls::CertificateError;
use seine_model::row::{Cause, FetchError};
use seine_rules::address_guard::PrivateAddress;

use crate::lenient::LenientError;
use crate::lenient::head::{HeadError, MAX_HEADER_BYTES, MAX_HEADERS};
use crate::tls::MissingIssuer;

const MAX_DETAIL_CHARS: usize = 300;

pub type AnyError = dyn Error + 'static;
pub type BoxError = Box<dyn Error + Send + Sync>;

/// The outermost error of a type that we know decides. If there is none, the client's own classes do.
pub fn classify(error: &AnyError) -> FetchError {
    let chain: Vec<&AnyError> = chain_of(error).collect();
    let mut classified = match chain.iter().find_map(|&error| by_type(error)) {
        Some(known) => known,
        None => FetchError::new(cause_by_client(error), chain.last().unwrap_or(&error).to_string()),
    };
    classified.detail = classified.detail.chars().take(MAX_DETAIL_CHARS).collect();
    classified
}

pub fn too_many_headers() -> FetchError {
    let detail = format!("the response has more than {MAX_HEADERS} headers, or {} KiB of them", MAX_HEADER_BYTES >> 10);
    FetchError::new(Cause::HeaderLimit, detail)
}

/// The error, its cause, the cause of that, and so on.
pub fn chain_of(error: &AnyError) -> impl Iterator<Item = &AnyError> {
    std::iter::successors(Some(error), |&error| inner(error))
}

/// The outermost error of the type `T` in the chain.
pub fn find_in<T: Error + 'static>(error: &AnyError) -> Option<&T> {
    chain_of(error).find_map(|error| error.downcast_ref())
}

/// `io::Error::source` skips the error that it wraps.
fn inner(error: &AnyError) -> Option<&AnyError> {
    match error.downcast_ref::<io::Error>() {
        Some(io) => io.get_ref().map(|wrapped| wrapped as _),
        None => error.source(),
    }
}

fn by_type(error: &AnyError) -> Option<FetchError> {
    if let Some(dns_error) = error.downcast_ref::<NetError>() {
        return Some(from_dns(dns_error));
    }
    if let Some(tls_error) = error.downcast_ref::<rustls::Error>() {
        return Some(from_tls(tls_error));
    }
    if error.downcast_ref().is_some_and(hyper::Error::is_parse_too_large) {
        return Some(too_many_headers());
    }
    if matches!(error.downcast_ref(), Some(HeadError::TooLarge)) {
        return Some(too_many_headers());
    }
    if error.is::<PrivateAddress>() {
        return Some(FetchError::new(Cause::PrivateAddress, error.to_string()));
    }
    if error.downcast_ref().is_some_and(is_our_shortage) {
        return Some(FetchError::new(Cause::Overload, error.to_string()));
    }
    None
}

fn from_dns(error: &NetError) -> FetchError {
    match error {
        NetError::Dns(DnsError::NoRecordsFound(_)) => {
            FetchError::new(Cause::NoSuchHost, "the name has no address in DNS")
        }
        NetError::Io(io) if is_our_shortage(io) => FetchError::new(Cause::Overload, error.to_string()),
        _ => FetchError::new(Cause::Dns, error.to_string()),
    }
}

fn from_tls(error: &rustls::Error) -> FetchError {
    match error {
        rustls::Error::InvalidCertificate(flaw) => FetchError::new(Cause::Certificate, describe(flaw)),
        _ => FetchError::new(Cause::Tls, error.to_string()),
    }
}

fn cause_by_client(error: &AnyError) -> Cause {
    if let Some(error) = error.downcast_ref::<LenientError>() {
        return error.cause();
    }
    match error.downcast_ref::<reqwest::Error>() {
        Some(error) if error.is_timeout() => Cause::Timeout,
        Some(error) if error.is_connect() => Cause::Connect,
        Some(error) if error.is_builder() => Cause::BadRequest,
        _ => Cause::Connection,
    }
}

fn describe(flaw: &CertificateError) -> String {
    const UNTRUSTED: &str = "no trusted authority has signed the certificate, or the server leaves out an \
        intermediate one: to trust another authority, name it in SSL_CERT_FILE";
    match flaw {
        CertificateError::UnknownIssuer => UNTRUSTED.to_owned(),
        CertificateError::Other(other) if other.0.is::<MissingIssuer>() => UNTRUSTED.to_owned(),
        // A certificate that signs itself mostly gives this. rustls has no variant for it, and passes on webpki's name.
        CertificateError::Other(other) if other.to_string().contains("CaUsedAsEndEntity") => UNTRUSTED.to_owned(),
        CertificateError::ExpiredContext { not_after, .. } => {
            let end = Timestamp::from_second(not_after.as_secs() as i64).unwrap_or_default();
            format!("the certificate expired at {end}")
        }
        other => format!("the certificate is not valid: {other}"),
    }
}

/// Whether this machine has run out of files, buffers or memory.
fn is_our_shortage(error: &io::Error) -> bool {
    matches!(Errno::from_io_error(error), Some(Errno::MFILE | Errno::NFILE | Errno::NOBUFS | Errno::NOMEM))
}
