//! The requests that a job made, whether or not a row tells of them.

use anyhow::Result;
use seine_model::row::{Cause, Part, Request};

use crate::Crawl;

impl Crawl<'_> {
    /// A request may come more than once, with the same capture and times.
    pub(crate) async fn requests(&self, mut each: impl FnMut(Request) -> Result<()>) -> Result<()> {
        // The fetcher refuses a private address before it sends anything.
        let was_sent = |it: &Request| !it.reason.as_ref().is_some_and(|reason| reason.is(Cause::PrivateAddress));
        for job in self.jobs() {
            let reading = self
                .archive
                .read_row_parts(&job.id, |part| request_in(part).filter(was_sent).map_or(Ok(()), &mut each));
            reading.await?;
        }
        Ok(())
    }
}

fn request_in(part: Part) -> Option<Request> {
    match part {
        Part::Request(request) => Some(request),
        Part::Verdict(verdict) => Some(Request {
            started_at: verdict.fetched_at?,
            total_ms: verdict.total_ms?,
            delay_ms: verdict.delay_ms,
            kind: verdict.lineage.kind,
            status: verdict.response.map(|response| response.status),
            capture: verdict.capture,
            url: verdict.url,
            reason: verdict.reason,
            is_probe: false,
        }),
        _ => None,
    }
}
