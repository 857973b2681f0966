//! The dedup stage: applies a job's rules to links, and admits the new ones to the frontier.
//!
//! Internal to Seine: this crate's API may change in any release.

mod admitter;
mod right_of_way;
mod seen;
mod settings;

use anyhow::Result;
use seine_bus::Batching;
use seine_model::topology::{LINKS, SEEDS};
use seine_runtime::{Context, StageFuture};

use crate::admitter::Admitter;
use crate::right_of_way::{Crawls, Imports};

pub use crate::settings::DedupSettings;

pub fn run(context: &Context, settings: DedupSettings) -> StageFuture<'_> {
    Box::pin(async move { work(context, &settings).await })
}

async fn work(context: &Context, settings: &DedupSettings) -> Result<()> {
    // Links take much more room once they are decoded.
    let links = Batching::unhurried(64, 256 << 10);
    let results =
        context.metrics.labelled("seine_links", "Links and seeds met", "result", &["passed", "repeat", "dropped"]);
    let traffic = &Default::default();
    let crawls = Crawls { admitter: Admitter::new(context, &results, settings.cache_urls), traffic };
    // Imported URLs rarely repeat, so a cache would not help them.
    let imports = Imports { admitter: Admitter::new(context, &results, 1), traffic, share: settings.import_share };
    tokio::try_join!(context.consume(&LINKS, links, crawls), context.consume(&SEEDS, Batching::ONE_BY_ONE, imports),)?;
    Ok(())
}
