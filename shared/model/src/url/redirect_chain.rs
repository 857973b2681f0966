//! What the target of a redirect inherits from the hops before it: their cookies, and where they have been.

use serde::{Deserialize, Serialize, Serializer};

use crate::url::{CookieJar, Source};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct RedirectChain {
    /// The chain has come back to one of its own URLs with other cookies. That URL is requested again, and the new
    /// response makes its row.
    #[serde(rename = "is_a_return")]
    pub is_redirect_revisit: bool,
    /// That URL had answered with a page that refreshes itself, and not with a redirect.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub follows_refresh: bool,
    pub start: Option<ChainStart>,
    pub hops: Vec<RedirectHop>,
    /// The cookies that its hops have set. The next hop needs them before its domain's jar may have been stored.
    pub jar: CookieJar,
}

impl RedirectChain {
    pub fn urls(&self) -> impl Iterator<Item = &str> {
        self.hops.iter().map(|hop| hop.url.as_str())
    }

    /// Keeps only the mark of a revisit, which readers of the archive need. Any other chain gives `None`.
    pub fn without_secrets(&self) -> Option<Self> {
        self.is_redirect_revisit.then(|| Self { is_redirect_revisit: true, ..Self::default() })
    }
}

/// How the first URL of a chain was found. It is stored as the array `[source, source_url]`.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(from = "(Source, Option<String>)")]
pub struct ChainStart {
    pub source: Source,
    pub source_url: Option<String>,
}

impl Serialize for ChainStart {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        (self.source, &self.source_url).serialize(serializer)
    }
}

impl From<(Source, Option<String>)> for ChainStart {
    fn from(stored: (Source, Option<String>)) -> Self {
        let (source, source_url) = stored;
        Self { source, source_url }
    }
}

/// One request of a chain. It is stored as the array `[url, cookies_hash]`.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(from = "(String, u32)")]
pub struct RedirectHop {
    pub url: String,
    /// A hash of the cookies at the time of the request.
    pub cookies_hash: u32,
}

impl Serialize for RedirectHop {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        (&self.url, self.cookies_hash).serialize(serializer)
    }
}

impl From<(String, u32)> for RedirectHop {
    fn from(stored: (String, u32)) -> Self {
        let (url, cookies_hash) = stored;
        Self { url, cookies_hash }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_stored_form() {
        let chain = RedirectChain {
            is_redirect_revisit: true,
            follows_refresh: false,
            start: Some(ChainStart { source: Source::Link, source_url: Some("http://a.com/".to_owned()) }),
            hops: vec![RedirectHop { url: "http://a.com/b".to_owned(), cookies_hash: 7 }],
            jar: CookieJar::default(),
        };
        let stored = json!({
            "is_a_return": true,
            "start": ["link", "http://a.com/"],
            "hops": [["http://a.com/b", 7]],
            "jar": [],
        });
        assert_eq!(serde_json::to_value(&chain).unwrap(), stored);
        assert_eq!(serde_json::from_value::<RedirectChain>(stored.clone()).unwrap(), chain);

        // Messages write structs as maps, and these two must stay arrays there too.
        let message = rmp_serde::to_vec_named(&chain).unwrap();
        assert_eq!(rmp_serde::from_slice::<serde_json::Value>(&message).unwrap(), stored);
        assert_eq!(rmp_serde::from_slice::<RedirectChain>(&message).unwrap(), chain);
    }
}
