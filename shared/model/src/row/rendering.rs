//! What the browser has made of a page: its rendering, and its audit.

use serde::{Deserialize, Serialize};

use crate::row::Reason;

/// The last word on whether a page is rendered. Only pages of a job that renders get one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rendering {
    pub is_rendered: bool,
    /// Why the page was chosen, or was not.
    pub why: String,
    /// Why a page that was chosen is not rendered, or is only in part.
    pub fault: Option<Reason>,
    /// Its path in the archive.
    pub screenshot: Option<String>,
}

impl Rendering {
    pub const NEEDLESS: &str = "rendering added nothing to the samples of pages like it";

    pub fn skipped(why: impl Into<String>) -> Self {
        Self { is_rendered: false, why: why.into(), fault: None, screenshot: None }
    }
}

/// Which end of a job's response times a page was chosen from for an audit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Band {
    Fastest,
    Slowest,
}

/// The main figures of a Lighthouse report. `docs/reports.md` describes each. Lighthouse may lack any of them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Audit {
    pub url: String,
    pub capture: String,
    pub band: Band,
    pub performance: Option<u64>,
    pub accessibility: Option<u64>,
    pub best_practices: Option<u64>,
    pub seo: Option<u64>,
    pub fcp_ms: Option<u64>,
    pub lcp_ms: Option<u64>,
    pub tbt_ms: Option<u64>,
    pub cls: Option<f64>,
    pub speed_index_ms: Option<u64>,
    pub ttfb_ms: Option<u64>,
    pub bytes: Option<u64>,
    pub benchmark_index: Option<u64>,
}
