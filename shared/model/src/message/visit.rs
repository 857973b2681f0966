//! A visit, from its lease to its report.

use std::fmt;

use bytes::Bytes;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::job::JobId;
use crate::message::BotWall;
use crate::row::{CacheStatus, FetchError, OptOut, PreviousCapture, Request, ResponseFacts};
use crate::url::{self, CookieChanges, CookieJar, Kind, Lineage};

/// RFC 9309, 2.5: how much of a robots.txt is read.
pub const MAX_ROBOTS_BYTES: usize = 500 * 1024;
/// Where a site says which of its pages may be mined, by the W3C's TDM Reservation Protocol.
pub const TDMREP_PATH: &str = "/.well-known/tdmrep.json";

/// Names one lease. Every step of a visit carries it, so that a step under a lease that has ended is refused.
///
/// It starts with the number of its partition.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct LeaseId(pub String);

impl LeaseId {
    /// The id of the capture of the visit's URL at `index`.
    pub fn capture(&self, index: usize) -> String {
        format!("{self}.{index}")
    }
}

impl fmt::Display for LeaseId {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.0)
    }
}

/// The message of `visits` and, once politeness has given each URL its permission, of `fetch`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Visit {
    pub job: JobId,
    #[serde(rename = "token")]
    pub lease: LeaseId,
    pub domain: String,
    /// The job's version when the visit was offered. A change to the job ends the visit.
    #[serde(default)]
    pub version: u64,
    /// From the end of one response to the start of the next request.
    pub delay_ms: u64,
    /// Why the domain must not be asked, if it is blocked.
    pub blocked: Option<FetchError>,
    /// The job's `warm_cache`. Politeness sets it.
    #[serde(default)]
    pub warm_cache: bool,
    /// The job's `check_links`. Politeness sets it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub check_links: bool,
    /// The job's `robots_tokens`. Politeness sets them, in a visit for a robots.txt.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub robots_tokens: Vec<String>,
    /// Whether the job asks each origin for its TDMRep file. Politeness sets it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub reads_tdmrep: bool,
    /// `politeness.address_rate`, if the job has a delay. Politeness sets it. 0 means no limit.
    #[serde(default, skip_serializing_if = "is_default")]
    pub address_rate: u32,
    /// The job's cookies for the domain.
    #[serde(default, skip_serializing_if = "CookieJar::is_empty")]
    pub cookies: CookieJar,
    /// For the robots.txt of a host that has answered before, how long the job has been asking for it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub silent_ms: Option<u64>,
    pub targets: Vec<Target>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Target {
    pub url: String,
    pub lineage: Lineage,
    /// The attempts that were spent before this visit.
    pub attempts: u32,
    /// Already counted against `max_pages`.
    pub charged: bool,
    /// For a robots.txt, the origin whose rules it gives. After a redirect that is not the URL's own.
    pub robots_for: Option<String>,
    /// The capture that a cache missed, if this is the second request for it.
    pub probes: Option<String>,
    /// What `since_job` has of the URL. Politeness sets it.
    #[serde(rename = "past")]
    pub previous: Option<Box<PreviousCapture>>,
    /// Which edition of the origin's robots.txt applies.
    pub robots_edition: u64,
    #[serde(rename = "clearance")]
    pub permission: Permission,
    /// Those that the origin's robots.txt and TDMRep file have for the URL. Politeness sets them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub opt_outs: Vec<OptOut>,
}

impl Target {
    pub fn origin(&self) -> &str {
        url::split_origin(&self.url).0
    }

    /// The request that follows that for robots.txt, in a job that extracts. It has the same kind.
    pub fn is_for_tdmrep(&self) -> bool {
        self.robots_for.is_some() && self.lineage.hops == 0 && url::split_origin(&self.url).1 == TDMREP_PATH
    }

    /// Whether requesting it would count against `max_pages`.
    pub fn needs_budget(&self) -> bool {
        self.lineage.kind == Kind::Page && !self.charged
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Permission {
    /// Not to be requested in this visit.
    #[serde(rename = "withheld")]
    Deferred,
    Granted,
    Denied(FetchError),
}

/// The message of `outcomes`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct VisitReport {
    pub visit: Visit,
    /// False if the visit never went to a fetcher, having nothing to request.
    pub claimed: bool,
    pub attempts: Vec<Attempt>,
    /// The requests that decide nothing about a target, such as those of a login, or a HEAD that was refused.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub side_requests: Vec<Request>,
    #[serde(default, skip_serializing_if = "CookieChanges::is_empty")]
    pub cookie_changes: CookieChanges,
    /// The visit has ended because its address had too many waiting, and the domain is to come back after this long.
    #[serde(default, skip_serializing_if = "is_default")]
    pub address_wait_ms: u64,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl VisitReport {
    /// Its message id. A visit that is delivered twice can get one claimed and one declined report.
    pub fn id(&self) -> String {
        format!("{}.{}", self.visit.lease, if self.claimed { "claimed" } else { "declined" })
    }

    /// The lease that a message id from [`Self::id`] names.
    pub fn lease_in_id(id: &str) -> Option<LeaseId> {
        id.split_once('.').map(|(lease, _)| LeaseId(lease.to_owned()))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Attempt {
    /// Which of the visit's targets was requested.
    pub index: usize,
    pub started_at: Timestamp,
    pub total_ms: u64,
    #[serde(rename = "answer")]
    pub result: FetchResult,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum FetchResult {
    Response(Box<Response>),
    Error(FetchError),
    /// We broke the request off, through no fault of the site.
    Interrupted,
}

/// What politeness needs of a response.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Response {
    pub facts: ResponseFacts,
    pub retry_after: Option<String>,
    pub cache_status: Option<CacheStatus>,
    pub wall: Option<BotWall>,
    /// It redirects to a page that many share, and that may set a cookie which lets this URL through.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub sends_to_shared_gate: bool,
    /// Only for a robots.txt.
    pub robots: Option<RobotsResponse>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RobotsResponse {
    pub redirect_to: Option<String>,
    /// Decoded. `None` if its coding cannot be read.
    pub text: Option<Bytes>,
}
