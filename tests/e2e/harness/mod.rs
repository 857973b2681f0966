mod api;
mod clusters;
mod console;
mod disk;
mod jetstream;
pub mod own_network;
mod process;
mod relay;
mod rows;
mod seine;
mod servers;

use std::path::PathBuf;
use std::time::{Duration, Instant};

pub use api::{Answer, Api, TOKEN};
pub use clusters::{NatsCluster, RedisNode};
pub use console::Console;
pub use disk::Disk;
pub use jetstream::JetStream;
pub use process::{Finished, Process, children, descendants, is_alive, signal};
pub use relay::{Relay, Treatment};
pub use rows::{Rows, WarcRecord, open_uploads_in};
pub use seine::Seine;
pub use servers::{
    Bucket, Deployment, ONE_GO_THREAD, STAGES, Server, all_stages, free_port, free_ports, http, start, wait_for_port,
};

/// Long enough for a loaded machine. It only keeps a hang from lasting.
pub const PATIENCE: Duration = Duration::from_secs(300);

/// One of the paths that `ops/test` sets.
pub fn variable(name: &str) -> PathBuf {
    std::env::var_os(name).unwrap_or_else(|| panic!("{name} is not set; use ops/test")).into()
}

pub fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < PATIENCE, "gave up waiting until {what}");
        // Ever more slowly, so that asking does not take the processor from what is waited for.
        std::thread::sleep((started.elapsed() / 20).clamp(ms(10), ms(200)));
    }
}

/// The paths of `Site::tree`, sorted.
pub fn tree_paths(pages: usize) -> Vec<String> {
    let mut paths: Vec<String> = (1..pages).map(|page| format!("/{page}")).chain(["/".to_owned()]).collect();
    paths.sort();
    paths
}
