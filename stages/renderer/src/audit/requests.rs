//! The requests of an audited page. They are not paced, but the job's other rules hold, and they get its credentials.

use std::collections::{BTreeMap, HashMap};
use std::convert::Infallible;

use anyhow::{Result, bail};
use base64::prelude::{BASE64_STANDARD, Engine};
use seine_frontier::{Frontier, RobotsQuery};
use seine_model::job::Job;
use seine_model::url::{self, Lineage, Url};
use seine_rules::robots::RobotsPolicy;
use seine_rules::{secrets, session, unsafe_links};
use seine_runtime::retry_transient;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::browser::Session;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Paused {
    request_id: String,
    request: PausedRequest,
}

#[derive(Deserialize)]
struct PausedRequest {
    url: String,
    method: String,
    headers: BTreeMap<String, String>,
}

/// Returns only with an error. It must be polled before the page is opened.
pub async fn screen(browser: &Session, frontier: &Frontier, job: &Job, page: &Url) -> Result<Infallible> {
    let mut events = browser.events();
    browser.send("Fetch.enable", json!({}));
    let mut policies = HashMap::new();
    while let Some(event) = events.recv().await {
        let Some(Paused { request_id, request }) = event.params() else { continue };
        let mut params = json!({ "requestId": request_id });
        let mut is_allowed = false;
        if let Some(url) = url::parse(&request.url) {
            let (origin, path) = url::split_origin(url.as_str());
            if !policies.contains_key(origin) {
                policies.insert(origin.to_owned(), stored_policy(frontier, job, origin).await?);
            }
            let is_forbidden = policies[origin].as_ref().is_some_and(|policy| policy.check(path).is_err());
            is_allowed = !is_forbidden && may_be_made(&request, &url, job, page);
            if let Some(headers) = with_credentials(&request, &url, job) {
                params["headers"] = headers;
            }
        }
        if is_allowed {
            browser.send("Fetch.continueRequest", params);
        } else {
            browser.send("Fetch.failRequest", json!({ "requestId": request_id, "errorReason": "BlockedByClient" }));
        }
    }
    bail!("the browser has ended")
}

/// The job's own, or else the one that all jobs share. `None` if no crawl has read the origin's robots.txt.
async fn stored_policy(frontier: &Frontier, job: &Job, origin: &str) -> Result<Option<RobotsPolicy>> {
    let query = [RobotsQuery { job: &job.id, origin }];
    let stored = retry_transient(|| frontier.read_robots(&query)).await?.into_iter().flatten().next_back();
    Ok(stored.map(|stored| serde_json::from_str(&stored.rules)).transpose()?)
}

fn may_be_made(request: &PausedRequest, url: &Url, job: &Job, page: &Url) -> bool {
    // A browser gives a host's cookies to all its ports and schemes, and a session is only for the seeds' origins.
    let has_cookies = request.headers.keys().any(|name| name.eq_ignore_ascii_case("cookie"));
    let leaks_session = has_cookies && url::domain(url) == url::domain(page) && !session::gets_cookies(job, url);
    let is_unsafe = url != page && unsafe_links::is_unsafe_for(job, url, &Lineage::seed(false).asset_of(page.as_str()));
    matches!(request.method.as_str(), "GET" | "HEAD" | "OPTIONS" | "POST")
        && !job.options.exclude.iter().any(|pattern| pattern.matches(url))
        && !leaks_session
        && !is_unsafe
}

/// `None` if there is nothing to add.
fn with_credentials(request: &PausedRequest, url: &Url, job: &Job) -> Option<Value> {
    let mut added = job.options.headers.clone();
    if let Some(user) = &job.options.user {
        added.entry("Authorization".to_owned()).or_insert_with(|| format!("Basic {}", BASE64_STANDARD.encode(user)));
    }
    if added.is_empty() || !secrets::may_be_sent(job, url) {
        return None;
    }
    let is_kept = |name: &String| !added.keys().any(|own| own.eq_ignore_ascii_case(name));
    let headers = request.headers.iter().filter(|(name, _)| is_kept(name)).chain(&added);
    Some(headers.map(|(name, value)| json!({ "name": name, "value": value })).collect())
}
