//! Benchmarks that each print their figures, and fail if one is past its bound. `docs/performance.md` has the methods.
//!
//! `ops/test --release --test scale -- [NAME…] [tiny]`

#![allow(clippy::unwrap_used, clippy::disallowed_methods, reason = "benchmarks may panic and sleep")]

mod broad;
mod follow;
mod frontier;
#[allow(dead_code, unused_imports, reason = "it is written for the end-to-end tests")]
#[path = "../../e2e/harness/mod.rs"]
mod harness;
mod large_files;
mod neighbours;
mod pace;
mod renders;
mod reports;
mod responses;
#[path = "../size.rs"]
mod size;
mod usage;

const BENCHMARKS: [(&str, fn()); 18] = [
    ("broad", broad::on_one_server),
    ("broad-cluster", broad::on_clusters),
    ("resume", pace::resume),
    ("stragglers", pace::stragglers),
    ("idle", pace::idle),
    ("paused", pace::paused),
    ("neighbours", neighbours::run),
    ("responses", responses::run),
    ("reports", reports::run),
    ("follow", follow::run),
    ("large-file", large_files::memory),
    ("large-beside", large_files::beside),
    ("large-wacz", large_files::wacz),
    ("seeds", frontier::seeds),
    ("queue", frontier::queue),
    ("render-cpu", renders::cpu),
    ("render-memory", renders::memory),
    ("render-beside", renders::beside),
];

fn main() {
    let names = size::arguments();
    let known = BENCHMARKS.map(|(name, _)| name);
    assert!(names.iter().all(|name| known.contains(&name.as_str())), "choose among {known:?}");
    for (name, run) in BENCHMARKS.into_iter().filter(|(name, _)| names.is_empty() || names.iter().any(|it| it == name))
    {
        if !harness::own_network::is_inside() {
            println!("{name}:");
        }
        run();
    }
}
