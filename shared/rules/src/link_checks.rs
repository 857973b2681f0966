//! With `check_links`: which URLs are only checked, and not fetched.

use seine_model::job::{DropReason, JobOptions};
use seine_model::url::{Kind, Lineage, Url};

use crate::extensions;
use crate::scope::Scope;

/// Whether a link that the crawl does not follow for this reason is still checked. Those that a user or a page has
/// asked us to leave alone are not.
pub fn is_checked_despite(reason: DropReason, lineage: &Lineage) -> bool {
    use DropReason::{Extension, FollowLinks, Include, MaxDepth, MinPriority, Scope};
    lineage.kind == Kind::Page && matches!(reason, Scope | Extension | Include | FollowLinks | MaxDepth | MinPriority)
}

/// The site's own style sheets are fetched, since they name images and fonts. Any name may hide one.
pub fn is_only_checked(asset: &Url, lineage: &Lineage, options: &JobOptions, scope: &Scope) -> bool {
    if !options.check_links || options.fetches_assets() || lineage.kind != Kind::Asset {
        return false;
    }
    !scope.contains(asset) || extensions::skipped(asset.path()).is_some() || asset.path().ends_with(".js")
}

/// Whether a server's answer to HEAD says too little of what a visitor would get.
///
/// Servers refuse HEAD with any error, also 404 and 500. A 429 asks us to stop, whatever the method.
pub fn needs_get(status_for_head: u16) -> bool {
    status_for_head >= 400 && status_for_head != 429
}

/// Whether this status tells of our requests, and not of the URL. Some sites answer every crawler with 999.
pub fn is_no_judgement(status: u16) -> bool {
    status == 429 || status >= 600
}
