//! The options that need a browser: rendering, screenshots and audits.

use std::str::FromStr;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::job::{FieldError, JobOptions, ScopeKind};

/// Which pages are loaded in a browser, so that their scripts run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase", try_from = "String")]
pub enum RenderMode {
    Never,
    /// Those that need it.
    Auto,
    Always,
}

impl FromStr for RenderMode {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.trim().to_ascii_lowercase().as_str() {
            "never" => Ok(Self::Never),
            "auto" => Ok(Self::Auto),
            "always" => Ok(Self::Always),
            _ => Err(format!("`{text}` does not say which pages to render: choose never, auto or always")),
        }
    }
}

impl TryFrom<String> for RenderMode {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl JobOptions {
    /// Screenshots and patterns of pages to render would mean nothing without rendering, so they turn it on.
    pub fn render_mode(&self) -> RenderMode {
        match self.render {
            RenderMode::Never if self.screenshots || !self.render_include.is_empty() => RenderMode::Always,
            mode => mode,
        }
    }

    #[inline]
    pub fn renders(&self) -> bool {
        self.render_mode() != RenderMode::Never
    }

    pub fn needs_browser(&self) -> bool {
        self.renders() || self.audit
    }

    pub(super) fn validate_audit(&self) -> Result<(), FieldError> {
        if self.audit && self.scope == ScopeKind::Any {
            return Err(FieldError::breaks_rule("audit", "loads pages without a delay, so it is not for scope `any`"));
        }
        Ok(())
    }
}
