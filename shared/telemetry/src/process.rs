//! What the process itself uses, from Linux's `/proc`. Elsewhere these stay at zero.

use std::fs;
use std::sync::atomic::Ordering;

use prometheus_client::registry::Registry;

use crate::{Gauge, Seconds, single};

/// Linux reports CPU time in these to user space, whatever its own tick is.
const TICKS_A_SECOND: f64 = 100.0;

pub(crate) struct Process {
    cpu: Seconds,
    memory: Gauge,
    files: Gauge,
}

impl Process {
    pub(crate) fn new(registry: &mut Registry) -> Self {
        Self {
            cpu: single(registry, "process_cpu_seconds", "User and system CPU time"),
            memory: single(registry, "process_resident_memory_bytes", "Resident memory"),
            files: single(registry, "process_open_fds", "Open files and sockets"),
        }
    }

    pub(crate) fn refresh(&self) {
        let stat = fs::read_to_string("/proc/self/stat").unwrap_or_default();
        // After the program's name in parentheses, the 12th and 13th fields are the user and system time.
        let fields = stat.rsplit(") ").next().unwrap_or_default().split(' ');
        let ticks: f64 = fields.skip(11).take(2).filter_map(|field| field.parse::<f64>().ok()).sum();
        self.cpu.inner().store((ticks / TICKS_A_SECOND).to_bits(), Ordering::Relaxed);

        let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
        let resident_kib =
            status.lines().find_map(|line| line.strip_prefix("VmRSS:")?.split_whitespace().next()?.parse().ok());
        self.memory.set(resident_kib.unwrap_or(0) * 1024);
        self.files.set(fs::read_dir("/proc/self/fd").map_or(0, Iterator::count) as i64);
    }
}
