//! The issues that the report knows. `docs/reports.md` describes each.

use serde::{Deserialize, Serialize};

use super::site::UrlId;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Issue {
    MissingTitle,
    DuplicateTitle,
    LongTitle,
    MissingDescription,
    DuplicateDescription,
    LongDescription,
    MissingH1,
    MultipleH1,
    MultipleCanonicals,
    NoindexWithCanonical,
    CanonicalRedirect,
    CanonicalBroken,
    CanonicalNoindex,
    CanonicalChain,
    HreflangInvalid,
    HreflangConflict,
    HreflangNoReturn,
    HreflangRedirect,
    HreflangBroken,
    HreflangNoindex,
    HreflangNotCanonical,
    SitemapRedirect,
    SitemapBroken,
    SitemapNoindex,
    SitemapNotCanonical,
    LinkToRedirect,
    MissingAlt,
    MixedContent,
    NoInlinks,
    Unreachable,
    DeepPage,
}

#[derive(Serialize, Deserialize)]
pub struct Finding {
    pub page: UrlId,
    pub issue: Issue,
    /// On one line.
    pub detail: String,
}

impl Issue {
    pub fn at(self, page: UrlId, detail: impl Into<String>) -> Finding {
        Finding { page, issue: self, detail: detail.into() }
    }
}
