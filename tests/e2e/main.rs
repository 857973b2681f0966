//! The real binaries on real servers, judged by what the sites saw and what the archive holds.
//!
//! Run them with `ops/test`, which installs the servers and tools that they call.

#![allow(clippy::unwrap_used, clippy::disallowed_methods, reason = "tests may panic and sleep")]

mod api;
mod applications;
mod archive;
mod assets;
mod bucket_reads;
mod budgets;
mod cluster;
mod console;
mod cookies;
mod deployment;
mod events;
mod export;
mod export_files;
mod fetching;
mod fixtures;
mod formats;
mod frontier;
mod frontier_model;
mod gates;
mod harness;
mod help;
mod jobs;
mod limits;
mod logs;
mod lost_state;
mod lost_streams;
mod messy;
mod mistakes;
mod outages;
mod oversize;
mod pacing;
mod paging;
mod politeness;
mod priority;
mod proxies;
mod quotas;
mod recovery;
mod recrawl;
mod redis;
mod remote;
mod replay;
mod reports;
mod retry;
mod schedules;
mod scope;
mod script_errors;
mod silent_hosts;
mod sitemaps;
mod spill;
mod surface;
mod telemetry;
mod transport;
mod trap_content;
mod traps;
mod verify;
mod walls;
mod warming;
mod warnings;
mod wasted_work;
mod why;
