//! From what was received to the two views of it: the page, and what politeness needs.

use bytes::Bytes;
use jiff::Timestamp;
use reqwest::header::{CONTENT_ENCODING, CONTENT_TYPE, ETAG, HeaderName, LAST_MODIFIED, RETRY_AFTER};
use seine_content::body::{self, digest};
use seine_content::{bot_wall, cache_status};
use seine_model::job::{Extract, JobId};
use seine_model::message::{MAX_ROBOTS_BYTES, Page, Response, RobotsResponse, Visit};
use seine_model::row::{PreviousCapture, ResponseFacts, Validators};
use seine_model::url::{Kind, Lineage, MAX_URL_LENGTH};

use crate::web::Received;

/// Of a header that is copied into reports and rows.
const MAX_VALUE_BYTES: usize = 256;

pub struct Capture {
    job: JobId,
    name: String,
    url: String,
    lineage: Lineage,
    started_at: Timestamp,
    extract: Option<Extract>,
    past: Option<Box<PreviousCapture>>,
    /// False for a cache probe, whose page we have already.
    pub is_kept: bool,
}

impl Capture {
    pub fn new(visit: &Visit, index: usize, started_at: Timestamp, extract: Option<Extract>) -> Self {
        let target = &visit.targets[index];
        let (url, lineage) = (target.url.clone(), target.lineage.clone());
        Self {
            job: visit.job.clone(),
            name: visit.lease.capture(index),
            url,
            lineage,
            started_at,
            extract,
            past: target.previous.clone(),
            is_kept: target.probes.is_none(),
        }
    }

    pub fn complete(self, received: Received) -> (Page, Response) {
        let Received { status, protocol, ip, headers, payload, truncated, first_byte } = received;
        let text = |name: HeaderName| {
            let value = headers.get_all(name).iter().next_back()?.as_bytes();
            Some(String::from_utf8_lossy(&value[..value.len().min(MAX_VALUE_BYTES)]).into_owned())
        };
        let mut facts = ResponseFacts {
            status,
            protocol: protocol.to_owned(),
            ip,
            content_type: text(CONTENT_TYPE),
            bytes: payload.len() as u64,
            digest: digest(&payload),
            truncated,
            ttfb_ms: Some(first_byte.as_millis() as u64),
            validators: Validators { etag: text(ETAG), last_modified: text(LAST_MODIFIED) },
            original: None,
        };
        if let Some(past) = &self.past {
            past.recognise(&mut facts);
        }
        let page = Page {
            job: self.job,
            capture: self.name,
            url: self.url,
            lineage: self.lineage,
            fetched_at: self.started_at,
            facts: facts.clone(),
            headers: headers
                .iter()
                .map(|(name, value)| (name.to_string(), Bytes::copy_from_slice(value.as_bytes())))
                .collect(),
            body: body::wrap(payload, text(CONTENT_ENCODING).as_deref()),
            extract: self.extract,
        };
        let robots = (page.lineage.kind == Kind::Robots).then(|| robots_response(&page));
        let (cache_status, wall) = (cache_status(&page.headers), bot_wall(&page));
        (page, Response { facts, retry_after: text(RETRY_AFTER), cache_status, wall, robots })
    }
}

fn robots_response(page: &Page) -> RobotsResponse {
    let text = body::content_of(page, MAX_ROBOTS_BYTES).ok();
    RobotsResponse {
        redirect_to: page.redirect_to().map(String::from).filter(|url| url.len() <= MAX_URL_LENGTH),
        text: text.map(|text| text.into_owned().into()),
    }
}
