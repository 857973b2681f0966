//! The renderer stage: runs pages' scripts in Chromium, and audits pages with Lighthouse.
//!
//! `tasks` takes work from the stream. `render` loads a page in a browser that has no network, and answers its requests
//! from the job's own responses. `audit` loads one in real time. `browser` starts Chromium, and talks to it.
//!
//! Internal to Seine: this crate's API may change in any release.

mod audit;
mod browser;
mod cookies;
mod render;
mod settings;
mod tasks;

use seine_runtime::{Context, StageFuture};

pub use crate::browser::confine::become_browser_if_asked;
pub use crate::settings::RendererSettings;

pub fn run(context: &Context, settings: RendererSettings) -> StageFuture<'_> {
    Box::pin(async move { tasks::run(context, &settings).await })
}
