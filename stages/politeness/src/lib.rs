//! The politeness stage. It sees each visit twice: before the fetcher, and after it.
//!
//! - `pre_fetch` decides which of a visit's URLs may be requested.
//! - `outcome_policy` decides what the responses mean for each URL and for the domain. It does no I/O.
//! - `post_fetch` carries those decisions out, in an order that survives a crash.
//!
//! `docs/politeness.md` describes the same rules for users.
//!
//! Internal to Seine: this crate's API may change in any release.

mod outcome_policy;
mod post_fetch;
mod pre_fetch;
mod settings;
mod stored_policy;

use anyhow::Result;
use seine_bus::Batching;
use seine_model::topology::{OUTCOMES, VISITS};
use seine_runtime::{Context, StageFuture};

use crate::post_fetch::PostFetch;
use crate::pre_fetch::PreFetch;

pub use crate::settings::PolitenessSettings;

pub fn run(context: &Context, settings: PolitenessSettings) -> StageFuture<'_> {
    Box::pin(async move { work(context, &settings).await })
}

async fn work(context: &Context, settings: &PolitenessSettings) -> Result<()> {
    let visits = Batching::prompt(128, 128 << 10);
    // A report can wait for its batch: the domain's delay runs from the last response, and mostly hides that wait.
    let outcomes = Batching::unhurried(visits.most, visits.bytes);
    tokio::try_join!(
        context.consume(&VISITS, visits, PreFetch::new(context, settings)?),
        context.consume(&OUTCOMES, outcomes, PostFetch::new(context, settings)),
    )?;
    Ok(())
}
