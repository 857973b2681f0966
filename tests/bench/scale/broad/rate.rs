//! The rate of a broad crawl over time, beside what its delays would have allowed.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use super::web::{Health, Served, Web};
use crate::usage::busy_and_all_ticks;

/// The default of `politeness.address_rate`.
const ADDRESS_RATE: f64 = 50.0;

pub struct Window {
    pub start: Duration,
    /// Hosts that answer, were known at its start, and had requests left.
    pub open_hosts: usize,
    /// Both are requests a second.
    pub rate: f64,
    pub allowed: f64,
}

/// How busy the machine's cores have been over time.
#[derive(Default)]
pub struct CoreUse(Vec<(Instant, (u64, u64))>);

impl CoreUse {
    pub fn sample(&mut self) {
        self.0.push((Instant::now(), busy_and_all_ticks()));
    }

    pub fn share_between(&self, start: Instant, end: Instant) -> f64 {
        let ticks_at = |time| self.0[self.0.partition_point(|(at, _)| *at < time).min(self.0.len() - 1)].1;
        let [(busy_before, all_before), (busy, all)] = [start, end].map(ticks_at);
        (busy - busy_before) as f64 / (all - all_before).max(1) as f64
    }
}

/// When each host could first be known, which is when a link to it was sent.
fn discoveries(web: &Web, log: &[Served], seeds: &[usize]) -> HashMap<usize, Instant> {
    let mut known: HashMap<usize, Instant> = seeds.iter().map(|&seed| (seed, log[0].at)).collect();
    for served in log {
        if let (Some(page), Health::Answers(latency)) = (served.page, web.hosts[served.host].health) {
            for host in web.linked_hosts(served.host, page) {
                known.entry(host).or_insert(served.at + latency);
            }
        }
    }
    known
}

/// What is allowed is worked out for the hosts that were known at a window's start, and the requests that they had left.
pub fn windows(web: &Web, log: &[Served], seeds: &[usize], delay: Duration, length: Duration) -> Vec<Window> {
    let known = discoveries(web, log, seeds);
    let mut requests_left = vec![0; web.hosts.len()];
    log.iter().for_each(|served| requests_left[served.host] += 1);

    let mut windows = Vec::new();
    let mut rest = log;
    while !rest.is_empty() {
        let start = length * windows.len() as u32;
        let mut by_address = HashMap::new();
        let mut open_hosts = 0;
        for (number, host) in web.hosts.iter().enumerate().filter(|(number, _)| requests_left[*number] > 0) {
            if let Health::Answers(latency) = host.health
                && known[&number] <= log[0].at + start
            {
                open_hosts += 1;
                let requests = length.div_duration_f64(delay + latency).min(f64::from(requests_left[number]));
                *by_address.entry(host.address).or_insert(0.0) += requests / length.as_secs_f64();
            }
        }
        let allowed = by_address.into_values().map(|rate: f64| rate.min(ADDRESS_RATE)).sum();
        let (within, later) = rest.split_at(rest.partition_point(|served| served.at < log[0].at + start + length));
        within.iter().for_each(|served| requests_left[served.host] -= 1);
        windows.push(Window { start, open_hosts, rate: within.len() as f64 / length.as_secs_f64(), allowed });
        rest = later;
    }
    windows
}

/// From the end of one response to the next request to the same host.
pub fn shortest_gap(web: &Web, log: &[Served]) -> Duration {
    let mut last_ends = HashMap::new();
    let mut shortest = Duration::MAX;
    for served in log {
        let Health::Answers(latency) = web.hosts[served.host].health else { continue };
        if let Some(end) = last_ends.insert(served.host, served.at + latency) {
            shortest = shortest.min(served.at.saturating_duration_since(end));
        }
    }
    shortest
}
