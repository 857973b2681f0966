//! The parts that a row is joined from. Each stage stores its own, under the name of the capture.

use std::fmt;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::row::{CacheStatus, Cause, Extracted, OptOut, Reason, ReasonCode, Rendering, ResponseFacts};
use crate::url::{Kind, Lineage};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    Fetched,
    Failed,
    Refused,
}

impl fmt::Display for Outcome {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(out)
    }
}

/// Politeness's last word on a URL. Each admitted URL gets one, though it may be delivered twice.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Verdict {
    /// Names the winning capture, if there is a `response`.
    pub capture: String,
    pub url: String,
    pub lineage: Lineage,
    pub outcome: Outcome,
    pub reason: Option<Reason>,
    pub attempts: u32,
    pub fetched_at: Option<Timestamp>,
    pub total_ms: Option<u64>,
    pub response: Option<ResponseFacts>,
    pub cache_status: Option<CacheStatus>,
    /// The least gap that was promised before this request.
    #[serde(default)]
    pub delay_ms: u64,
    /// Those that the site's robots.txt and TDMRep file have for the URL.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub opt_outs: Vec<OptOut>,
}

impl Verdict {
    /// Why the URL has failed or was refused, or why its response led to a block.
    pub fn cause(&self) -> Option<Cause> {
        match self.reason.as_ref()?.code {
            ReasonCode::Cause(cause) => Some(cause),
            _ => None,
        }
    }
}

/// A request that no verdict tells of: one that was retried, a cache probe, a login, or a robots.txt fetched again.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Request {
    pub capture: String,
    pub url: String,
    pub kind: Kind,
    pub started_at: Timestamp,
    pub total_ms: u64,
    pub delay_ms: u64,
    pub status: Option<u16>,
    /// Why there was no response, or only a part of one.
    pub reason: Option<Reason>,
    pub is_probe: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ip: Option<std::net::IpAddr>,
}

/// Where a WARC record lies. It is one gzip member.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct WarcLocation {
    pub file: String,
    pub offset: u64,
    pub length: u64,
}

impl WarcLocation {
    /// A text that sorts by file, and then by offset.
    pub fn key(&self) -> String {
        format!("{} {:020}", self.file, self.offset)
    }
}

/// The second request for a page that a cache missed. Its response is not archived.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Probe {
    /// The capture of the first response.
    pub capture: String,
    pub started_at: Timestamp,
    pub total_ms: u64,
    pub cache_status: Option<CacheStatus>,
}

/// What the parser found in a capture.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ParseResult {
    pub capture: String,
    pub redirect_to: Option<String>,
    pub title: Option<String>,
    pub language: Option<String>,
    pub canonical: Option<String>,
    pub noindex: bool,
    pub text: Option<String>,
    /// The replay that read it, if any. Runs sort by time, and the newest wins.
    pub run: Option<String>,
    /// Why the page, or a part of it, was not followed.
    pub reason: Option<Reason>,
    /// In a job that renders, a page's result without this is only the first, and another is to come.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rendering: Option<Box<Rendering>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extracted: Option<Box<Extracted>>,
    /// Those in the response's headers and meta tags.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub opt_outs: Vec<OptOut>,
    /// The response says `tdm-reservation: 0`, which goes before its site's TDMRep file.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub grants_mining: bool,
}

/// Where the archiver put a capture.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct WarcIndexEntry {
    pub capture: String,
    pub warc_file: String,
    pub warc_offset: u64,
    pub warc_length: u64,
}

/// A repair has found that a verdict must make no row: its response was lost, or its URL has another row.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Withdrawal {
    pub capture: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Part {
    Verdict(Box<Verdict>),
    #[serde(rename = "reading")]
    ParseResult(ParseResult),
    #[serde(rename = "placement")]
    WarcIndexEntry(WarcIndexEntry),
    /// Where the capture's rendered DOM lies.
    Dom(WarcIndexEntry),
    Probe(Probe),
    Request(Request),
    Withdrawal(Withdrawal),
}

impl Part {
    pub fn capture(&self) -> &str {
        match self {
            Self::Verdict(verdict) => &verdict.capture,
            Self::ParseResult(parsed) => &parsed.capture,
            Self::WarcIndexEntry(index_entry) | Self::Dom(index_entry) => &index_entry.capture,
            Self::Probe(probe) => &probe.capture,
            Self::Request(request) => &request.capture,
            Self::Withdrawal(withdrawal) => &withdrawal.capture,
        }
    }
}
