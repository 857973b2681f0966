//! Keeping visits within their job's `max_pages` and its owner's quota.
//!
//! A visit reserves its pages here, before they are requested, so that visits which run side by side cannot pass a
//! limit together. When its lease ends, the pages that it used are counted, and the others are given back.

use anyhow::Result;
use seine_frontier::{Frontier, Reservation};
use seine_model::job::Job;
use seine_model::message::{Permission, Target, Visit};
use seine_runtime::settings::QuotaSettings;

/// A visit, and how many pages it wants.
pub struct BudgetRequest<'a> {
    visit: &'a mut Visit,
    pages: usize,
    owner: String,
    quota: Option<u64>,
}

impl<'a> BudgetRequest<'a> {
    /// `None` if the job has no limit, or no URL of the visit counts against one.
    pub fn new(visit: &'a mut Visit, job: &Job, quotas: &QuotaSettings) -> Option<Self> {
        let owner = job.options.account();
        let quota = quotas.of(&owner);
        let pages = visit.targets.iter().filter(|target| uses_a_page(target)).count();
        let has_limit = quota.is_some() || job.options.max_pages.is_some();
        (has_limit && pages > 0).then_some(Self { visit, pages, owner, quota })
    }

    fn reservation(&self) -> Reservation<'_> {
        let Visit { job, lease, .. } = &*self.visit;
        Reservation { job, lease, wanted: self.pages, owner: &self.owner, quota: self.quota }
    }
}

/// Reserves the pages, and defers the URLs for which none is left.
pub async fn reserve(frontier: &Frontier, requests: Vec<BudgetRequest<'_>>) -> Result<()> {
    let reservations: Vec<_> = requests.iter().map(BudgetRequest::reservation).collect();
    let grants = frontier.reserve(&reservations).await?;

    for (request, granted_pages) in requests.into_iter().zip(grants) {
        // The rest are deferred and not denied, since another visit may give pages back, or the limit may be raised.
        for target in request.visit.targets.iter_mut().filter(|target| uses_a_page(target)).skip(granted_pages) {
            target.permission = Permission::Deferred;
        }
    }
    Ok(())
}

fn uses_a_page(target: &Target) -> bool {
    target.permission == Permission::Granted && target.needs_budget()
}
