//! What a row says of a response.

use std::net::IpAddr;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::row::{Reason, ReasonCode, WarcLocation};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ResponseFacts {
    pub status: u16,
    pub protocol: String,
    pub ip: Option<IpAddr>,
    pub content_type: Option<String>,
    /// The length of the body as the server encoded it.
    pub bytes: u64,
    pub digest: String,
    pub truncated: Option<Truncation>,
    pub ttfb_ms: Option<u64>,
    /// Only if the request has opened a connection.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub connection: Option<ConnectionTimes>,
    #[serde(default)]
    pub validators: Validators,
    /// For a page that is as an earlier job found it. `digest` is then that of the original's body.
    pub original: Option<Box<Original>>,
}

/// The steps of opening a connection, which follow one another.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct ConnectionTimes {
    pub dns_ms: u32,
    pub connect_ms: u32,
    pub tls_ms: Option<u32>,
}

impl ResponseFacts {
    pub fn is_temporary_redirect(&self) -> bool {
        matches!(self.status, 302 | 303 | 307)
    }

    pub fn is_redirect(&self) -> bool {
        matches!(self.status, 301 | 302 | 303 | 307 | 308)
    }

    /// The site asks us to come back later.
    pub fn is_busy(&self) -> bool {
        matches!(self.status, 429 | 503)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Truncation {
    /// At the size limit.
    Length,
    /// At the deadline, with data still coming.
    Time,
    /// At the deadline, with the server silent.
    Stall,
    Disconnect,
}

impl Truncation {
    pub fn is_transient(self) -> bool {
        matches!(self, Self::Stall | Self::Disconnect)
    }

    pub fn reason(self) -> Reason {
        let detail = match self {
            Self::Length => "the body is over the size limit",
            Self::Time => "the body was still arriving at the deadline",
            Self::Stall => "the server went silent before the body's end",
            Self::Disconnect => "the connection broke before the body's end",
        };
        Reason::new(ReasonCode::Truncated, detail)
    }
}

/// RFC 9110, 8.8.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Validators {
    pub etag: Option<String>,
    pub last_modified: Option<String>,
}

/// The response that holds an unchanged page's body.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Original {
    pub fetched_at: Timestamp,
    pub record: WarcLocation,
    /// The name from which the record has its id.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub capture: Option<String>,
}
