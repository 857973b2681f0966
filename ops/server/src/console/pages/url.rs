//! One URL: what became of it and why, and what it answered.

use askama::Template;
use axum::extract::{Query, State};
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_SECURITY_POLICY, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use seine_control::Error;
use seine_control::index::StatusClass;
use seine_model::row::Row;
use seine_model::url;
use seine_reports::why::{self, Question, Why};
use serde::Deserialize;
use tokio::time::timeout;

use super::head::{Head, MAX_SEEDS_TO_READ};
use super::stored::{self, Stored};
use crate::apart::apart;
use crate::console::answers::{Answer, Basis, PATIENCE};
use crate::console::frame::page;
use crate::console::nudges::Needs;
use crate::console::words::{self, Amount, Badge, Badged, Moment, Prose};
use crate::console::{Console, links};
use crate::problem::Result;

pub struct Story {
    why: Why,
    /// `Err` says why its record cannot be read.
    stored: Result<Option<Stored>, String>,
}

#[derive(Deserialize)]
pub struct Asked {
    url: String,
}

#[derive(Template)]
#[template(path = "job/url.html")]
struct UrlPage<'a> {
    head: &'a Head,
    why: &'a Why,
    stored: &'a Result<Option<Stored>, String>,
}

pub async fn show(State(console): State<Console>, head: Head, Query(asked): Query<Asked>) -> Result<Response> {
    let Ok(story) = timeout(PATIENCE, ask(&console, &head, &asked.url).await?).await else { return head.working("") };
    let Story { why, stored } = &*story?;
    page(&UrlPage { head: &head, why, stored })
}

/// Whatever it holds, no browser will render it, and one that did would give it an origin of its own.
pub async fn download(State(console): State<Console>, head: Head, Query(asked): Query<Asked>) -> Result<Response> {
    let (story, control) = (ask(&console, &head, &asked.url).await?.await?, console.control);
    let reading = apart(async move || {
        let missing = || Error::NotFound("the archive has no response for this URL".to_owned());
        let page = stored::page_of(&control, story.why.row.as_ref().ok_or_else(missing)?).await?.ok_or_else(missing)?;
        Ok(stored::body_of(&page, stored::max_decoded(&control)).into_owned())
    });
    let headers = [
        (CONTENT_TYPE, "application/octet-stream"),
        (CONTENT_DISPOSITION, "attachment; filename=\"body.bin\""),
        (CONTENT_SECURITY_POLICY, "sandbox; default-src 'none'"),
    ];
    Ok((headers, reading.await?).into_response())
}

async fn ask(Console { control, memory, nudges, .. }: &Console, head: &Head, url: &str) -> Result<Answer<Story>> {
    let (job, url) = (head.job(), url.trim());
    // A path is taken to be on the site that the job starts from.
    let is_a_path = url.starts_with('/') && job.seeds <= MAX_SEEDS_TO_READ;
    let seeds = if is_a_path { control.archive().await?.seeds(&job.id).await? } else { Vec::new() };
    let url = seeds.first().and_then(|seed| seed.url.join(url).ok()).map_or_else(|| url.to_owned(), String::from);
    let (question, extract) = (Question::parse(&url)?, job.options.extract);
    nudges.send(control, &head.status, Needs::Bodies).await;
    let asking = memory.stories.ask(control, &job.id, (url, Basis::ArchiveAndFrontier), async move |crawl, control| {
        let why = crawl.why(&question, Some(control)).await?;
        let page = match &why.row {
            Some(row) => stored::page_of(control, row).await.map_err(|error| error.to_string()),
            None => Ok(None),
        };
        let stored = page.map(|page| page.map(|page| Stored::of(page, extract, stored::max_decoded(control))));
        Ok(Story { why, stored })
    });
    asking.await
}

impl UrlPage<'_> {
    fn badge(&self) -> Badge {
        match (self.why.state, &self.why.row) {
            (why::State::Refused, _) => StatusClass::Refused.badge(),
            (_, Some(row)) => row.status.badge(),
            (state, None) => Badge { tone: "plain", text: words::name(state).replace('_', " ") },
        }
    }

    /// `None` unless it is safe in a link.
    fn live(&self) -> Option<(String, String)> {
        let url = url::parse(&self.why.url).filter(|url| ["http", "https"].contains(&url.scheme()))?;
        Some((url.to_string(), links::domain(url::domain(&url))))
    }

    fn sources_link(&self) -> Option<String> {
        let is_broken = self.why.state == why::State::Failed || self.why.row.as_ref()?.status >= Some(400);
        is_broken.then(|| links::with_query(&format!("{}/broken", self.head.path), [("url", &*self.why.url)]))
    }

    fn body_link(&self) -> String {
        links::with_query(&format!("{}/url/body", self.head.path), [("url", &*self.why.url)])
    }

    fn facts(&self, row: &Row) -> Vec<(&'static str, String)> {
        let cut = if row.truncated { ", cut short" } else { "" };
        let second = row.second_total_ms.map(|millis| match row.second_cache_status {
            Some(status) => format!("{}, {status}", millis.in_time()),
            None => millis.in_time(),
        });
        let place = |it: &why::RecordLocation| format!("{}, at offset {}", it.location, it.offset);
        let facts = [
            ("Fetched", row.fetched_at.map(|at| at.in_full())),
            ("First byte", row.ttfb_ms.map(Amount::in_time)),
            ("Total time", row.total_ms.map(Amount::in_time)),
            ("Size", row.bytes.map(|bytes| format!("{}{cut}", bytes.in_bytes()))),
            ("Type", row.content_type.clone()),
            ("Language", row.language.clone()),
            ("Indexing", row.noindex.then(|| "noindex".to_owned())),
            ("Server", row.ip.zip(row.protocol.as_ref()).map(|(ip, protocol)| format!("{ip}, {protocol}"))),
            ("Cache", row.cache_status.map(|status| status.to_string())),
            ("Second request", second),
            ("Depth", Some(format!("{}, with priority {:.2}", row.depth, row.priority))),
            ("Archived in", self.why.archived.as_ref().map(place)),
            ("Original in", self.why.original.as_ref().map(place)),
        ];
        facts.into_iter().filter_map(|(name, value)| Some((name, value?))).collect()
    }
}
