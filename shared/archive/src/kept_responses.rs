//! Responses that a browser will ask for. A WARC file is stored too late for that, and has no index by URL, so each
//! is also kept as a file of its own until its job ends.

use anyhow::Result;
use seine_model::job::JobId;
use seine_model::message::{Page, wire};
use seine_model::row::Truncation;
use seine_model::url::{self, Kind};

use crate::{Archive, boxed, paths};

const MAX_BODY_BYTES: usize = 32 << 20;

/// All routes of an app are the same document.
fn path(job: &JobId, url: &str, kind: Kind) -> String {
    match kind {
        Kind::Asset => paths::kept_response(job, &format!("asset {url}")),
        _ => paths::kept_response(job, url::without_fragment(url)),
    }
}

impl Archive {
    /// It takes the place of an earlier response for the same URL and kind.
    #[boxed]
    pub async fn keep_response(&self, page: &Page, kind: Kind) -> Result<()> {
        let mut page = page.clone();
        page.lineage = page.lineage.for_the_archive();
        if page.has_secret_cookies {
            page.headers.retain(|(name, _)| name != "set-cookie");
        }
        self.store.put(&path(&page.job, &page.url, kind), wire::encode(&page)?).await
    }

    /// With its body, also if it came as a 304. One that is too large for a browser is given as cut.
    #[boxed]
    pub async fn kept_response(&self, job: &JobId, url: &str, kind: Kind) -> Result<Option<Page>> {
        let Some(bytes) = self.store.get(&path(job, url, kind)).await? else { return Ok(None) };
        let page = self.with_content(wire::decode(&bytes)?).await?;
        let mut page = self.with_large_body(page, MAX_BODY_BYTES).await?;
        if page.whole_body.is_some() {
            page.facts.truncated = Some(Truncation::Length);
        }
        Ok(Some(page))
    }

    pub async fn clear_kept_responses(&self, job: &JobId) -> Result<()> {
        self.store.clear(&paths::in_job(job, paths::KEPT_RESPONSES)).await
    }
}
