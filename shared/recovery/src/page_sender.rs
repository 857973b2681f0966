//! Handing a job's stored pages to the parser: from the stream while it has them, and else from the WARCs.

use std::cell::Cell;
use std::collections::HashMap;

use anyhow::Result;
use futures_util::future::try_join_all;
use seine_archive::{BoxedWork, PageUse};
use seine_bus::MAX_MESSAGE_BYTES;
use seine_model::job::{Extraction, JobId};
use seine_model::message::{Page, RenderStep, Replay};
use seine_model::row::{Rendering, Row, WarcLocation};
use seine_model::topology::REPLAY;
use seine_model::url::{Kind, Lineage};
use seine_runtime::retry_transient;

use crate::Recovery;

const RECORDS_AT_ONCE: usize = 16;

/// It counts pages or dead letters.
#[derive(Default)]
pub struct ReplayProgress {
    pub sent: Cell<u64>,
    pub total: Cell<Option<u64>>,
}

impl ReplayProgress {
    pub fn advance(&self) {
        self.sent.set(self.sent.get() + 1);
    }
}

/// How many of the pages that were sent came from where.
pub struct PageSources {
    pub stream: u64,
    pub warcs: u64,
}

/// The captures to replay, by name.
#[derive(Default)]
pub struct SelectedPages(HashMap<String, SelectedPage>);

struct SelectedPage {
    /// With any route, which a WARC record lacks.
    url: String,
    rendering: Option<Rendering>,
    dom: Option<WarcLocation>,
    /// Its job is yet to decide on rendering it.
    awaits_rendering: bool,
    lineage: Lineage,
    payload: WarcLocation,
}

impl SelectedPages {
    /// False for a row that has no stored page.
    pub fn add(&mut self, row: &Row) -> bool {
        row.kind == Kind::Page && self.add_with_lineage(row, row.lineage(), false)
    }

    /// The same for a row of any kind.
    pub(crate) fn add_with_lineage(&mut self, row: &Row, lineage: Lineage, awaits_rendering: bool) -> bool {
        let Some(capture) = &row.capture else { return false };
        let Some(payload) = row.payload() else { return false };
        let url = row.url.clone();
        let page = SelectedPage { url, rendering: row.rendering(), dom: row.dom(), awaits_rendering, lineage, payload };
        self.0.insert(capture.clone(), page);
        true
    }
}

pub struct PageSender<'a> {
    pub recovery: Recovery<'a>,
    pub progress: &'a ReplayProgress,
    pub from: &'a JobId,
    /// The job that gets the parse results or the links.
    pub to: &'a JobId,
    /// Names this replay. It is the run of the new parse results, if there are any.
    pub name: JobId,
    pub links_only: bool,
    pub extraction: Extraction,
}

impl PageSender<'_> {
    /// Returns once all that follows from the pages is stored.
    pub fn replay(&self, mut selection: SelectedPages) -> BoxedWork<'_, Result<PageSources>> {
        Box::pin(async move {
            let total = selection.0.len() as u64;
            self.progress.total.set(Some(total));
            for shard in 0..self.recovery.bus.shard_count() {
                self.send_from_window(shard, &mut selection).await?;
            }
            let warcs = selection.0.len() as u64;
            self.send_from_warcs(selection).await?;
            retry_transient(|| self.recovery.drain(self.to)).await?;
            Ok(PageSources { stream: total - warcs, warcs })
        })
    }

    async fn send_from_window(&self, shard: u16, selection: &mut SelectedPages) -> Result<()> {
        let window = self.recovery.bus.open_window(shard, self.from).await?;
        while !selection.0.is_empty()
            && let Some(pages) = window.next_batch().await
        {
            let mut selected_pages = Vec::new();
            // An offloaded body is gone once its job has ended.
            for page in pages.into_iter().filter(|page| !page.body.offloaded) {
                selected_pages.extend(selection.0.remove(&page.capture).map(|selected| (page, selected)));
            }
            self.send_all(selected_pages).await?;
        }
        self.recovery.bus.close_window(window).await;
        Ok(())
    }

    async fn send_from_warcs(&self, selection: SelectedPages) -> Result<()> {
        let mut rest: Vec<_> = selection.0.into_iter().collect();
        let mut records = self.recovery.archive.record_reader();
        rest.sort_by(|(_, a), (_, b)| a.payload.cmp(&b.payload));
        let mut rest = rest.into_iter();
        while rest.len() > 0 {
            let mut pages = Vec::new();
            for (capture, selected) in rest.by_ref().take(RECORDS_AT_ONCE) {
                let page = records.page(self.to, &selected.payload, PageUse::Sending).await?;
                pages.push((
                    Page { capture, url: selected.url.clone(), lineage: selected.lineage.clone(), ..page },
                    selected,
                ));
            }
            self.send_all(pages).await?;
        }
        Ok(())
    }

    async fn send_all(&self, pages: Vec<(Page, SelectedPage)>) -> Result<()> {
        try_join_all(pages.into_iter().map(|(page, selected)| self.send(page, selected))).await?;
        Ok(())
    }

    async fn send(&self, page: Page, selected: SelectedPage) -> Result<()> {
        let archive = self.recovery.archive;
        let gives_a_result = !self.links_only || selected.awaits_rendering;
        let extraction = if gives_a_result { self.extraction.clone() } else { Extraction::default() };
        let mut page = Page { job: self.to.clone(), ..page }.with_extraction(extraction);
        if selected.dom.is_some() {
            // A 304 has neither the status nor the headers that its DOM was read with.
            page = archive.with_content(page).await?;
            // Scripts may have removed links, which the crawl has followed all the same.
            if self.links_only {
                self.publish(&page, Some(RenderStep::Superseded)).await?;
            }
        }
        let page = archive.as_rendered(page, selected.rendering, selected.dom.as_ref()).await?;
        self.publish(&page, selected.awaits_rendering.then_some(RenderStep::Awaited)).await?;
        self.progress.advance();
        Ok(())
    }

    async fn publish(&self, page: &Page, step: Option<RenderStep>) -> Result<()> {
        let replay = Replay {
            page: self.recovery.archive.offload_body(page, MAX_MESSAGE_BYTES).await?.into_owned(),
            run: (!self.links_only).then(|| self.name.to_string()),
            step,
        };
        let id = format!("{}.{}{}", self.name, page.capture, if page.is_dom() { ".dom" } else { "" });
        Ok(retry_transient(|| self.recovery.bus.publish(&REPLAY, self.to, &id, &replay)).await?)
    }
}
