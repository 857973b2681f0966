//! Offloaded bodies: those that are too large for a message. They wait here until their job ends.

use std::borrow::Cow;

use anyhow::Result;
use seine_model::job::JobId;
use seine_model::message::{Body, Page};

use crate::{Archive, MissingOrDamaged, paths};

/// Room in a page's message for all but its headers and body.
const PAGE_OVERHEAD_BYTES: usize = 16 * 1024;
/// Room for the most selectors and names of fields that a job can have.
const RULES_BYTES: usize = 32 * 1024;

impl Archive {
    /// If the page would not fit in a message of `limit` bytes, stores its body and gives the page without it.
    pub async fn offload_body<'a>(&self, page: &'a Page, limit: usize) -> Result<Cow<'a, Page>> {
        let headers: usize = page.headers.iter().map(|(name, value)| name.len() + value.len() + 16).sum();
        let rules = if page.extract_rules.is_some() { RULES_BYTES } else { 0 };
        let request = page.request_head.as_ref().map_or(0, |head| head.len());
        if page.body.data.len() + headers + request + rules + PAGE_OVERHEAD_BYTES <= limit {
            return Ok(Cow::Borrowed(page));
        }
        self.store.put(&paths::offloaded_body(page), page.body.data.clone()).await?;
        Ok(Cow::Owned(Page { body: Body { offloaded: true, data: Default::default(), ..page.body }, ..page.clone() }))
    }

    /// Gives the page its body back, if that was offloaded.
    pub async fn restore_body(&self, mut page: Page) -> Result<Page> {
        if page.body.offloaded {
            let path = paths::offloaded_body(&page);
            let missing =
                || MissingOrDamaged(format!("{} is missing: do all stages share one archive?", self.locate(&path)));
            page.body.data = self.store.get(&path).await?.ok_or_else(missing)?;
            page.body.offloaded = false;
        }
        Ok(page)
    }

    pub async fn clear_offloaded_bodies(&self, job: &JobId) -> Result<()> {
        self.store.clear(&paths::in_job(job, paths::OFFLOADED_BODIES)).await
    }
}
