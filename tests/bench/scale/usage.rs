//! What a process takes of the processor and of memory.

use std::fs;
use std::time::Duration;

const TICKS_A_SECOND: f64 = 100.0;

/// Of the threads that are alive, from the scheduler's count of nanoseconds. Clock ticks would be too coarse.
pub fn cpu_time(process: u32) -> Duration {
    let threads = fs::read_dir(format!("/proc/{process}/task")).unwrap();
    let stats = threads.filter_map(|thread| fs::read_to_string(thread.ok()?.path().join("schedstat")).ok());
    stats.map(|stat| Duration::from_nanos(stat.split(' ').next().unwrap().parse().unwrap())).sum()
}

/// In clock ticks, but also of the threads that have ended.
pub fn all_cpu_seconds(process: u32) -> f64 {
    let stat = fs::read_to_string(format!("/proc/{process}/stat")).unwrap();
    let user_and_system = stat.rsplit_once(") ").unwrap().1.split(' ').skip(11).take(2);
    user_and_system.map(|ticks| ticks.parse::<f64>().unwrap()).sum::<f64>() / TICKS_A_SECOND
}

/// `VmRSS` is the resident memory now, and `VmHWM` its peak. A process that has ended has none.
pub fn megabytes(process: u32, field: &str) -> u64 {
    let status = fs::read_to_string(format!("/proc/{process}/status")).unwrap_or_default();
    let kibibytes = status.lines().find_map(|line| line.strip_prefix(field)?.split_whitespace().nth(1));
    kibibytes.map_or(0, |number| number.parse::<u64>().unwrap() * 1024 / 1_000_000)
}
