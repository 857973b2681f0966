//! The parser stage: reads each page for its links and for what its row says of it.
//!
//! Internal to Seine: this crate's API may change in any release.

mod settings;

use std::panic::resume_unwind;
use std::time::Instant;

use anyhow::Result;
use futures_util::future::try_join_all;
use seine_archive::Archive;
use seine_bus::Batching;
use seine_content::ParseOptions;
use seine_frontier::JobCache;
use seine_model::group;
use seine_model::message::{LinkGroup, Links, Page, Records, Replay};
use seine_model::row::{ParseResult, Part};
use seine_model::topology::{LINKS, PAGES, RECORDS, REPLAY, SEEDS};
use seine_model::url::Source;
use seine_runtime::settings::threads;
use seine_runtime::{Context, Handler, StageFuture};
use seine_telemetry::Timing;

pub use crate::settings::ParserSettings;

const CORES_A_THREAD: usize = 2;
const MAX_LOADED_BYTES: usize = 8 << 20;

pub fn run(context: &Context, settings: ParserSettings) -> StageFuture<'_> {
    Box::pin(async move { work(context, &settings).await })
}

async fn work(context: &Context, settings: &ParserSettings) -> Result<()> {
    let (archive, timing) = (context.archive().await?, context.metrics.timing("parse", "Reading one page"));
    let jobs = JobCache::new(context.frontier.clone());
    let parser = Parser { context, settings, jobs: &jobs, archive: &archive, timing: &timing };
    let batching = Batching::unhurried(64, 4 << 20);
    let workers = (0..threads(settings.threads, CORES_A_THREAD)).map(async |_| {
        tokio::try_join!(context.consume(&PAGES, batching, parser), context.consume(&REPLAY, batching, parser),)
    });
    try_join_all(workers).await?;
    Ok(())
}

#[derive(Clone, Copy)]
struct Parser<'a> {
    context: &'a Context,
    settings: &'a ParserSettings,
    jobs: &'a JobCache,
    archive: &'a Archive,
    timing: &'a Timing,
}

/// What a page is read for.
enum Purpose {
    Crawl,
    Run(String),
    Links,
}

impl Purpose {
    fn keep(self, (reading, links): (ParseResult, Vec<LinkGroup>)) -> (Option<Part>, Vec<LinkGroup>) {
        match self {
            Self::Crawl => (Some(Part::ParseResult(reading)), links),
            Self::Run(run) => (Some(Part::ParseResult(ParseResult { run: Some(run), ..reading })), Vec::new()),
            // A return would replace a row of the job that the page came from.
            Self::Links => (None, links.into_iter().filter(|group| !group.lineage.is_redirect_revisit()).collect()),
        }
    }
}

impl Handler<Page> for Parser<'_> {
    async fn handle(&mut self, pages: Vec<Page>) -> Result<()> {
        self.parse(pages.into_iter().map(|page| (page, Purpose::Crawl))).await
    }
}

impl Handler<Replay> for Parser<'_> {
    async fn handle(&mut self, replays: Vec<Replay>) -> Result<()> {
        self.parse(replays.into_iter().map(|Replay { page, run }| (page, run.map_or(Purpose::Links, Purpose::Run))))
            .await
    }
}

/// A large sitemap's URLs take the stream `seeds`, where they cannot hold up the links of running crawls.
fn is_an_import(groups: &[LinkGroup]) -> bool {
    groups.len() > 1 && groups.iter().all(|group| group.lineage.source == Source::Sitemap)
}

impl Parser<'_> {
    async fn parse(&self, pages: impl Iterator<Item = (Page, Purpose)>) -> Result<()> {
        // Bodies from the archive are outside the bound on a batch's bytes, so they have one of their own.
        let (absent, whole): (Vec<_>, Vec<_>) =
            pages.partition(|(page, _)| page.body.offloaded || page.is_unmodified());
        let (mut loaded, mut bytes) = (Vec::new(), 0);
        for (page, purpose) in absent {
            let page = self.archive.with_content(page).await?;
            bytes += page.body.data.len();
            loaded.push((page, purpose));
            if bytes >= MAX_LOADED_BYTES {
                self.parse_whole(std::mem::take(&mut loaded)).await?;
                bytes = 0;
            }
        }
        self.parse_whole(loaded).await?;
        self.parse_whole(whole).await
    }

    async fn parse_whole(&self, pages: Vec<(Page, Purpose)>) -> Result<()> {
        let max_decoded = usize::try_from(self.settings.max_decoded.as_u64())?;
        let (mut tasks, timing) = (Vec::new(), self.timing.clone());
        for (page, purpose) in pages {
            // These shape only the links, which a job that has ended does not take.
            let job = self.jobs.live(&page.job).await?;
            tasks.push((page, purpose, ParseOptions::new(job.as_ref().map(|job| &job.options), max_decoded)));
        }
        let read = move |(page, purpose, terms): (Page, Purpose, ParseOptions)| {
            let started = Instant::now();
            let found = purpose.keep(seine_content::read(&page, terms));
            timing.observe(started.elapsed());
            (page.job, found)
        };
        let by_job = match tokio::task::spawn_blocking(move || group(tasks.into_iter().map(read))).await {
            Err(error) if error.is_panic() => resume_unwind(error.into_panic()),
            result => result?,
        };

        let bus = &self.context.bus;
        let publishing = by_job.into_iter().map(async |(job, found)| {
            let (mut groups, mut parts) = (Vec::new(), Vec::new());
            for (part, links) in found {
                parts.extend(part);
                if is_an_import(&links) {
                    // One group a message, so that each write to the frontier is short.
                    for group in links.chunks(1) {
                        bus.publish_all(&SEEDS, &job, group, |job, groups| Links { job, groups }).await?;
                    }
                } else {
                    groups.extend(links);
                }
            }
            tokio::try_join!(
                bus.publish_all(&LINKS, &job, &groups, |job, groups| Links { job, groups }),
                bus.publish_all(&RECORDS, &job, &parts, |job, parts| Records { job, parts }),
            )
        });
        try_join_all(publishing).await?;
        Ok(())
    }
}
