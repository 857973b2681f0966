//! What is sent for one URL.

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use reqwest::header::{self, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Method, Request};
use seine_model::job::Job;
use seine_model::message::Target;
use seine_model::row::{Cause, FetchError, Validators};
use seine_model::url::{BrowserRequest, Kind, split_origin};
use seine_rules::{referer, secrets};
use url::Url;

use crate::lenient::{Route, request_head};

/// How a URL is requested.
#[derive(Clone, Copy)]
pub enum Verb<'a> {
    Get,
    Head,
    /// A form, as `application/x-www-form-urlencoded`.
    Post(&'a str),
}

/// `cookies` are those of the jar, as a header's value.
pub fn build(url: Url, target: &Target, job: &Job, verb: Verb, cookies: &str) -> Result<Request, FetchError> {
    let gets_secrets = secrets::may_be_sent(job, &url);

    let mut request = Request::new(Method::GET, url);
    match verb {
        Verb::Get => {}
        Verb::Head => *request.method_mut() = Method::HEAD,
        Verb::Post(form) => add_form(&mut request, form, target)?,
    }
    // A browser may come to need any asset of a job that renders, and some sites answer those who prefer HTML with it.
    let is_for_browser = target.lineage.kind == Kind::Asset && job.options.renders();
    let accept = if is_for_browser { "*/*" } else { "text/html,application/xhtml+xml,*/*;q=0.8" };
    request.headers_mut().insert(header::ACCEPT, HeaderValue::from_static(accept));
    if let Some(of_browser) = &target.lineage.request {
        add_browser_request(&mut request, of_browser)?;
    }

    let headers = request.headers_mut();
    headers.insert(header::USER_AGENT, job.options.user_agent().try_into().map_err(bad_request)?);
    // Replay tools cannot all read the other codings.
    headers.insert(header::ACCEPT_ENCODING, HeaderValue::from_static("gzip"));
    if let Some(previous) = &target.previous {
        make_conditional(headers, &previous.validators);
    }
    if let Some(page) = referer::for_request(&target.url, &target.lineage)
        && let Ok(value) = HeaderValue::try_from(page)
    {
        headers.insert(header::REFERER, value);
    }
    if gets_secrets {
        if let Some(user) = &job.options.user {
            headers
                .insert(header::AUTHORIZATION, secret(format!("Basic {}", BASE64_STANDARD.encode(user)).as_bytes())?);
        }
        for (name, value) in &job.options.headers {
            headers.insert(HeaderName::try_from(name).map_err(bad_request)?, secret(value.as_bytes())?);
        }
    }
    if !cookies.is_empty() {
        add_cookies(headers, cookies, job)?;
    }
    Ok(request)
}

/// The request as HTTP/1.1, without its body and without any header that may hold a secret.
pub fn head_for_the_archive(request: Request) -> Bytes {
    let mut shown = Request::new(request.method().clone(), request.url().clone());
    for (name, value) in request.headers() {
        if !value.is_sensitive() && name != header::CONTENT_LENGTH {
            shown.headers_mut().append(name, value.clone());
        }
    }
    request_head::write(shown, &Route::Tunnel, false).into()
}

/// Its cookies come with those of the jar.
fn add_browser_request(request: &mut Request, of_browser: &BrowserRequest) -> Result<(), FetchError> {
    for (name, value) in of_browser.headers.iter().filter(|(name, _)| name != "cookie") {
        request.headers_mut().insert(HeaderName::try_from(name).map_err(bad_request)?, secret(value.as_bytes())?);
    }
    if let Some(body) = &of_browser.post_body {
        *request.method_mut() = Method::POST;
        let body = BASE64_STANDARD.decode(body).map_err(bad_request)?;
        request.headers_mut().insert(header::CONTENT_LENGTH, body.len().into());
        *request.body_mut() = Some(body.into());
    }
    Ok(())
}

/// Sites look at `Origin` to tell their own form from a forged one.
fn add_form(request: &mut Request, form: &str, target: &Target) -> Result<(), FetchError> {
    let (origin, _) = split_origin(target.lineage.source_url.as_deref().unwrap_or(&target.url));
    *request.method_mut() = Method::POST;
    *request.body_mut() = Some(form.to_owned().into());
    let headers = request.headers_mut();
    headers.insert(header::CONTENT_TYPE, HeaderValue::from_static("application/x-www-form-urlencoded"));
    headers.insert(header::ORIGIN, origin.try_into().map_err(bad_request)?);
    Ok(())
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
///
/// The jar's copy of one that the job sends itself is left out. A site could else replace the user's login with an empty
/// session, or have it sent to another port by setting it again.
fn add_cookies(headers: &mut HeaderMap, cookies: &str, job: &Job) -> Result<(), FetchError> {
    let mut joined = headers.get(header::COOKIE).map(|of_job| of_job.as_bytes().to_vec()).unwrap_or_default();
    let of_job = job.options.headers.iter().find(|(name, _)| name.eq_ignore_ascii_case("cookie"));
    let of_job = of_job.map_or("", |(_, value)| value);
    let name_of = |pair: &str| pair.split('=').next().unwrap_or_default().trim().to_owned();
    for pair in cookies.split("; ") {
        if of_job.split(';').any(|own| name_of(own) == name_of(pair)) {
            continue;
        }
        if !joined.is_empty() {
            joined.extend_from_slice(b"; ");
        }
        joined.extend_from_slice(pair.as_bytes());
    }
    if !joined.is_empty() {
        headers.insert(header::COOKIE, secret(&joined)?);
    }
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
