//! The options that are secrets. Only Redis holds them: they are never shown, logged or archived.

use std::collections::{BTreeMap, HashSet};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::job::JobOptions;
use crate::url::Seed;

/// Headers that open no session.
const PLAIN_HEADERS: [&str; 7] = ["accept", "accept-language", "cache-control", "dnt", "from", "pragma", "referer"];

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

    /// Whether a site may take the job for one of its users.
    pub fn may_log_in(&self) -> bool {
        let is_plain = |name: &String| PLAIN_HEADERS.iter().any(|plain| name.eq_ignore_ascii_case(plain));
        !self.headers.keys().all(is_plain)
            || self.user.is_some()
            || !self.login_fields.is_empty()
            || self.cookie_file.is_some()
    }

    /// The option by which credentials could reach another server than they did with the `old` ones.
    pub fn new_way_for_credentials(&self, old: &Self) -> Option<&'static str> {
        let origin = |line: &String| Seed::from_stored(line).map(|seed| seed.url.origin());
        let old_origins: HashSet<_> = old.seeds.iter().map(origin).collect();
        let changes = [
            ("seeds", self.seeds.iter().any(|seed| !old_origins.contains(&origin(seed)))),
            ("login_url", self.login_url.is_some() && self.login_url != old.login_url),
            ("resolve", self.resolve != old.resolve),
            ("insecure", self.insecure && !old.insecure),
        ];
        changes.into_iter().find(|(_, has_changed)| *has_changed).map(|(name, _)| name)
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
