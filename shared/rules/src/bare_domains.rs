//! A seed that was given as a bare domain is tried over HTTPS, and then over HTTP.

use seine_model::message::LinkGroup;
use seine_model::row::{Cause, Outcome, Verdict};
use seine_model::url::{self, Lineage};

/// The seed over HTTP, if this is the verdict that HTTPS has failed.
pub fn http_fallback(verdict: &Verdict) -> Option<LinkGroup> {
    // HTTP cannot help if the seed was refused, or if its name could not be resolved.
    let http_may_work =
        verdict.outcome == Outcome::Failed && !matches!(verdict.cause(), Some(Cause::NoSuchHost | Cause::Dns));
    if !(verdict.lineage.try_http && verdict.lineage.is_seed() && http_may_work) {
        return None;
    }
    let http_url = url::parse(&verdict.url.replacen("https:", "http:", 1))?;
    let lineage = Lineage { try_http: false, ..verdict.lineage.clone() };
    Some(LinkGroup::new(verdict.capture.clone(), lineage, vec![http_url.into()]))
}
