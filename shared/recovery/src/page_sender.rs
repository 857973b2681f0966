//! Handing a job's stored pages to the parser: from the stream while it has them, and else from the WARCs.

use std::cell::Cell;
use std::collections::HashMap;

use anyhow::Result;
use futures_util::future::try_join_all;
use seine_archive::{BoxedWork, PageUse};
use seine_bus::MAX_MESSAGE_BYTES;
use seine_model::job::{Extract, JobId};
use seine_model::message::{Page, Replay};
use seine_model::row::{Row, WarcLocation};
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
    lineage: Lineage,
    payload: WarcLocation,
}

impl SelectedPages {
    /// False for a row that has no stored page.
    pub fn add(&mut self, row: &Row) -> bool {
        row.kind == Kind::Page && self.add_with_lineage(row, row.lineage())
    }

    /// The same for a row of any kind.
    pub(crate) fn add_with_lineage(&mut self, row: &Row, lineage: Lineage) -> bool {
        let Some(capture) = &row.capture else { return false };
        let Some(payload) = row.payload() else { return false };
        self.0.insert(capture.clone(), SelectedPage { lineage, payload });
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
    pub extract: Option<Extract>,
}

impl PageSender<'_> {
    /// Returns once all that follows from the pages is stored.
    pub fn replay(&self, mut selection: SelectedPages) -> BoxedWork<'_, Result<PageSources>> {
        Box::pin(async move {
            let total = selection.0.len() as u64;
            self.progress.total.set(Some(total));
            self.send_from_window(&mut selection).await?;
            let warcs = selection.0.len() as u64;
            self.send_from_warcs(selection).await?;
            retry_transient(|| self.recovery.drain(self.to)).await?;
            Ok(PageSources { stream: total - warcs, warcs })
        })
    }

    async fn send_from_window(&self, selection: &mut SelectedPages) -> Result<()> {
        let window = self.recovery.bus.open_window(self.from).await?;
        while !selection.0.is_empty()
            && let Some(mut pages) = window.next_batch().await
        {
            // An offloaded body is gone once its job has ended.
            pages.retain(|page| !page.body.offloaded && selection.0.remove(&page.capture).is_some());
            self.send(pages).await?;
        }
        self.recovery.bus.close_window(window).await;
        Ok(())
    }

    async fn send_from_warcs(&self, selection: SelectedPages) -> Result<()> {
        let mut rest: Vec<_> = selection.0.into_iter().collect();
        let mut records = self.recovery.archive.record_reader();
        rest.sort_by(|(_, a), (_, b)| a.payload.cmp(&b.payload));
        for batch in rest.chunks(RECORDS_AT_ONCE) {
            let mut pages = Vec::new();
            for (capture, SelectedPage { lineage, payload }) in batch {
                let page = records.page(self.to, payload, PageUse::Sending).await?;
                pages.push(Page { capture: capture.clone(), lineage: lineage.clone(), ..page });
            }
            self.send(pages).await?;
        }
        Ok(())
    }

    async fn send(&self, pages: Vec<Page>) -> Result<()> {
        let sending = pages.into_iter().map(async |page| {
            let page = Page { job: self.to.clone(), extract: self.extract, ..page };
            let replay = Replay {
                page: self.recovery.archive.offload_body(&page, MAX_MESSAGE_BYTES).await?.into_owned(),
                run: (!self.links_only).then(|| self.name.to_string()),
            };
            let id = format!("{}.{}", self.name, page.capture);
            retry_transient(|| self.recovery.bus.publish(&REPLAY, self.to, &id, &replay)).await?;
            self.progress.advance();
            anyhow::Ok(())
        });
        try_join_all(sending).await?;
        Ok(())
    }
}
