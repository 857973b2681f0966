//! A job's cookie jar for each domain. It comes with every offer, and its changes go back when the lease is settled.

use anyhow::Result;
use seine_model::job::JobId;
use seine_model::url::{CookieChanges, CookieJar};
use serde::{Deserialize, Serialize};

use crate::script::{NoOutput, Script, script};
use crate::{Frontier, boxed};

static STORE_COOKIES: Script<StoreInput<'static>, NoOutput> = script!("lease/store_cookies");

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct StoredCookie {
    id: String,
    /// The cookie as JSON, which Lua cannot mangle.
    text: String,
}

/// Changes to a jar, as `lua/lib/cookies.lua` takes them.
#[derive(Clone, PartialEq, Serialize)]
pub struct JarUpdate {
    set: Vec<StoredCookie>,
    removed: Vec<String>,
}

#[derive(Serialize)]
struct StoreInput<'a> {
    job: &'a JobId,
    domain: &'a str,
    changes: JarUpdate,
}

impl JarUpdate {
    /// `None` if nothing has changed.
    pub fn of(changes: &CookieChanges) -> Option<Self> {
        if changes.is_empty() {
            return None;
        }
        let mut set = Vec::new();
        for cookie in &changes.set.0 {
            set.push(StoredCookie { id: cookie.id(), text: serde_json::json!(cookie).to_string() });
        }
        Some(Self { set, removed: changes.removed.clone() })
    }
}

/// A cookie may be a credential, so only their number is shown.
impl std::fmt::Debug for JarUpdate {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "{} cookies", self.set.len() + self.removed.len())
    }
}

/// A cookie that is damaged is left out, since its site will set it again.
pub(crate) fn jar_of(stored: &[StoredCookie]) -> CookieJar {
    CookieJar(stored.iter().filter_map(|cookie| serde_json::from_str(&cookie.text).ok()).collect())
}

impl Frontier {
    /// For a visit that others run beside, which cannot wait until it is settled.
    #[boxed]
    pub async fn store_cookies(&self, job: &JobId, domain: &str, changes: &CookieChanges) -> Result<()> {
        let Some(changes) = JarUpdate::of(changes) else { return Ok(()) };
        let input = StoreInput { job, domain, changes };
        self.on_partition(&STORE_COOKIES, self.partition_of_domain(domain), &input).await?;
        Ok(())
    }
}
