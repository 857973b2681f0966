//! The dedup stage: applies a job's rules to links, and admits the new ones to the frontier.
//!
//! Internal to Seine: this crate's API may change in any release.

mod admitter;
mod foreign_sitemaps;
mod full_domains;
mod import_throttle;
mod missed;
mod novelty;
mod page_views;
mod scope_cache;
mod screening;
mod seen_cache;
mod settings;

use anyhow::Result;
use seine_bus::Batching;
use seine_model::topology::{LINKS, SEEDS};
use seine_runtime::{Context, StageFuture};

use crate::admitter::Admitter;
use crate::import_throttle::{CrawlHandler, CrawlingJobs, ImportHandler};

pub use crate::settings::DedupSettings;

pub fn run(context: &Context, settings: DedupSettings) -> StageFuture<'_> {
    Box::pin(async move { work(context, &settings).await })
}

async fn work(context: &Context, settings: &DedupSettings) -> Result<()> {
    // A batch costs a call to each partition, and one message has the links of many pages.
    let batching = Batching { rest_ms_a_mib: 512, longest_rest_ms: 100, ..Batching::unhurried(64, 1 << 20) };
    let results =
        context.metrics.labelled("seine_links", "Links and seeds met", "result", &["passed", "repeat", "dropped"]);
    let crawling = &CrawlingJobs::default();
    let crawls = CrawlHandler { admitter: Admitter::new(context, &results, settings.cache_urls), crawling };
    // Imported URLs rarely repeat, so a cache would not help them.
    let imports =
        ImportHandler { admitter: Admitter::new(context, &results, 1), crawling, time_share: settings.import_share };
    tokio::try_join!(
        context.consume(&LINKS, batching, crawls),
        context.consume(&SEEDS, Batching::ONE_BY_ONE, imports)
    )?;
    Ok(())
}
