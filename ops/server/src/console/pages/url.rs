//! One URL: what became of it and why, and what it answered.

use askama::Template;
use axum::Extension;
use axum::extract::Query;
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_SECURITY_POLICY, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use seine_control::Error;
use seine_control::index::StatusClass;
use seine_model::row::Row;
use seine_model::url;
use seine_reports::why::{self, Question, Why};
use serde::Deserialize;
use tokio::time::timeout;

use super::job_header::{JobHeader, MAX_SEEDS_TO_READ, first_seed};
use super::stored_response::{self, StoredResponse};
use crate::console::answer_cache::{Answer, DependsOn, PATIENCE};
use crate::console::early_flush::Needs;
use crate::console::frame::page;
use crate::console::words::{self, Amount, Badge, Badged, Moment, Prose};
use crate::console::{Console, ConsoleState, links};
use crate::own_thread::on_own_thread;
use crate::problem::Result;

pub struct UrlDetails {
    why: Why,
    /// `Err` says why its record cannot be read.
    stored: Result<Option<StoredResponse>, String>,
}

#[derive(Deserialize)]
pub struct Asked {
    url: String,
}

#[derive(Template)]
#[template(path = "job/url.html")]
struct UrlPage<'a> {
    head: &'a JobHeader,
    why: &'a Why,
    stored: &'a Result<Option<StoredResponse>, String>,
}

pub async fn show(
    Extension(console): Extension<Console>,
    head: JobHeader,
    Query(asked): Query<Asked>,
) -> Result<Response> {
    let Ok(details) = timeout(PATIENCE, ask(&console, &head, &asked.url).await?).await else { return head.working("") };
    let UrlDetails { why, stored } = &*details?;
    page(&UrlPage { head: &head, why, stored })
}

/// Whatever it holds, no browser will render it, and one that did would give it an origin of its own.
pub async fn download(
    Extension(console): Extension<Console>,
    head: JobHeader,
    Query(asked): Query<Asked>,
) -> Result<Response> {
    let answer = ask(&console, &head, &asked.url).await?;
    let details = answer.await?;
    let control = console.control;
    let reading = on_own_thread(async move || {
        let missing = || Error::NotFound("the archive has no response for this URL".to_owned());
        let row = details.why.row.as_ref().ok_or_else(missing)?;
        let page = stored_response::page_of(&control, row).await?.ok_or_else(missing)?;
        let page = control.archive().await?.with_large_body(page, control.limits.max_decoded).await?;
        if page.whole_body.is_some() {
            let mend = "the body is too large for the console: `seine export --format folder --url URL` gives it";
            return Err(Error::Conflict(mend.to_owned()));
        }
        Ok(stored_response::body_of(&page, control.limits.max_decoded).into_owned())
    });
    let headers = [
        (CONTENT_TYPE, "application/octet-stream"),
        (CONTENT_DISPOSITION, "attachment; filename=\"body.bin\""),
        (CONTENT_SECURITY_POLICY, "sandbox; default-src 'none'"),
    ];
    Ok((headers, reading.await?).into_response())
}

pub async fn screenshot(
    Extension(console): Extension<Console>,
    head: JobHeader,
    Query(asked): Query<Asked>,
) -> Result<Response> {
    let details = ask(&console, &head, &asked.url).await?.await?;
    let path = details.why.row.as_ref().and_then(|row| row.screenshot_file.as_ref());
    let path = path.ok_or_else(|| Error::NotFound("the archive has no screenshot of this URL".to_owned()))?;
    let png = console.control.archive().await?.screenshot(path).await?;
    Ok(([(CONTENT_TYPE, "image/png")], png).into_response())
}

async fn ask(console: &Console, head: &JobHeader, url: &str) -> Result<Answer<UrlDetails>> {
    let control = &console.control;
    let ConsoleState { caches, early_flushes, .. } = &*console.state;
    let job = head.job();
    let mut url = url.trim().to_owned();
    // A path is taken to be on the site that the job starts from.
    if url.starts_with('/')
        && job.seeds <= MAX_SEEDS_TO_READ
        && let Some(seed) = first_seed(control, &job.id).await?
        && let Ok(joined) = seed.url.join(&url)
    {
        url = joined.into();
    }
    let question = Question::parse(&url)?;
    let extraction = job.options.extraction();
    early_flushes.request(control, &head.status, Needs::Bodies).await;
    let asking =
        caches.url_details.ask(control, &job.id, url, DependsOn::ArchiveAndFrontier, async move |crawl, control| {
            let why = crawl.why(&question, Some(control)).await?;
            let stored = match &why.row {
                Some(row) => StoredResponse::read(control, row, extraction).await.map_err(|error| error.to_string()),
                None => Ok(None),
            };
            Ok(UrlDetails { why, stored })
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
        if !is_broken {
            return None;
        }
        Some(links::with_query(&format!("{}/broken", self.head.path), [("url", &*self.why.url)]))
    }

    fn body_link(&self) -> String {
        links::with_query(&format!("{}/url/body", self.head.path), [("url", &*self.why.url)])
    }

    fn screenshot_link(&self) -> Option<String> {
        self.why.screenshot.as_ref()?;
        Some(links::with_query(&format!("{}/url/screenshot", self.head.path), [("url", &*self.why.url)]))
    }

    fn facts(&self, row: &Row) -> Vec<(&'static str, String)> {
        let cut = if row.truncated { ", cut short" } else { "" };
        let second = row.second_total_ms.map(|millis| match row.second_cache_status {
            Some(status) => format!("{}, {status}", millis.in_time()),
            None => millis.in_time(),
        });
        let place = |record: &why::RecordLocation| format!("{}, at offset {}", record.location, record.offset);
        let opt_outs: Vec<String> = row.opt_outs.iter().map(words::name).collect();
        let facts = [
            ("Fetched", row.fetched_at.map(|at| at.in_full())),
            ("DNS", row.dns_ms.map(|millis| u64::from(millis).in_time())),
            ("Connect", row.connect_ms.map(|millis| u64::from(millis).in_time())),
            ("TLS", row.tls_ms.map(|millis| u64::from(millis).in_time())),
            ("First byte", row.ttfb_ms.map(Amount::in_time)),
            ("Total time", row.total_ms.map(Amount::in_time)),
            ("Size", row.bytes.map(|bytes| format!("{}{cut}", bytes.in_bytes()))),
            ("Type", row.content_type.clone()),
            ("Language", row.language.clone()),
            ("Indexing", row.noindex.then(|| "noindex".to_owned())),
            ("Opt-outs", (!opt_outs.is_empty()).then(|| opt_outs.join(", "))),
            ("Words", row.words.map(|words| words.to_string())),
            ("Author", row.author.clone()),
            ("Published", row.published.clone()),
            ("Licence", row.license.clone()),
            ("Fields", row.fields.as_ref().map(|fields| serde_json::json!(fields).to_string())),
            ("Server", row.ip.zip(row.protocol.as_ref()).map(|(ip, protocol)| format!("{ip}, {protocol}"))),
            ("Cache", row.cache_status.map(|status| status.to_string())),
            ("Second request", second),
            ("Depth", Some(format!("{}, with priority {:.2}", row.depth, row.priority))),
            ("Rendered", self.why.rendering_in_words()),
            ("Archived in", self.why.archived.as_ref().map(place)),
            ("Original in", self.why.original.as_ref().map(place)),
            ("DOM in", self.why.dom.as_ref().map(place)),
        ];
        facts.into_iter().filter_map(|(name, value)| Some((name, value?))).collect()
    }
}
