//! What went wrong with a request, from the types in its chain of errors.

use std::error::Error;
use std::io;

use hickory_resolver::net::{DnsError, NetError};
use jiff::Timestamp;
use rustix::io::Errno;
use rustls::CertificateError;
use seine_model::row::{Cause, FetchError};

use crate::guard::PrivateAddress;
use crate::web::{MAX_HEADER_BYTES, MAX_HEADERS};

const MAX_DETAIL_CHARS: usize = 300;

pub fn classify(error: &(dyn Error + 'static)) -> FetchError {
    let chain: Vec<&(dyn Error + 'static)> = std::iter::successors(Some(error), |&error| inner(error)).collect();
    let (cause, detail) = chain.iter().find_map(|&error| by_type(error)).unwrap_or_else(|| {
        let cause = match error.downcast_ref::<reqwest::Error>() {
            Some(error) if error.is_timeout() => Cause::Timeout,
            Some(error) if error.is_connect() => Cause::Connect,
            Some(error) if error.is_builder() => Cause::BadRequest,
            _ => Cause::Connection,
        };
        (cause, chain.last().map(ToString::to_string).unwrap_or_default())
    });
    FetchError::new(cause, detail.chars().take(MAX_DETAIL_CHARS).collect::<String>())
}

pub fn too_many_headers() -> FetchError {
    let detail = format!("the response has more than {MAX_HEADERS} headers, or {} KiB of them", MAX_HEADER_BYTES >> 10);
    FetchError::new(Cause::HeaderLimit, detail)
}

/// `io::Error::source` skips the error that it wraps.
fn inner<'a>(error: &'a (dyn Error + 'static)) -> Option<&'a (dyn Error + 'static)> {
    match error.downcast_ref::<io::Error>() {
        Some(io) => io.get_ref().map(|wrapped| wrapped as _),
        None => error.source(),
    }
}

fn by_type(error: &(dyn Error + 'static)) -> Option<(Cause, String)> {
    let cause = match (error.downcast_ref::<NetError>(), error.downcast_ref::<rustls::Error>()) {
        (Some(NetError::Dns(DnsError::NoRecordsFound(_))), _) => {
            return Some((Cause::NoSuchHost, "the name has no address in DNS".to_owned()));
        }
        (Some(NetError::Io(io)), _) if is_our_shortage(io) => Cause::Overload,
        (Some(_), _) => Cause::Dns,
        (_, Some(rustls::Error::InvalidCertificate(flaw))) => return Some((Cause::Certificate, describe(flaw))),
        (_, Some(_)) => Cause::Tls,
        _ if error.downcast_ref().is_some_and(hyper::Error::is_parse_too_large) => {
            return Some((Cause::HeaderLimit, too_many_headers().detail));
        }
        _ if error.is::<PrivateAddress>() => Cause::PrivateAddress,
        _ if error.downcast_ref().is_some_and(is_our_shortage) => Cause::Overload,
        _ => return None,
    };
    Some((cause, error.to_string()))
}

fn describe(flaw: &CertificateError) -> String {
    const UNTRUSTED: &str = "no trusted authority has signed the certificate, or the server leaves out an \
        intermediate one: to trust another authority, name it in SSL_CERT_FILE";
    match flaw {
        CertificateError::UnknownIssuer => UNTRUSTED.to_owned(),
        // What a certificate that signs itself mostly gives.
        CertificateError::Other(other) if other.to_string().contains("CaUsedAsEndEntity") => UNTRUSTED.to_owned(),
        CertificateError::ExpiredContext { not_after, .. } => {
            let end = Timestamp::from_second(not_after.as_secs() as i64).unwrap_or_default();
            format!("the certificate expired at {end}")
        }
        other => format!("the certificate is not valid: {other}"),
    }
}

fn is_our_shortage(error: &io::Error) -> bool {
    matches!(Errno::from_io_error(error), Some(Errno::MFILE | Errno::NFILE | Errno::NOBUFS | Errno::NOMEM))
}
