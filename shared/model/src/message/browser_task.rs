//! Work for the renderer.

use serde::{Deserialize, Serialize};

use crate::job::JobId;
use crate::row::Band;
use crate::url::Lineage;

/// The message of `render`. It has no body, so that pages which wait for a browser cannot fill the stream.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BrowserTask {
    pub job: JobId,
    pub capture: String,
    pub url: String,
    pub work: BrowserWork,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum BrowserWork {
    Render {
        lineage: Lineage,
        /// Why the page is rendered for certain. Without this, the samples of its shape decide.
        why: Option<String>,
    },
    Audit(Band),
}

impl BrowserTask {
    pub const AUDIT_PREFIX: &str = "audit ";

    /// The name under which the frontier waits for it.
    pub fn name(&self) -> String {
        match self.work {
            BrowserWork::Render { .. } => self.capture.clone(),
            BrowserWork::Audit(_) => format!("{}{}", Self::AUDIT_PREFIX, self.capture),
        }
    }
}
