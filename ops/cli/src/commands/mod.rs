//! The subcommands, one file each.

pub mod crawl;
pub mod export;
pub mod frontier;
mod go_on;
pub mod jobs;
pub mod probe;
pub mod replay;
pub mod report;
pub mod schedules;
pub mod serve;
pub mod status;
pub mod verify;
pub mod why;
