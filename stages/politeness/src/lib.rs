//! The politeness stage. Before a visit it clears each URL; after it, it decides what becomes of each.
//!
//! Internal to Seine: this crate's API may change in any release.

mod blocklist;
mod clear;
mod gate;
mod judge;
mod recall;
mod retry;
mod robots_answer;
mod settings;
mod settler;
mod signs;
mod sitemaps;

use anyhow::Result;
use seine_bus::Batching;
use seine_model::topology::{OUTCOMES, VISITS};
use seine_runtime::{Context, StageFuture};

pub use crate::settings::PolitenessSettings;

pub fn run(context: &Context, settings: PolitenessSettings) -> StageFuture<'_> {
    Box::pin(async move { work(context, &settings).await })
}

async fn work(context: &Context, settings: &PolitenessSettings) -> Result<()> {
    let visits = Batching { most: 128, bytes: 128 << 10, rest_ms: 2, longest_rest_ms: 10 };
    // A delay runs from the last response, so an outcome's wait is mostly hidden in it.
    let outcomes = Batching::unhurried(visits.most, visits.bytes);
    tokio::try_join!(
        context.consume(&VISITS, visits, gate::Gate::new(context, settings)?),
        context.consume(&OUTCOMES, outcomes, settler::Settler::new(context, settings)),
    )?;
    Ok(())
}
