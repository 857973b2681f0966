//! The options that are secrets. Only Redis holds them: they are never shown, logged or archived.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::job::JobOptions;

/// A job's secret options, which must be given again if Redis has lost them.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Credentials {
    pub headers: BTreeMap<String, String>,
    pub user: Option<String>,
    pub login_fields: BTreeMap<String, String>,
    pub cookie_file: Option<String>,
}

impl Credentials {
    pub const NAMES: [&str; 4] = ["headers", "user", "login_fields", "cookie_file"];

    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

impl JobOptions {
    pub fn has_credentials(&self) -> bool {
        !self.headers.is_empty() || self.user.is_some() || !self.login_fields.is_empty() || self.cookie_file.is_some()
    }

    pub fn credentials(&self) -> Credentials {
        Credentials {
            headers: self.headers.clone(),
            user: self.user.clone(),
            login_fields: self.login_fields.clone(),
            cookie_file: self.cookie_file.clone(),
        }
    }

    /// These take the place of all that it has.
    pub fn with_credentials(self, credentials: Credentials) -> Self {
        let Credentials { headers, user, login_fields, cookie_file } = credentials;
        Self { headers, user, login_fields, cookie_file, ..self }
    }
}
