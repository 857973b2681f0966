//! What a rendered page's own request has beyond its URL.

use std::fmt;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

const POST_MARK: &str = "#post-";
const VARIANT_MARK: &str = "#variant-";

/// It may hold tokens, and so must not be stored as it is.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct BrowserRequest {
    /// Names are in lower case.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub headers: Vec<(String, String)>,
    /// The body of a POST, in Base64. Any other request is a GET.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub post_body: Option<String>,
    /// A hash of the headers that a script has set and that may change the answer, or 0 if there are none.
    pub variant: u64,
}

impl BrowserRequest {
    /// The URL under which the job knows the request. Each POST to one URL has an answer of its own, so a fragment
    /// tells them apart.
    pub fn name(&self, url: &str) -> String {
        match &self.post_body {
            Some(body) => format!("{url}{POST_MARK}{:016x}", xxh3_64(body.as_bytes())),
            None => url.to_owned(),
        }
    }

    /// Its name for when the job's response for [`name`](Self::name) is that of another variant.
    pub fn variant_name(&self, url: &str) -> String {
        let mark = if self.post_body.is_some() { "-" } else { VARIANT_MARK };
        format!("{}{mark}{:016x}", self.name(url), self.variant)
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_str())
    }

    pub fn bytes(&self) -> usize {
        let headers: usize = self.headers.iter().map(|(name, value)| name.len() + value.len()).sum();
        headers + self.post_body.as_ref().map_or(0, String::len)
    }
}

impl fmt::Debug for BrowserRequest {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "a browser's request of {} bytes", self.bytes())
    }
}

/// Whether a row's URL is the [name](BrowserRequest::name) of a POST.
pub fn is_post(url: &str) -> bool {
    url[super::without_fragment(url).len()..].starts_with(POST_MARK)
}
