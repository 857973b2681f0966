//! Giving the parser the content of a page that came as a 304.

use anyhow::Result;
use seine_model::message::Page;

use crate::Archive;

const X_ROBOTS_TAG: &str = "x-robots-tag";

impl Archive {
    /// Gives the page its body: an offloaded one, or for a page that was not modified, the earlier response.
    pub async fn with_content(&self, page: Page) -> Result<Page> {
        let original = match &page.facts.original {
            Some(original) if page.is_unmodified() => original,
            _ => return self.restore_body(page).await,
        };
        let Page { facts, mut headers, whole_body, body, .. } = self.read_page(&page.job, &original.record).await?;
        // RFC 9111, 3.2: a 304 updates the stored headers. Of those, only this one changes a parse result.
        if page.headers.iter().any(|(name, _)| name == X_ROBOTS_TAG) {
            headers.retain(|(name, _)| name != X_ROBOTS_TAG);
            headers.extend(page.headers.iter().filter(|(name, _)| name == X_ROBOTS_TAG).cloned());
        }
        Ok(Page { facts, headers, whole_body, body, ..page })
    }
}
