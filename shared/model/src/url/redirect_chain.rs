//! What the target of a redirect inherits from the hops before it: their cookies, and where they have been.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::url::Source;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct RedirectChain {
    /// The chain has come back to one of its own URLs with other cookies. That URL is requested again, and the new
    /// response makes its row.
    #[serde(rename = "is_a_return")]
    pub is_redirect_revisit: bool,
    /// The `source` and `source_url` of the first hop.
    pub start: Option<(Source, Option<String>)>,
    /// Each URL, and a hash of the cookies that it was requested with.
    pub hops: Vec<(String, u32)>,
    pub jar: CookieJar,
}

impl RedirectChain {
    pub fn urls(&self) -> impl Iterator<Item = &str> {
        self.hops.iter().map(|(url, _)| url.as_str())
    }

    /// Keeps only the mark of a revisit, which readers of the archive need. Any other chain gives `None`.
    pub fn without_secrets(&self) -> Option<Self> {
        self.is_redirect_revisit.then(|| Self { is_redirect_revisit: true, ..Self::default() })
    }
}

/// The cookies of one chain, oldest first.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct CookieJar(pub Vec<Cookie>);

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Cookie {
    /// `name=value`.
    pub pair: String,
    pub domain: String,
    pub subdomains: bool,
    pub path: String,
    pub secure: bool,
}

/// A cookie may be a credential, so only their number is shown.
impl fmt::Debug for CookieJar {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{} cookies", self.0.len())
    }
}
