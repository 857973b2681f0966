//! The rules of a crawl: which links belong to a job, what robots.txt and the blocklist forbid, and what a trap or a
//! bot wall looks like. It also reads the files that people write rules and seeds in. Nothing here does I/O.
//!
//! Internal to Seine: this crate's API may change in any release.

pub mod actions;
pub mod address_guard;
pub mod address_pace;
pub mod audits;
pub mod bare_domains;
pub mod blocklist;
pub mod bot_walls;
pub mod cookie_file;
pub mod cookies;
mod extensions;
pub mod findings;
pub mod gates;
pub mod identity;
pub mod ignored_parameters;
pub mod link_checks;
pub mod link_filter;
pub mod page_views;
pub mod paging;
pub mod redirects;
pub mod referer;
pub mod robots;
pub mod scope;
pub mod secrets;
pub mod seed_file;
pub mod session;
pub mod sitemap_search;
pub mod text;
pub mod traps;
pub mod unsafe_links;
pub mod usage_signals;
pub mod warnings;
