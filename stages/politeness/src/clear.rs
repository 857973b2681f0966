//! Which of a visit's URLs may be requested.

use seine_model::message::{Permission, Target, Visit};
use seine_model::row::{Cause, FetchError};
use seine_model::url::{self, Kind, Pattern};
use seine_rules::blocklist::Blocklist;
use seine_rules::robots::RobotsPolicy;

use crate::PolitenessSettings;

/// Attempts that lost leases may spend, beyond those that retries do.
const MAX_LOST: u32 = 5;

/// Why the URL must not be requested, whatever robots.txt says. `of_domain` is the frontier's block.
pub fn ban(
    target: &Target,
    of_domain: Option<&FetchError>,
    blocklist: &Blocklist,
    exclude: &[Pattern],
) -> Option<FetchError> {
    let listed =
        || Some(FetchError::new(Cause::Blocklist, format!("the blocklist has {}", blocklist.entry_for(&target.url)?)));
    // Dedup has applied the patterns, but the job may have gained one since.
    let excluded = || {
        let url = (!exclude.is_empty() && target.lineage.kind != Kind::Robots).then(|| url::parse(&target.url))??;
        let pattern = String::from(exclude.iter().find(|pattern| pattern.matches(&url))?.clone());
        Some(FetchError::new(Cause::Exclude, format!("it matches `{pattern}`, which was added while it was queued")))
    };
    of_domain.cloned().or_else(listed).or_else(excluded)
}

/// `policy` is `None` if the origin's robots.txt has left the cache since the lease began.
pub fn permission(target: &Target, policy: Option<&RobotsPolicy>, settings: &PolitenessSettings) -> Permission {
    if target.attempts > settings.retries.max(settings.busy_retries) + MAX_LOST {
        return Permission::Denied(FetchError::new(Cause::Lost, "every fetcher that took this URL went silent"));
    }
    match policy.map(|policy| policy.check(url::split_origin(&target.url).1)) {
        _ if target.lineage.kind == Kind::Robots => Permission::Granted,
        Some(Ok(())) => Permission::Granted,
        Some(Err(problem)) => Permission::Denied(problem),
        None => Permission::Deferred,
    }
}

/// The granted URLs that would each use one of `max_pages`, and of the owner's quota.
pub fn chargeable(visit: &mut Visit) -> impl Iterator<Item = &mut Target> {
    visit.targets.iter_mut().filter(|target| target.permission == Permission::Granted && target.needs_budget())
}

pub fn limit_to_budget(visit: &mut Visit, pages: usize) {
    chargeable(visit).skip(pages).for_each(|target| target.permission = Permission::Deferred);
}
