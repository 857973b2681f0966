//! The memory of a browser's tabs, and what the machine has left.

use std::convert::Infallible;
use std::fs;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};
use serde::Deserialize;
use serde_json::json;
use tokio::time::sleep;

use super::Browser;

const CHECK_EVERY: Duration = Duration::from_millis(250);

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Processes {
    process_info: Vec<ProcessInfo>,
}

#[derive(Deserialize)]
struct ProcessInfo {
    id: i32,
    #[serde(rename = "type")]
    kind: String,
}

impl Browser {
    /// Ends a tab that takes more. V8's own limit would not do, since it covers neither the DOM nor array buffers.
    pub async fn keep_tabs_below(&self, max_bytes: u64) -> Infallible {
        loop {
            sleep(CHECK_EVERY).await;
            self.kill_tabs_above(max_bytes).await;
        }
    }

    async fn kill_tabs_above(&self, max_bytes: u64) {
        let Ok(Processes { process_info }) = self.session.call("SystemInfo.getProcessInfo", json!({})).await else {
            return;
        };
        for process in process_info.iter().filter(|process| process.kind == "renderer") {
            let status = fs::read_to_string(format!("/proc/{}/status", process.id)).unwrap_or_default();
            let own_bytes: u64 =
                ["RssAnon:", "VmSwap:"].iter().filter_map(|name| field(&status, name)).sum::<u64>() << 10;
            if own_bytes > max_bytes
                && let Some(id) = Pid::from_raw(process.id)
            {
                kill_process(id, Signal::KILL).ok();
            }
        }
    }
}

/// The less of what the machine and our container have. `None` if neither says.
pub fn available_bytes() -> Option<u64> {
    let read = |path: &str| fs::read_to_string(path).unwrap_or_default();
    let of_machine = field(&read("/proc/meminfo"), "MemAvailable:").map(|kilobytes| kilobytes << 10);
    let limit = read("/sys/fs/cgroup/memory.max").trim().parse::<u64>().ok();
    let used = field(&read("/sys/fs/cgroup/memory.stat"), "anon ");
    let of_container = limit.zip(used).map(|(limit, used)| limit.saturating_sub(used));
    of_machine.into_iter().chain(of_container).min()
}

fn field(text: &str, name: &str) -> Option<u64> {
    text.lines().find_map(|line| line.strip_prefix(name))?.split_whitespace().next()?.parse().ok()
}
