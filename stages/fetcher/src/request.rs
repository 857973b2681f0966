//! What is sent for one URL.

use reqwest::header::{self, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Method, Request};
use seine_model::job::Job;
use seine_model::message::Target;
use seine_model::row::{Cause, FetchError, Validators};
use url::Url;

pub fn build(url: Url, target: &Target, job: &Job) -> Result<Request, FetchError> {
    let is_seed_host = url.host_str().is_some_and(|host| job.header_hosts.contains(host));
    // Only a redirect's target has cookies: those that the earlier hops of its chain have set.
    let cookies = match &target.lineage.chain {
        Some(chain) => seine_rules::cookies::header_for(&chain.jar, &url),
        None => String::new(),
    };

    let mut request = Request::new(Method::GET, url);
    let headers = request.headers_mut();
    headers.insert(header::USER_AGENT, job.options.user_agent().try_into().map_err(bad_request)?);
    headers.insert(header::ACCEPT, HeaderValue::from_static("text/html,application/xhtml+xml,*/*;q=0.8"));
    // Replay tools cannot all read the other codings.
    headers.insert(header::ACCEPT_ENCODING, HeaderValue::from_static("gzip"));
    if let Some(previous) = &target.previous {
        make_conditional(headers, &previous.validators);
    }
    // The job's own headers may hold credentials, so no other host gets them.
    if is_seed_host {
        for (name, value) in &job.options.headers {
            headers.insert(HeaderName::try_from(name).map_err(bad_request)?, secret(value.as_bytes())?);
        }
    }
    if !cookies.is_empty() {
        add_cookies(headers, &cookies)?;
    }
    Ok(request)
}

/// Asks for the page only if it has changed. A validator that cannot be put in a header is left out.
fn make_conditional(headers: &mut HeaderMap, validators: &Validators) {
    let conditions =
        [(header::IF_NONE_MATCH, &validators.etag), (header::IF_MODIFIED_SINCE, &validators.last_modified)];
    for (name, validator) in conditions {
        if let Some(validator) = validator
            && let Ok(value) = HeaderValue::try_from(validator)
        {
            headers.insert(name, value);
        }
    }
}

/// RFC 6265, 5.4: there is one `Cookie` header at most, so these are joined to any that the job sends.
fn add_cookies(headers: &mut HeaderMap, cookies: &str) -> Result<(), FetchError> {
    let mut joined = Vec::new();
    if let Some(of_job) = headers.get(header::COOKIE) {
        joined.extend_from_slice(of_job.as_bytes());
        joined.extend_from_slice(b"; ");
    }
    joined.extend_from_slice(cookies.as_bytes());
    headers.insert(header::COOKIE, secret(&joined)?);
    Ok(())
}

fn secret(value: &[u8]) -> Result<HeaderValue, FetchError> {
    let mut value = HeaderValue::from_bytes(value).map_err(bad_request)?;
    value.set_sensitive(true);
    Ok(value)
}

pub fn bad_request(error: impl std::error::Error) -> FetchError {
    FetchError::new(Cause::BadRequest, error.to_string())
}
