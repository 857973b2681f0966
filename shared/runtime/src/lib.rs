//! What every stage runs on: settings, logs, shutdown, the handling of failures, and the one consume loop.
//!
//! Internal to Seine: this crate's API may change in any release.

mod allocator;
mod consume;
mod crash;
mod failures;
mod handler;
pub mod health;
pub mod logs;
mod lost_streams;
mod poison_messages;
mod retry;
pub mod settings;
mod stage;
mod watchdog;

// An async function is compiled again in every crate that polls it, and with it all that it awaits. This attribute boxes
// its future, so that it is compiled once, here.
use async_recursion::async_recursion as boxed;

pub use consume::keep_alive;
pub use crash::crash_point;
pub use failures::Failures;
pub use handler::{DeferredHandler, Handler};
pub use retry::retry_transient;
pub use settings::{Settings, StageSettings};
pub use stage::{Context, StageFuture, run_stage, termination};
