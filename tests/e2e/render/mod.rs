//! Rendering, on real Chromium.

mod applications;
mod bad_pages;
mod choice;
mod content;
mod crashes;
mod missing_parts;
mod requests;
mod sites;

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;

use serde::Deserialize;

use self::sites::*;
use crate::harness::*;

/// What plain Chromium shows of a page.
#[derive(Debug, Deserialize)]
struct Shown {
    links: Vec<String>,
    text: String,
    /// The text of its `main` element.
    main: String,
}

/// Each page is read once it has an element that matches `selector`.
fn shown_by_chromium(selector: &str, urls: &[String], proxy_port: Option<u16>) -> BTreeMap<String, Shown> {
    let mut command = Command::new(variable("TEST_PYTHON"));
    command.env("PROXY", proxy_port.map(|port| format!("127.0.0.1:{port}")).unwrap_or_default());
    command.arg("-B").arg(Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/browser/show.py"));
    command.arg(selector).args(urls).envs([("NO_PROXY", "*"), ("no_proxy", "*")]);
    serde_json::from_str(&Process::spawn(&mut command).finish().exits(0).stdout).unwrap()
}

fn text(value: &serde_json::Value) -> &str {
    value.as_str().unwrap_or_default()
}
