//! Text for a dataset: its extraction, its opt-outs, and the ways to get it out.

mod corpus;
mod follow;
mod manuals;
mod one_page;
mod opt_outs;
mod options;
mod pdfs;

use serde_json::Value;

use crate::harness::Finished;

fn json_lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// The paths of the rows that an export has printed, sorted.
fn paths_in(export: Finished) -> Vec<String> {
    let path_of = |row: &Value| seine_model::url::split_origin(row["url"].as_str().unwrap()).1.to_owned();
    let mut paths: Vec<_> = json_lines(&export.exits(0).stdout).iter().map(path_of).collect();
    paths.sort();
    paths
}

/// Words of a made-up language. Each seed gives another text.
fn story(seed: u64, words: usize) -> String {
    let mut random = fastrand::Rng::with_seed(seed);
    let word = |_| (0..random.usize(3..8)).map(|_| random.lowercase()).collect::<String>();
    (0..words).map(word).collect::<Vec<_>>().join(" ")
}
