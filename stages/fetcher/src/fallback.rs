//! What to try when hyper or rustls has refused a site that a browser may accept. Nothing here does I/O.

use std::io::{self, ErrorKind};

use h2::Reason;
use rustls::CertificateError;

use crate::classify::{AnyError, chain_of, find_in};
use crate::tls::MissingIssuer;

/// Why an origin's requests go through the lenient client.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Need {
    /// Its HTTP/1 breaks the rules of syntax.
    LenientParsing,
    /// Its HTTP/2 breaks the rules, or it has asked for HTTP/1.1.
    Http1,
    /// rustls cannot agree on a handshake with it.
    OpenSsl,
}

pub enum Fallback<'a> {
    /// No request was sent, so the handshake is repeated as soon as the issuers are fetched.
    FetchIssuers(&'a MissingIssuer),
    /// No request was sent, so the handshake is repeated at once.
    HandshakeByOpenSsl,
    /// The site has had a request, so the next one must wait for the domain's delay.
    SecondRequest(Need),
}

/// For a request that has failed before the end of the response's head.
pub fn after_failed_request(error: &AnyError) -> Option<Fallback<'_>> {
    let is_connecting = error.downcast_ref().is_some_and(reqwest::Error::is_connect);
    if let Some(tls_error) = find_in::<rustls::Error>(error) {
        if let rustls::Error::InvalidCertificate(CertificateError::Other(other)) = tls_error
            && let Some(missing) = other.0.downcast_ref()
        {
            return Some(Fallback::FetchIssuers(missing));
        }
        return if is_connecting && openssl_may_agree(tls_error) { Some(Fallback::HandshakeByOpenSsl) } else { None };
    }
    // Some servers, IIS among them, send no alert if they share no suite with us, and just hang up.
    if is_connecting {
        let has_hung_up = has_io_error(error, &[ErrorKind::UnexpectedEof, ErrorKind::ConnectionReset]);
        return if has_hung_up { Some(Fallback::HandshakeByOpenSsl) } else { None };
    }
    if is_http2_at_fault(error) {
        return Some(Fallback::SecondRequest(Need::Http1));
    }
    if find_in(error).is_some_and(hyper::Error::is_parse) {
        return Some(Fallback::SecondRequest(Need::LenientParsing));
    }
    None
}

/// What the origin needs if reading a body has failed for its framing, and not for its connection.
pub fn after_failed_body(error: &AnyError) -> Option<Need> {
    if is_http2_at_fault(error) {
        return Some(Need::Http1);
    }
    // hyper gives these kinds for a malformed chunk, and rustls gives the second for a damaged record.
    let is_invalid = has_io_error(error, &[ErrorKind::InvalidInput, ErrorKind::InvalidData]);
    if is_invalid && find_in::<rustls::Error>(error).is_none() { Some(Need::LenientParsing) } else { None }
}

pub fn has_io_error(error: &AnyError, kinds: &[ErrorKind]) -> bool {
    chain_of(error).filter_map(|error| error.downcast_ref::<io::Error>()).any(|error| kinds.contains(&error.kind()))
}

fn openssl_may_agree(error: &rustls::Error) -> bool {
    match error {
        rustls::Error::AlertReceived(_) | rustls::Error::PeerIncompatible(_) | rustls::Error::PeerMisbehaved(_) => true,
        // The operator may have listed a certificate of version 1, whose key rustls cannot read.
        rustls::Error::InvalidCertificate(CertificateError::Other(other)) => {
            other.to_string().contains("UnsupportedCertVersion")
        }
        _ => false,
    }
}

/// Either side may have given the reason. We give `PROTOCOL_ERROR` for a header such as `upgrade`, and for a false
/// length. We give `FRAME_SIZE_ERROR` if a server agrees on HTTP/2, and then answers in HTTP/1.
fn is_http2_at_fault(error: &AnyError) -> bool {
    const REASONS: [Reason; 5] = [
        Reason::HTTP_1_1_REQUIRED,
        Reason::PROTOCOL_ERROR,
        Reason::FRAME_SIZE_ERROR,
        Reason::COMPRESSION_ERROR,
        Reason::INADEQUATE_SECURITY,
    ];
    find_in(error).and_then(h2::Error::reason).is_some_and(|reason| REASONS.contains(&reason))
}
