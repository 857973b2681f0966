//! Adding a job's headers and password to the requests of an audited page, for the origins that may have them.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use seine_model::job::Job;
use seine_model::url;
use seine_rules::secrets;
use serde::Deserialize;
use serde_json::json;

use crate::browser::{CallError, Session};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Paused {
    request_id: String,
    request: PausedRequest,
}

#[derive(Deserialize)]
struct PausedRequest {
    url: String,
    headers: BTreeMap<String, String>,
}

/// Returns only with an error. It must be polled before the page is opened.
pub async fn add_to_requests(browser: &Session, job: &Job) -> CallError {
    let mut added = job.options.headers.clone();
    if let Some(user) = &job.options.user {
        added.entry("Authorization".to_owned()).or_insert_with(|| format!("Basic {}", BASE64_STANDARD.encode(user)));
    }
    // Holding each request costs it a little time, so that is done only where there is something to add.
    if added.is_empty() {
        return std::future::pending().await;
    }

    let mut events = browser.events();
    browser.send("Fetch.enable", json!({}));
    while let Some(event) = events.recv().await {
        let Some(Paused { request_id, request }) = event.params() else { continue };
        let mut params = json!({ "requestId": request_id });
        if url::parse(&request.url).is_some_and(|url| secrets::may_be_sent(job, &url)) {
            let is_kept = |name: &String| !added.keys().any(|own| own.eq_ignore_ascii_case(name));
            let headers = request.headers.iter().filter(|(name, _)| is_kept(name)).chain(&added);
            params["headers"] = headers.map(|(name, value)| json!({ "name": name, "value": value })).collect();
        }
        browser.send("Fetch.continueRequest", params);
    }
    CallError::BrowserGone
}
