//! A response as it was received.

use bytes::Bytes;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::job::{Extract, ExtractRules, Extraction, JobId};
use crate::row::{Rendering, ResponseFacts, WarcLocation};
use crate::url::{self, Lineage, Url};

/// A page whose body is large has at least this much of it.
pub const BODY_START_BYTES: usize = 64 << 10;

/// The message of `pages` and `doms`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Page {
    pub job: JobId,
    pub capture: String,
    pub url: String,
    pub lineage: Lineage,
    pub fetched_at: Timestamp,
    pub facts: ResponseFacts,
    /// Names are in lower case.
    pub headers: Vec<(String, Bytes)>,
    /// What the parser is to put in the row's `text`.
    pub extract: Option<Extract>,
    /// How the parser is to choose the text and the fields, unless that is by default.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub extract_rules: Option<Box<ExtractRules>>,
    /// For a redirect, a hash of the cookies that were sent, if any were. It tells a cookie check from a loop.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cookies_hash: Option<u32>,
    /// Its job has credentials, so the cookies that it sets are secrets too.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_secret_cookies: bool,
    /// Never on `pages`. If it says that the page is rendered, the body is the DOM.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rendering: Option<Box<Rendering>>,
    /// In an archival job, the head of the request as HTTP/1.1, without its secrets.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub request_head: Option<Bytes>,
    /// If the body is large, the record that has all of it. `body` is then only its start.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub whole_body: Option<Box<WarcLocation>>,
    /// This field is last, so that a message's buffer need not grow again once it holds the body.
    pub body: Body,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Body {
    /// `data` is the payload gzipped by us, since the server did not compress it.
    pub packed: bool,
    /// `data` is too large for a message, and waits in the archive under the capture's name.
    #[serde(rename = "parked")]
    pub offloaded: bool,
    #[serde(deserialize_with = "super::wire::shared_bytes")]
    pub data: Bytes,
}

/// The message of `replay`: a stored page, for the parser alone.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Replay {
    pub page: Page,
    /// With a run, the page gives a new parse result and no links. Without, it gives only its links.
    pub run: Option<String>,
    /// Only in a job that renders, and without a run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub step: Option<RenderStep>,
}

/// Where a page that is sent to the parser again stands with its rendering.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RenderStep {
    /// It is yet to be decided on, as if it had just been fetched.
    Awaited,
    /// The renderer is done with it. It gives a parse result, and its links.
    Done,
    /// It is the plain form of a page that is also sent as its DOM. It gives links, and adds nothing to the warnings.
    Superseded,
}

impl Page {
    pub fn with_extraction(self, extraction: Extraction) -> Self {
        Self { extract: extraction.form, extract_rules: extraction.rules, ..self }
    }

    pub fn headers<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a [u8]> {
        self.headers.iter().filter(move |(key, _)| key == name).map(|(_, value)| &value[..])
    }

    pub fn header_texts<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a str> {
        self.headers(name).filter_map(|value| str::from_utf8(value).ok())
    }

    /// The site has answered that an earlier job's response still holds.
    pub fn is_unmodified(&self) -> bool {
        self.facts.status == 304 && self.facts.original.is_some()
    }

    /// The fetcher has streamed the response into a segment of its own. A revisit still needs its record.
    pub fn is_stored(&self) -> bool {
        self.whole_body.is_some() && self.facts.original.is_none()
    }

    pub fn is_dom(&self) -> bool {
        self.rendering.as_ref().is_some_and(|rendering| rendering.is_rendered)
    }

    pub fn redirect_to(&self) -> Option<Url> {
        if !self.facts.is_redirect() {
            return None;
        }
        url::resolve_location(&self.url, self.headers("location").next()?)
    }
}
