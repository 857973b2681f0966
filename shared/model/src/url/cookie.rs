//! Cookies as they are stored and passed on. `seine_rules::cookies` reads and matches them.

use std::fmt;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

/// The cookies of one job on one domain, or of one chain of redirects. The oldest comes first.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct CookieJar(pub Vec<Cookie>);

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Cookie {
    /// `name=value`.
    pub pair: String,
    pub domain: String,
    /// Whether the subdomains of `domain` get it too.
    pub subdomains: bool,
    pub path: String,
    pub secure: bool,
    /// A rendered page's scripts must not see it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub http_only: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expires: Option<Timestamp>,
}

/// What a visit has done to its jar. Visits can run side by side, so none may replace the whole jar.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct CookieChanges {
    pub set: CookieJar,
    /// Each is a [`Cookie::id`].
    pub removed: Vec<String>,
}

impl CookieJar {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl Cookie {
    pub fn name(&self) -> &str {
        self.pair.split('=').next().unwrap_or_default()
    }

    /// A cookie replaces the one that has the same id.
    pub fn id(&self) -> String {
        format!("{};{};{}", self.name(), self.domain, self.path)
    }
}

impl CookieChanges {
    pub fn is_empty(&self) -> bool {
        self.set.is_empty() && self.removed.is_empty()
    }
}

/// A cookie may be a credential, so only their number is shown.
impl fmt::Debug for CookieJar {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{} cookies", self.0.len())
    }
}
