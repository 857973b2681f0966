//! A row's `reason`: a code for programs, and words for people.

use std::fmt;

use serde::de::value::{Error, StrDeserializer};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::row::{Cause, FetchError};

/// It is stored and shown as the code, a colon, and the words.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reason {
    pub code: ReasonCode,
    pub detail: String,
}

/// `docs/archive.md` describes each.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ReasonCode {
    Truncated,
    /// Seine broke the request off. Only a request that is repeated has this, and never a row.
    Interrupted,
    SitemapLimit,
    SitemapDamaged,
    NoSitemap,
    DecodedLimit,
    LinkLimit,
    NestingLimit,
    RobotsLimit,
    TextLimit,
    Nofollow,
    NeedsJavascript,
    NoText,
    PdfLocked,
    PdfDamaged,
    /// Reading the PDF took too long, or too much memory.
    PdfLimit,
    /// The browser gave nothing, so the row has what the plain page holds.
    RenderFailed,
    /// The row has what the browser showed, which may not be all.
    RenderIncomplete,
    RedirectHops,
    RedirectLoop,
    BadRedirect,
    ContentCoding,
    /// A link's fragment names nothing on its page. Only a report has this, and never a row.
    MissingAnchor,
    /// A link's target has no row. Only a report has this.
    NotRequested,
    /// The URL failed or was refused, or its response led to a block.
    #[serde(untagged)]
    Cause(Cause),
    /// A later release wrote it. It is kept as it is.
    #[serde(untagged)]
    Unknown(String),
}

impl Reason {
    pub fn new(code: impl Into<ReasonCode>, detail: impl Into<String>) -> Self {
        Self { code: code.into(), detail: detail.into() }
    }

    pub fn is(&self, code: impl Into<ReasonCode>) -> bool {
        self.code == code.into()
    }
}

impl From<Cause> for ReasonCode {
    fn from(cause: Cause) -> Self {
        Self::Cause(cause)
    }
}

impl From<&FetchError> for Reason {
    fn from(error: &FetchError) -> Self {
        Self::new(error.cause, error.detail.clone())
    }
}

impl fmt::Display for ReasonCode {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(out)
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}: {}", self.code, self.detail)
    }
}

impl Serialize for Reason {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Reason {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        let (code, detail) = text.split_once(": ").unwrap_or((&text, ""));
        let code = ReasonCode::deserialize(StrDeserializer::<Error>::new(code)).map_err(serde::de::Error::custom)?;
        Ok(Self::new(code, detail))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_stored_form_is_read_and_written_unchanged() {
        for (text, code) in [
            ("robots: robots.txt line 2 says `Disallow: /a`", ReasonCode::Cause(Cause::Robots)),
            ("robots_limit: only the rules in the first 500 KiB hold", ReasonCode::RobotsLimit),
            ("connect: ", ReasonCode::Cause(Cause::Connect)),
            ("from_a_later_release: words", ReasonCode::Unknown("from_a_later_release".to_owned())),
        ] {
            let reason: Reason = serde_json::from_value(json!(text)).unwrap();
            assert_eq!(reason.code, code);
            assert_eq!(json!(reason), json!(text));
        }
    }
}
