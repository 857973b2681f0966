//! Giving a browser the job's cookies for a page's domain.

use futures_util::future::join_all;
use jiff::Timestamp;
use seine_frontier::Frontier;
use seine_model::failure::PermanentError;
use seine_model::job::Job;
use seine_model::url::{self, Cookie, Url};
use seine_rules::{cookie_file, session};
use seine_runtime::retry_transient;
use serde_json::{Value, json};

use crate::browser::Session;

/// Those of the job's file come first, so that the site's own replace them.
pub async fn for_page(frontier: &Frontier, job: &Job, page: &Url) -> Result<Vec<Cookie>, PermanentError> {
    if !job.options.keeps_cookies() || !session::gets_cookies(job, page) {
        return Ok(Vec::new());
    }
    let domain = url::domain(page);
    // The file was checked when the job was submitted.
    let from_file = job.options.cookie_file.as_deref().and_then(|text| cookie_file::parse(text).ok());
    let mut cookies = from_file.unwrap_or_default().0;
    cookies.extend(retry_transient(|| frontier.cookies(&job.id, domain)).await?.0);

    let now = Timestamp::now();
    let host = page.host_str().unwrap_or_default();
    let is_for_host = |cookie: &Cookie| host == cookie.domain || host.ends_with(&format!(".{}", cookie.domain));
    cookies.retain(|cookie| is_for_host(cookie) && cookie.expires.is_none_or(|end| end > now));
    if job.options.has_cookie_session() {
        // They are credentials, and no other host of the domain may get them.
        for cookie in cookies.iter_mut().filter(|cookie| cookie.subdomains) {
            cookie.subdomains = false;
            host.clone_into(&mut cookie.domain);
        }
    }
    Ok(cookies)
}

/// Each is set by itself, since Chromium refuses all if it refuses one. The site would not miss that one in a browser.
pub async fn set(browser: &Session, context: Option<&str>, cookies: &[Cookie]) {
    let calls = cookies.iter().map(|cookie| {
        let mut params = json!({ "cookies": [as_parameter(cookie)] });
        if let Some(context) = context {
            params["browserContextId"] = context.into();
        }
        browser.run("Storage.setCookies", params)
    });
    join_all(calls).await;
}

fn as_parameter(cookie: &Cookie) -> Value {
    let (name, value) = cookie.pair.split_once('=').unwrap_or(("", &cookie.pair));
    let scheme = if cookie.secure { "https" } else { "http" };
    let mut parameter = json!({
        "name": name,
        "value": value,
        "url": format!("{scheme}://{}/", cookie.domain),
        "path": cookie.path,
        "secure": cookie.secure,
        "httpOnly": cookie.http_only,
    });
    if cookie.subdomains {
        parameter["domain"] = format!(".{}", cookie.domain).into();
    }
    parameter
}
