//! What is sent for one URL.

use reqwest::Request;
use reqwest::header::{self, HeaderName, HeaderValue};
use seine_model::job::Job;
use seine_model::message::Target;
use seine_model::row::{Cause, FetchError, Validators};
use url::Url;

pub fn build(url: Url, target: &Target, job: &Job) -> Result<Request, FetchError> {
    let is_seed_host = url.host_str().is_some_and(|host| job.header_hosts.contains(host));
    let cookies = target
        .lineage
        .chain
        .as_ref()
        .map(|chain| seine_rules::cookies::header_for(&chain.jar, &url))
        .filter(|it| !it.is_empty());
    let mut request = Request::new(reqwest::Method::GET, url);
    let headers = request.headers_mut();
    headers.insert(header::USER_AGENT, job.options.user_agent().try_into().map_err(|error| bad(&error))?);
    headers.insert(header::ACCEPT, HeaderValue::from_static("text/html,application/xhtml+xml,*/*;q=0.8"));
    // Replay tools cannot all read the other codings.
    headers.insert(header::ACCEPT_ENCODING, HeaderValue::from_static("gzip"));
    if let Some(Validators { etag, last_modified }) = target.previous.as_ref().map(|past| &past.validators) {
        for (name, value) in [(header::IF_NONE_MATCH, etag), (header::IF_MODIFIED_SINCE, last_modified)] {
            headers.extend(value.as_ref().and_then(|value| Some((name, HeaderValue::try_from(value).ok()?))));
        }
    }
    for (name, value) in job.options.headers.iter().filter(|_| is_seed_host) {
        headers.insert(HeaderName::try_from(name).map_err(|error| bad(&error))?, secret(value.as_bytes())?);
    }
    if let Some(cookies) = cookies {
        // RFC 6265, 5.4: there is one such header at most.
        let all: Vec<&[u8]> =
            headers.get(header::COOKIE).map(HeaderValue::as_bytes).into_iter().chain([cookies.as_bytes()]).collect();
        headers.insert(header::COOKIE, secret(&all.join(&b"; "[..]))?);
    }
    Ok(request)
}

fn secret(value: &[u8]) -> Result<HeaderValue, FetchError> {
    let mut value = HeaderValue::from_bytes(value).map_err(|error| bad(&error))?;
    value.set_sensitive(true);
    Ok(value)
}

pub fn bad(error: &dyn std::error::Error) -> FetchError {
    FetchError::new(Cause::BadRequest, error.to_string())
}
