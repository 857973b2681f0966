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
    megabytes_in(&format!("/proc/{process}/status"), field)
}

/// Of the whole machine, without this process. No parent collects the time of a browser's processes when they are killed.
pub fn cpu_seconds_of_others() -> f64 {
    let stat = fs::read_to_string("/proc/stat").unwrap();
    let user_nice_and_system = stat.split_whitespace().skip(1).take(3);
    let all = user_nice_and_system.map(|ticks| ticks.parse::<f64>().unwrap()).sum::<f64>() / TICKS_A_SECOND;
    all - all_cpu_seconds(std::process::id())
}

/// The clock ticks of all the machine's cores so far: those in which they worked, and all.
pub fn busy_and_all_ticks() -> (u64, u64) {
    let stat = fs::read_to_string("/proc/stat").unwrap();
    let ticks: Vec<u64> = stat.split_whitespace().skip(1).take(7).map(|ticks| ticks.parse().unwrap()).collect();
    let idle_and_waiting = ticks[3] + ticks[4];
    let all: u64 = ticks.iter().sum();
    (all - idle_and_waiting, all)
}

/// Each page that processes share counts once in their sum. Those of a browser share most of theirs.
pub fn proportional_megabytes(process: u32) -> u64 {
    megabytes_in(&format!("/proc/{process}/smaps_rollup"), "Pss")
}

fn megabytes_in(file: &str, field: &str) -> u64 {
    let lines = fs::read_to_string(file).unwrap_or_default();
    let kibibytes = lines.lines().find_map(|line| line.split_once(':').filter(|(name, _)| *name == field));
    kibibytes.map_or(0, |(_, value)| value.trim_end_matches("kB").trim().parse::<u64>().unwrap() * 1024 / 1_000_000)
}
