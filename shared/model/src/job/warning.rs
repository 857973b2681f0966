//! What kept a job from pages that its user probably meant.

use std::fmt;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Warning {
    /// Such as `seed_error` or `nofollow`. Later releases may add codes.
    #[schema(value_type = String)]
    pub code: WarningCode,
    /// How many URLs or links it is about.
    pub count: u64,
    /// One of them.
    pub url: String,
    /// What happened to that URL.
    pub detail: Option<String>,
    /// What happened, in a sentence.
    pub message: String,
    /// What mends it.
    pub advice: String,
}

/// `docs/guides/too-few-pages.md` describes each.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum WarningCode {
    SeedError,
    LoginRequired,
    LoggedOut,
    Redirects,
    Robots,
    Nofollow,
    BotWall,
    NeedsJavascript,
    NoText,
    Truncated,
    Failed,
    HttpErrors,
    Trap,
    MaxDepth,
    NoCacheHeader,
    NoRenderer,
    RenderFailed,
    RenderIncomplete,
    AuditFailed,
    TdmrepUnread,
    /// A later release wrote it. It is kept as it is.
    #[serde(untagged)]
    Unknown(String),
}

impl fmt::Display for WarningCode {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(out)
    }
}
