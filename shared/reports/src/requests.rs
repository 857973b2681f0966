//! The requests that a job made, whether or not a row tells of them.

use anyhow::Result;
use seine_model::row::{Cause, Part, Request};

use crate::Crawl;

impl Crawl<'_> {
    /// A request may come more than once, with the same capture and times.
    pub(crate) async fn requests(&self, each: &mut dyn FnMut(Request) -> Result<()>) -> Result<()> {
        let mut add_part = |part: Part| match request_in(part) {
            Some(request) if was_sent(&request) => each(request),
            _ => Ok(()),
        };
        for job in self.jobs() {
            self.archive.read_row_parts(&job.id, &mut add_part).await?;
        }
        Ok(())
    }
}

/// The fetcher refuses a private address before it sends anything.
fn was_sent(request: &Request) -> bool {
    !request.reason.as_ref().is_some_and(|reason| reason.is(Cause::PrivateAddress))
}

fn request_in(part: Part) -> Option<Request> {
    match part {
        Part::Request(request) => Some(request),
        Part::Verdict(verdict) => Some(Request {
            started_at: verdict.fetched_at?,
            total_ms: verdict.total_ms?,
            delay_ms: verdict.delay_ms,
            kind: verdict.lineage.kind,
            ip: verdict.response.as_ref().and_then(|response| response.ip),
            status: verdict.response.map(|response| response.status),
            capture: verdict.capture,
            url: verdict.url,
            reason: verdict.reason,
            is_probe: false,
        }),
        _ => None,
    }
}
