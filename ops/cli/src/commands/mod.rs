//! The subcommands, one file each.

pub mod check;
pub mod crawl;
pub mod export;
pub mod extract;
pub mod frontier;
pub mod get;
mod go_on;
pub mod jobs;
pub mod nats_url;
pub mod probe;
pub mod replay;
pub mod report;
pub mod schedules;
pub mod serve;
pub mod share;
pub mod status;
pub mod tokens;
pub mod verify;
pub mod why;
