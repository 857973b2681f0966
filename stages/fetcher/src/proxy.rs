//! The address of a proxy, which may hold a password.

use std::fmt;

use seine_model::url::{self, Url};
use serde::{Deserialize, Serialize};

#[derive(Clone, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct ProxyUrl(pub Url);

impl TryFrom<String> for ProxyUrl {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        match Url::parse(&text) {
            Ok(url) if matches!(url.scheme(), "http" | "https" | "socks5" | "socks5h") && url.has_host() => {
                Ok(Self(url))
            }
            _ => Err("write it like http://host:3128 or socks5://user:password@host:1080"),
        }
    }
}

/// Shows the address without its credentials.
impl fmt::Debug for ProxyUrl {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(url::redact(self.0.as_str()).trim_end_matches('/'))
    }
}
