//! The released surface: every name that users, their programs or stored data rely on. It may grow, but never shrink.
//!
//! `tests/surface/<release>/<part>.txt` lists a release's names, one to a line. These tests gather the same lines from
//! the running binaries. They use none of Seine's own types, since those would follow a rename and hide it.

mod flags;
mod nats;
mod openapi;
mod outputs;
mod redis;
mod scenario;
mod settings;
mod shape;
mod sites;
mod snapshot;
mod telemetry;
mod variables;

use std::path::{Path, PathBuf};

use self::snapshot::Parts;
use crate::harness::*;

#[test]
fn the_released_flags_settings_and_variables_remain() {
    snapshot::check(&gather_without_servers());
}

#[test]
fn the_released_api_outputs_metrics_messages_and_records_remain() {
    snapshot::check(&scenario::gather());
}

#[test]
#[ignore = "it writes to the source tree: docs/formats.md says when to run it"]
fn write_the_surface_of_this_release() {
    let folder = snapshot::root().join(version_of_the_binaries());
    assert!(!folder.exists(), "{} exists, and a snapshot is never replaced", folder.display());
    let mut parts = scenario::gather();
    // A line that depends on timing would fail the gate at random.
    for _ in 0..2 {
        snapshot::assert_same(&parts, &scenario::gather());
    }
    parts.extend(gather_without_servers());
    snapshot::write(&folder, &parts);
}

fn gather_without_servers() -> Parts {
    Parts::from([("flags", flags::gather()), ("settings", settings::gather()), ("variables", variables::gather())])
}

fn version_of_the_binaries() -> String {
    let output = Seine::new().run("--version").exits(0).stdout;
    output.split_whitespace().last().unwrap().to_owned()
}

/// `seine` and the stages.
fn binaries() -> Vec<String> {
    let mut binaries = vec!["seine".to_owned()];
    binaries.extend(all_stages().map(|stage| format!("seine-{stage}")));
    binaries
}

fn in_project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}
