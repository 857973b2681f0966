//! Responses that a job which renders has had already, so that the site is not asked for them again.
//!
//! A route such as `/#/about` is the same document as `/`. A file such as `/openapi.json` may be both loaded by a script
//! and linked to. Any other URL may answer a script with data and a visitor with a page, so it is requested for each.

use std::time::Duration;

use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use seine_archive::Archive;
use seine_content::body;
use seine_model::job::Job;
use seine_model::message::Target;
use seine_model::url::{self, Kind, Lineage};

use crate::http_client::Received;

const FILE_ENDINGS: [&str; 8] = [".json", ".js", ".css", ".yaml", ".yml", ".txt", ".csv", ".md"];

/// The kind under which this response is kept for a browser, or for reuse. The parser keeps the pages that are rendered.
pub fn kind_to_keep(job: &Job, url: &str, lineage: &Lineage) -> Option<Kind> {
    (job.options.renders() && (lineage.kind == Kind::Asset || is_file(url, lineage))).then_some(Kind::Asset)
}

/// The kind under which an earlier response may be kept that will do for this target.
pub fn kind_to_reuse(job: &Job, target: &Target) -> Option<Kind> {
    if !job.options.renders() || target.probes.is_some() {
        None
    } else if url::route(&target.url).is_some() {
        Some(Kind::Page)
    } else {
        let is_plain = target.attempts == 0 && target.lineage.variant() == 0;
        (is_plain && is_file(&target.url, &target.lineage)).then_some(Kind::Asset)
    }
}

fn is_file(url: &str, lineage: &Lineage) -> bool {
    matches!(lineage.kind, Kind::Page | Kind::Asset) && FILE_ENDINGS.iter().any(|ending| url.ends_with(ending))
}

/// Without one, the URL is requested like any other.
pub async fn earlier_response(archive: &Archive, job: &Job, url: &str, kind: Kind) -> Option<Received> {
    let page = archive.kept_response(&job.id, url, kind).await.ok()??;
    if page.whole_body.is_some() {
        return None;
    }
    if kind == Kind::Asset && (page.facts.status != 200 || page.lineage.variant() != 0) {
        return None;
    }
    let mut headers = HeaderMap::new();
    // Its cookies may have been replaced since.
    for (name, value) in page.headers.iter().filter(|(name, _)| name != "set-cookie") {
        headers.append(HeaderName::try_from(name).ok()?, HeaderValue::from_bytes(value).ok()?);
    }
    Some(Received {
        status: page.facts.status,
        protocol: if page.facts.protocol == "h2" { "h2" } else { "http/1.1" },
        ip: page.facts.ip,
        headers,
        payload: body::decode(&page.body, std::iter::empty(), usize::MAX).ok()?.into_owned().into(),
        truncated: page.facts.truncated,
        large: None,
        request_head: None,
        first_byte: Duration::ZERO,
        connection: None,
    })
}
