//! Whether a URL may be requested, by blocks, exclude patterns and robots.txt.

use seine_model::message::{Permission, Target};
use seine_model::row::{Cause, FetchError};
use seine_model::url::{self, Kind, Pattern};
use seine_rules::blocklist::Blocklist;
use seine_rules::robots::RobotsPolicy;

use crate::PolitenessSettings;

/// Attempts that lost leases may spend, beyond those that retries do.
const MAX_LOST_ATTEMPTS: u32 = 5;

/// What holds for all the URLs of one visit.
pub struct PermissionRules<'a> {
    /// Why the frontier has blocked the domain, if it has.
    pub domain_block: Option<&'a FetchError>,
    pub blocklist: &'a Blocklist,
    pub exclude: &'a [Pattern],
    /// One of the job's options for its own site.
    pub first_override: Option<&'static str>,
    pub settings: &'a PolitenessSettings,
}

impl PermissionRules<'_> {
    /// The first rule that denies the URL gives its row's reason. `robots` is the policy of the URL's origin.
    pub fn permission(&self, target: &Target, robots: Option<&RobotsPolicy>) -> Permission {
        if let Some(error) = self.domain_block {
            return Permission::Denied(error.clone());
        }
        if let Some(name) = self.first_override.filter(|_| self.settings.allow_overrides != Some(true)) {
            let detail = format!("the job has {name}, and politeness.allow_overrides is off");
            return Permission::Denied(FetchError::new(Cause::Overrides, detail));
        }
        if let Some(listed) = self.blocklist.entry_for(&target.url) {
            return Permission::Denied(FetchError::new(Cause::Blocklist, format!("the blocklist has {listed}")));
        }
        if let Some(pattern) = self.excluding_pattern(target) {
            let pattern = String::from(pattern.clone());
            let detail = format!("it matches `{pattern}`, which was added while it was queued");
            return Permission::Denied(FetchError::new(Cause::Exclude, detail));
        }
        // Only lost leases take a URL past its retries. It may be what kills the fetchers, so it must end somewhere.
        if target.attempts > self.settings.retries.max(self.settings.busy_retries) + MAX_LOST_ATTEMPTS {
            return Permission::Denied(FetchError::new(Cause::Lost, "every fetcher that took this URL went silent"));
        }
        if target.attempts > 0 && target.lineage.post_body().is_some() {
            let detail = "its fetcher went silent, and a POST is never sent twice";
            return Permission::Denied(FetchError::new(Cause::Lost, detail));
        }
        // robots.txt is where the rules come from, so no rule applies to it.
        if target.lineage.kind == Kind::Robots {
            return Permission::Granted;
        }
        // The origin's robots.txt has left Redis since the lease began. The URL waits until it is fetched again.
        let Some(robots) = robots else { return Permission::Deferred };
        let (_, path) = url::split_origin(url::without_fragment(&target.url));
        match robots.check(path) {
            Ok(()) => Permission::Granted,
            Err(error) => Permission::Denied(error),
        }
    }

    /// Dedup has applied the job's patterns already, but the job may have gained one since the URL was queued.
    fn excluding_pattern(&self, target: &Target) -> Option<&Pattern> {
        if self.exclude.is_empty() || target.lineage.kind == Kind::Robots {
            return None;
        }
        let url = url::parse(&target.url)?;
        self.exclude.iter().find(|pattern| pattern.matches(&url))
    }
}
