//! From what was received to the two views of it: the page, and what politeness needs.

use bytes::Bytes;
use jiff::Timestamp;
use reqwest::header::{CONTENT_ENCODING, CONTENT_TYPE, ETAG, HeaderMap, HeaderName, LAST_MODIFIED, RETRY_AFTER};
use seine_content::body::{self, digest};
use seine_content::{bot_wall, cache_status};
use seine_model::job::{Extraction, Job, JobId};
use seine_model::message::{MAX_ROBOTS_BYTES, Page, Response, RobotsResponse, Visit};
use seine_model::row::{PreviousCapture, ResponseFacts, Validators};
use seine_model::url::{Kind, Lineage, MAX_URL_LENGTH};
use seine_rules::redirects;

use crate::http_client::Received;
use crate::large_body::LargeBody;

/// A header's value is cut to this length where it is copied into reports and rows.
const MAX_VALUE_BYTES: usize = 256;

/// What a capture needs of its visit. It owns all of it, so that it can be completed on another thread.
pub struct PendingCapture {
    job: JobId,
    name: String,
    url: String,
    lineage: Lineage,
    started_at: Timestamp,
    extraction: Extraction,
    previous: Option<Box<PreviousCapture>>,
    has_secret_cookies: bool,
    /// The value of the request's `Cookie` header, without what the job itself sends.
    sent_cookies: String,
    pub is_probe: bool,
}

impl PendingCapture {
    pub fn new(visit: &Visit, index: usize, started_at: Timestamp, job: &Job, sent_cookies: String) -> Self {
        let target = &visit.targets[index];
        Self {
            job: visit.job.clone(),
            name: visit.lease.capture(index),
            url: target.url.clone(),
            lineage: target.lineage.clone(),
            started_at,
            extraction: job.options.extraction(),
            has_secret_cookies: job.options.has_credentials(),
            previous: target.previous.clone(),
            sent_cookies,
            is_probe: target.probes.is_some(),
        }
    }

    /// Also gives back a large body, which is yet to be stored.
    pub fn complete(self, received: Received) -> (Page, Response, Option<Box<LargeBody>>) {
        let bytes = received.length();
        let Received { status, protocol, ip, headers, payload, large, request_head, truncated, first_byte, connection } =
            received;
        let mut facts = ResponseFacts {
            status,
            protocol: protocol.to_owned(),
            ip,
            content_type: header_text(&headers, CONTENT_TYPE),
            bytes,
            digest: large.as_ref().map_or_else(|| digest(&payload), |large| large.digest()),
            truncated,
            ttfb_ms: Some(first_byte.as_millis() as u64),
            connection,
            validators: Validators {
                etag: header_text(&headers, ETAG),
                last_modified: header_text(&headers, LAST_MODIFIED),
            },
            original: None,
        };
        if let Some(previous) = &self.previous {
            previous.recognise(&mut facts);
        }
        let is_about_cookies = facts.is_redirect() && !self.sent_cookies.is_empty();
        let page = Page {
            job: self.job,
            capture: self.name,
            url: self.url,
            lineage: self.lineage,
            fetched_at: self.started_at,
            facts: facts.clone(),
            headers: header_pairs(&headers),
            request_head,
            whole_body: None,
            body: body::wrap(payload, header_text(&headers, CONTENT_ENCODING).as_deref()),
            extract: self.extraction.form,
            extract_rules: self.extraction.rules,
            has_secret_cookies: self.has_secret_cookies,
            rendering: None,
            cookies_hash: is_about_cookies.then(|| redirects::hash_of_cookies(&self.sent_cookies)),
        };
        let response = Response {
            facts,
            retry_after: header_text(&headers, RETRY_AFTER),
            cache_status: cache_status(&page.headers),
            wall: bot_wall(&page),
            sends_to_shared_gate: false,
            robots: if page.lineage.kind == Kind::Robots { Some(robots_response(&page)) } else { None },
        };
        (page, response, large)
    }
}

pub fn header_pairs(headers: &HeaderMap) -> Vec<(String, Bytes)> {
    headers.iter().map(|(name, value)| (name.to_string(), Bytes::copy_from_slice(value.as_bytes()))).collect()
}

/// If the header is there several times, the last one counts.
pub fn header_text(headers: &HeaderMap, name: HeaderName) -> Option<String> {
    let value = headers.get_all(name).iter().next_back()?.as_bytes();
    Some(String::from_utf8_lossy(&value[..value.len().min(MAX_VALUE_BYTES)]).into_owned())
}

fn robots_response(page: &Page) -> RobotsResponse {
    // A body that cannot be decoded gives no text, and politeness takes that for a robots.txt that is unavailable.
    let text = body::content_of(page, MAX_ROBOTS_BYTES).ok();
    RobotsResponse {
        redirect_to: page.redirect_to().map(String::from).filter(|url| url.len() <= MAX_URL_LENGTH),
        text: text.map(|text| text.into_owned().into()),
    }
}
