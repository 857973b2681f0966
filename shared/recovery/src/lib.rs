//! The archive is the truth: this crate checks a job against it, and makes the job's frontier again from it.
//!
//! A repair after lost state, `seine jobs recover` and `seine jobs retry` are all the same [`Recovery::rebuild`].
//!
//! Internal to Seine: this crate's API may change in any release.

mod check;
mod history;
mod lost_robots;
mod page_sender;
mod rebuild;
mod redirect_cycles;
mod restore;
mod seed_links;

use anyhow::Result;
use seine_archive::{Archive, BoxedWork};
use seine_bus::Bus;
use seine_frontier::Frontier;
use tokio::runtime::Handle;
use tokio::task::spawn_blocking;

pub use crate::history::names_in_filter;
pub use crate::page_sender::{PageSender, PageSources, ReplayProgress, SelectedPages};

#[derive(Clone, Copy)]
pub struct Recovery<'a> {
    pub bus: &'a Bus,
    pub frontier: &'a Frontier,
    pub archive: &'a Archive,
}

impl Recovery<'_> {
    /// Reading all rows of a job takes long, and must not hold up the caller's other work.
    async fn on_own_thread<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Archive) -> BoxedWork<'_, Result<T>> + Send + 'static,
    ) -> Result<T> {
        let archive = self.archive.clone();
        let runtime = Handle::current();
        spawn_blocking(move || runtime.block_on(work(&archive))).await?
    }
}
