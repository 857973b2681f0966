//! Bodies too large for a message. They wait here until their job ends.

use std::borrow::Cow;

use anyhow::Result;
use seine_model::failure::PermanentError;
use seine_model::job::JobId;
use seine_model::message::{Body, Page};

use crate::{Archive, paths};

/// Room in a page's message for all but its headers and body.
const PAGE_OVERHEAD_BYTES: usize = 16 * 1024;

impl Archive {
    /// If the page would not fit in a message of `limit` bytes, stores its body and gives the page without it.
    pub async fn offload_body<'a>(&self, page: &'a Page, limit: usize) -> Result<Cow<'a, Page>> {
        let headers: usize = page.headers.iter().map(|(name, value)| name.len() + value.len() + 16).sum();
        if page.body.data.len() + headers + PAGE_OVERHEAD_BYTES <= limit {
            return Ok(Cow::Borrowed(page));
        }
        self.store.put(&paths::parked(&page.job, &page.capture), page.body.data.clone()).await?;
        Ok(Cow::Owned(Page { body: Body { offloaded: true, data: Default::default(), ..page.body }, ..page.clone() }))
    }

    /// Gives the page its body back, if that was parked.
    pub async fn restore_body(&self, mut page: Page) -> Result<Page> {
        if page.body.offloaded {
            let path = paths::parked(&page.job, &page.capture);
            let missing =
                || PermanentError(format!("{} is missing: do all stages share one archive?", self.locate(&path)));
            page.body.data = self.store.get(&path).await?.ok_or_else(missing)?;
            page.body.offloaded = false;
        }
        Ok(page)
    }

    /// The same, and for a page that was not modified, the earlier response in its place.
    pub async fn with_content(&self, page: Page) -> Result<Page> {
        let Some(original) = page.facts.original.as_ref().filter(|_| page.is_unmodified()) else {
            return self.restore_body(page).await;
        };
        let Page { facts, mut headers, body, .. } = self.read_page(&page.job, &original.record).await?;
        // RFC 9111, 3.2: a 304 updates the stored headers. Of those, only this one changes a reading.
        let is_for_robots = |(name, _): &(String, _)| name == "x-robots-tag";
        if page.headers.iter().any(is_for_robots) {
            headers.retain(|header| !is_for_robots(header));
            headers.extend(page.headers.iter().filter(|header| is_for_robots(header)).cloned());
        }
        Ok(Page { facts, headers, body, ..page })
    }

    pub async fn clear_offloaded_bodies(&self, job: &JobId) -> Result<()> {
        self.store.clear(&paths::in_job(job, paths::PARKED)).await
    }
}
