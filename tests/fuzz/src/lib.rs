//! One check for each fuzz target. Each takes any bytes, and panics if a parser breaks one of its guarantees.
//!
//! Internal to Seine: this crate's API may change in any release.

// The modules that come by path have their tests in their own crates.
#![cfg(not(test))]
#![allow(clippy::unwrap_used, reason = "a panic is how a check fails")]

mod audit_proxy;
mod from_sites;
mod from_users;
mod lenient_http;

// By path, since their crate would bring the AWS SDK into every instrumented build.
#[allow(dead_code)]
#[path = "../../../shared/archive/src/warc/reader.rs"]
mod reader;
#[allow(dead_code)]
#[path = "../../../shared/archive/src/warc/record_decoder.rs"]
mod record_decoder;

pub use audit_proxy::socks;
pub use from_sites::{body, copy, form, page, robots, sitemap, text, warc};
pub use from_users::{blocklist, cookies, pattern, period, seeds, views};
pub use lenient_http::response;
