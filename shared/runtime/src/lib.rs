//! What every stage runs on: settings, logs, shutdown and the one consume loop.
//!
//! Internal to Seine: this crate's API may change in any release.

mod consume;
mod crash;
pub mod health;
pub mod logs;
mod patience;
pub mod settings;
mod sources;
mod stage;
mod suspects;
mod watch;

pub use consume::{Handler, keep_alive, receive};
pub use crash::{crash_if_poisoned, crash_point};
pub use patience::patiently;
pub use settings::Settings;
pub use sources::ConfigFile;
pub use stage::{Context, run_stage, termination};
pub use suspects::is_suspect;

/// Here so that every binary has it. A page means hundreds of small allocations.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;
