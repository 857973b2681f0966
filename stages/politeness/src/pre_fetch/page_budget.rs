//! Keeping visits within their job's `max_pages` and its owner's quota.
//!
//! A visit reserves its pages here, before they are requested, so that visits which run side by side cannot pass a
//! limit together. After the fetch, the pages that it used are committed, and the others are given back.

use std::sync::Arc;

use anyhow::Result;
use seine_frontier::Reservation;
use seine_model::job::Job;
use seine_model::message::{Permission, Target, Visit};
use seine_runtime::Context;

/// A visit, and how many pages it wants.
pub struct BudgetRequest<'a> {
    visit: &'a mut Visit,
    job: Arc<Job>,
    pages: usize,
}

impl<'a> BudgetRequest<'a> {
    /// `None` if no URL of the visit counts against a budget.
    pub fn new(visit: &'a mut Visit, job: Arc<Job>) -> Option<Self> {
        let pages = visit.targets.iter().filter(|target| uses_a_page(target)).count();
        if pages == 0 { None } else { Some(Self { visit, job, pages }) }
    }
}

/// Reserves the pages in one call, and defers the URLs for which none is left.
pub async fn reserve(context: &Context, requests: Vec<BudgetRequest<'_>>) -> Result<()> {
    let mut reservations = Vec::with_capacity(requests.len());
    for request in &requests {
        let visit = &*request.visit;
        let owner = request.job.options.account();
        let quota = context.settings.quota.of(&owner);
        reservations.push(Reservation { job: &visit.job, lease: &visit.lease, wanted: request.pages, owner, quota });
    }
    let grants = context.frontier.reserve(&reservations).await?;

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
