//! Why a URL has no response.

use std::fmt;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::row::Outcome;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    /// robots.txt forbids the URL.
    Robots,
    /// robots.txt answered with a server error, which forbids everything.
    RobotsUnavailable,
    /// The rules of robots.txt take more room than there is for them, which forbids everything.
    RobotsLimit,
    PrivateAddress,
    /// The operator has blocked the host.
    Blocklist,
    /// The domain is behind a bot wall.
    BotWall,
    /// The site asks for a longer wait than we honour.
    SetAside,
    /// An exclude pattern was added after the URL was admitted.
    Exclude,
    /// The job has an option for one's own site, and the operator allows none.
    Overrides,
    /// The job's login has failed, or its session has ended for good.
    LoggedOut,
    NoSuchHost,
    /// The name server did not answer, or failed.
    Dns,
    Connect,
    Certificate,
    Tls,
    Timeout,
    /// The connection broke, or the answer was not HTTP.
    Connection,
    /// The response has more headers than we read.
    HeaderLimit,
    /// The proxy wants other credentials.
    Proxy,
    /// The URL cannot be put into a request.
    BadRequest,
    /// Every fetcher that took the URL went silent.
    Lost,
    /// This machine ran out of files, ports or memory. It never ends a URL.
    Overload,
}

impl Cause {
    pub fn outcome(self) -> Outcome {
        match self {
            Self::Robots | Self::RobotsUnavailable | Self::PrivateAddress | Self::Blocklist => Outcome::Refused,
            Self::RobotsLimit | Self::BotWall | Self::SetAside | Self::Exclude | Self::Overrides => Outcome::Refused,
            _ => Outcome::Failed,
        }
    }

    pub fn is_transient(self) -> bool {
        matches!(self, Self::Dns | Self::Connect | Self::Timeout | Self::Connection)
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(out)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[schema(as = Problem)]
pub struct FetchError {
    pub cause: Cause,
    pub detail: String,
}

impl FetchError {
    pub fn new(cause: Cause, detail: impl Into<String>) -> Self {
        Self { cause, detail: detail.into() }
    }
}

/// A row's `reason`: a code for programs, a colon, and words for people.
impl fmt::Display for FetchError {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}: {}", self.cause, self.detail)
    }
}
