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
mod settler;
mod signs;
mod sitemaps;

use anyhow::Result;
use seine_bus::Batching;
use seine_bus::lanes::{OUTCOMES, VISITS};
use seine_model::stage::Stage;
use seine_runtime::Context;

pub async fn run(context: &Context) -> Result<()> {
    let visits = Batching { most: 128, bytes: 128 << 10, rest_ms: 2, longest_rest_ms: 10 };
    // A delay runs from the last response, so an outcome's wait is mostly hidden in it.
    let outcomes = Batching::unhurried(visits.most, visits.bytes);
    tokio::try_join!(
        context.consume(&VISITS, Stage::Politeness, visits, gate::Gate::new(context)?),
        context.consume(&OUTCOMES, Stage::Politeness, outcomes, settler::Settler::new(context)),
    )?;
    Ok(())
}
