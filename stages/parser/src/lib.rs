//! The parser stage: reads each page for its links, and for what its row says of it.
//!
//! `seine_content` does the reading. This crate brings it the pages, and publishes what it finds.
//!
//! Internal to Seine: this crate's API may change in any release.

mod page_parser;
mod publish;
mod purpose;
mod render_choice;
mod render_requests;
mod settings;

use anyhow::Result;
use futures_util::future::try_join_all;
use seine_bus::Batching;
use seine_model::topology::{PAGES, REPLAY};
use seine_runtime::{Context, StageFuture};

use crate::page_parser::PageParser;

pub use crate::settings::ParserSettings;

pub fn run(context: &Context, settings: ParserSettings) -> StageFuture<'_> {
    Box::pin(async move { work(context, &settings).await })
}

async fn work(context: &Context, settings: &ParserSettings) -> Result<()> {
    let parser = PageParser::new(context, settings).await?;
    let batching = Batching::unhurried(64, 2 << 20);
    // Each worker pulls batches of its own, and parses them on a blocking thread.
    let workers = (0..settings.workers()).map(async |_| {
        tokio::try_join!(context.consume(&PAGES, batching, &parser), context.consume(&REPLAY, batching, &parser))
    });
    try_join_all(workers).await?;
    Ok(())
}
