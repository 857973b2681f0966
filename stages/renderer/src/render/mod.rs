//! Rendering one page, from its plain response to what the parser and the archiver are sent.

mod assets;
mod clock;
mod network;
mod request_rules;
mod response;
mod settle;
mod tab;

use std::time::Instant;

use anyhow::{Context as _, Result};
use seine_archive::Archive;
use seine_bus::MAX_MESSAGE_BYTES;
use seine_content::{body, rendered};
use seine_frontier::{Decision, Lesson};
use seine_model::job::Job;
use seine_model::message::{BrowserTask, Page, RenderStep, Replay};
use seine_model::row::{Reason, ReasonCode, Rendering};
use seine_model::topology::{DOMS, RENDER, REPLAY};
use seine_model::url::{Kind, Lineage};
use seine_runtime::{Context, crash_point, retry_transient};
use seine_telemetry::{Counter, Labelled, Timing};

use self::assets::Assets;
use self::tab::{RenderError, Snapshot};
use crate::RendererSettings;
use crate::browser::BrowserPool;
use crate::tasks::NoBrowser;

/// A tab or a browser may be killed from outside. So only repeated crashes count against a page.
const MOST_TAB_CRASHES: u32 = 3;
const MOST_BROWSER_CRASHES: u32 = 5;

pub struct Renderer<'a> {
    context: &'a Context,
    settings: &'a RendererSettings,
    archive: &'a Archive,
    browsers: &'a BrowserPool<'a>,
    assets: Assets<'a>,
    results: Labelled<Counter>,
    timing: Timing,
}

impl<'a> Renderer<'a> {
    pub fn new(
        context: &'a Context,
        settings: &'a RendererSettings,
        archive: &'a Archive,
        browsers: &'a BrowserPool<'a>,
    ) -> Self {
        let metrics = &context.metrics;
        let results = ["rendered", "incomplete", "failed"];
        Self {
            context,
            settings,
            archive,
            browsers,
            assets: Assets::new(context, archive),
            results: metrics.labelled("seine_renders", "Pages loaded in a browser", "result", &results),
            timing: metrics.timing("render", "Rendering one page, with the wait for its requests"),
        }
    }

    /// `why` is for a page that is certain.
    pub async fn render(
        &self,
        task: &BrowserTask,
        job: &Job,
        lineage: &Lineage,
        why: Option<&str>,
        decision: Decision,
    ) -> Result<Lesson> {
        let kept = retry_transient(|| self.archive.kept_response(&job.id, &task.url, Kind::Page)).await?;
        let kept = kept.context("the archive lacks its response: do all stages share one archive?")?;
        // The response may have been kept for another route of the same document.
        let (capture, url) = (task.capture.clone(), task.url.clone());
        let plain = Page { capture, url, lineage: lineage.clone(), ..kept }.with_extraction(job.options.extraction());
        if decision == Decision::Needless {
            self.send_plain(plain, Rendering::skipped(Rendering::NEEDLESS)).await?;
            return Ok(Lesson::None);
        }

        let why = why.unwrap_or(match decision {
            Decision::Sample => "it is a sample of pages like it",
            _ => "rendering added to a sample of pages like it",
        });
        let started = Instant::now();
        let result = self.context.metered(RENDER.name, 0, self.load_with_retries(job, &plain)).await?;
        self.timing.observe(started.elapsed());
        crash_point("renderer.rendered");
        match result {
            Ok(snapshot) => self.send_dom(plain, snapshot, why, decision == Decision::Sample).await,
            Err(cause) => {
                tracing::debug!(job = %job.id, url = plain.url, reason = cause, "the page cannot be rendered");
                self.results.add("failed", 1);
                let fault = Some(Reason::new(ReasonCode::RenderFailed, cause));
                self.send_plain(plain, Rendering { fault, ..Rendering::skipped(why) }).await?;
                Ok(Lesson::None)
            }
        }
    }

    /// The inner error is the page's own, and says why it has no DOM.
    async fn load_with_retries(&self, job: &Job, page: &Page) -> Result<Result<Snapshot, String>> {
        let mut tab_crashes = 0;
        let mut browser_crashes = 0;
        loop {
            let pooled = self.browsers.take().await.map_err(NoBrowser)?;
            let error = match tab::load(&pooled.browser, self.settings, &self.assets, job, page).await {
                Ok(snapshot) => {
                    self.browsers.give_back(pooled);
                    return Ok(Ok(snapshot));
                }
                Err(RenderError::Stage(error)) => return Err(error.into()),
                Err(error) => error,
            };
            if !pooled.browser.answers().await {
                browser_crashes += 1;
                if browser_crashes == MOST_BROWSER_CRASHES {
                    return Ok(Err(format!("the browser ended {browser_crashes} times while it had the page")));
                }
            } else if matches!(error, RenderError::TabCrashed) {
                tab_crashes += 1;
                if tab_crashes == MOST_TAB_CRASHES {
                    return Ok(Err(format!("it crashes its tab, or takes more than {}", self.settings.max_memory)));
                }
            } else {
                return Ok(Err(error.to_string()));
            }
        }
    }

    async fn send_dom(&self, plain: Page, snapshot: Snapshot, why: &str, is_sample: bool) -> Result<Lesson> {
        let Snapshot { html, png, shortfall } = snapshot;
        tracing::debug!(job = %plain.job, url = plain.url, bytes = html.len(), reason = shortfall, "the page is rendered");
        self.results.add(if shortfall.is_some() { "incomplete" } else { "rendered" }, 1);
        let mut screenshot = None;
        if let Some(png) = png {
            let store = || self.archive.store_screenshot(&plain.job, &plain.capture, png.clone());
            screenshot = Some(retry_transient(store).await?);
        }

        let is_whole = shortfall.is_none();
        let fault = shortfall.map(|cause| Reason::new(ReasonCode::RenderIncomplete, cause));
        let rendering = Rendering { is_rendered: true, why: why.to_owned(), fault, screenshot };
        let digest = body::digest(html.as_bytes());
        let mut dom = rendered::dom_page(&plain, body::wrap(html.into(), None), rendering);
        dom.facts.digest = digest;
        dom.fetched_at = jiff::Timestamp::now();
        let adds_content = is_sample && rendered::adds_content(&plain, &dom);
        if let Some(rendering) = dom.rendering.as_mut().filter(|_| is_sample) {
            rendering.why += if adds_content { ", and rendering added to it" } else { ", and rendering added nothing" };
        }

        // The record goes first, so that no row says `rendered` and lacks one.
        let dom = retry_transient(|| self.archive.offload_body(&dom, MAX_MESSAGE_BYTES)).await?.into_owned();
        let id = message_id(&dom);
        retry_transient(|| self.context.bus.publish(&DOMS, &dom.job, &id, &dom)).await?;
        self.send_to_parser(dom).await?;
        Ok(match (adds_content, is_whole) {
            (true, _) => Lesson::Adds,
            (false, true) => Lesson::InVain,
            (false, false) => Lesson::None,
        })
    }

    async fn send_plain(&self, plain: Page, rendering: Rendering) -> Result<()> {
        let plain = Page { rendering: Some(rendering.into()), ..plain };
        let plain = retry_transient(|| self.archive.offload_body(&plain, MAX_MESSAGE_BYTES)).await?;
        self.send_to_parser(plain.into_owned()).await
    }

    async fn send_to_parser(&self, page: Page) -> Result<()> {
        let id = message_id(&page);
        let replay = Replay { page, run: None, step: Some(RenderStep::Done) };
        Ok(retry_transient(|| self.context.bus.publish(&REPLAY, &replay.page.job, &id, &replay)).await?)
    }
}

/// A page is rendered again only if something of its first render was lost, so that must not pass for a repeat.
fn message_id(page: &Page) -> String {
    format!("{}.{:016x}", page.capture, fastrand::u64(..))
}
