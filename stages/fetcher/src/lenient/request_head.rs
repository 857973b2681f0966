//! A request as the bytes of HTTP/1.1.

use http::HeaderValue;
use http::header::{CONNECTION, CONTENT_LENGTH, HOST, PROXY_AUTHORIZATION};
use reqwest::Request;
use url::Position;

use super::connector::Route;

pub fn write(mut request: Request, route: &Route, asks_to_close: bool) -> Vec<u8> {
    let mut headers = std::mem::take(request.headers_mut());
    if asks_to_close {
        headers.insert(CONNECTION, HeaderValue::from_static("close"));
    }
    let body = request.body().and_then(reqwest::Body::as_bytes);
    if let Some(body) = body {
        headers.insert(CONTENT_LENGTH, body.len().into());
    }
    let url = request.url();
    let mut target = url[Position::BeforePath..Position::AfterQuery].to_owned();
    if let Route::Forwarded { authorization } = route {
        target.insert_str(0, &url.origin().ascii_serialization());
        if let Some(authorization) = authorization {
            headers.insert(PROXY_AUTHORIZATION, authorization.clone());
        }
    }

    let mut head = format!("{} {target} HTTP/1.1\r\n", request.method()).into_bytes();
    if !headers.contains_key(HOST) {
        write_header(&mut head, HOST.as_str(), url[Position::BeforeHost..Position::AfterPort].as_bytes());
    }
    for (name, value) in &headers {
        write_header(&mut head, name.as_str(), value.as_bytes());
    }
    head.extend_from_slice(b"\r\n");
    head.extend_from_slice(body.unwrap_or_default());
    head
}

/// Each word of the name starts with a capital, since some old servers know no other spelling.
fn write_header(head: &mut Vec<u8>, name: &str, value: &[u8]) {
    let mut starts_a_word = true;
    for byte in name.bytes() {
        head.push(if starts_a_word { byte.to_ascii_uppercase() } else { byte });
        starts_a_word = byte == b'-';
    }
    head.extend_from_slice(b": ");
    head.extend_from_slice(value);
    head.extend_from_slice(b"\r\n");
}
