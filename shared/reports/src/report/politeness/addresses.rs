//! The load that a job has put on each IP address.

use std::collections::{HashMap, VecDeque};
use std::net::IpAddr;

use anyhow::Result;
use seine_archive::Sorter;
use seine_model::row::Request;

const WINDOW_SECONDS: u32 = 5;

#[derive(Default)]
pub(super) struct AddressRequests(Sorter<(IpAddr, i64)>);

#[derive(Clone, Copy, Default)]
pub(super) struct AddressLoad {
    pub requests: u64,
    most_in_a_window: u32,
}

impl AddressLoad {
    /// Requests a second, in the busiest five seconds.
    pub(super) fn peak_rate(self) -> f64 {
        f64::from(self.most_in_a_window) / f64::from(WINDOW_SECONDS)
    }
}

impl AddressRequests {
    pub(super) fn add(&mut self, request: &Request) -> Result<()> {
        let Some(address) = request.ip else { return Ok(()) };
        let start_ms = request.started_at.as_millisecond();
        self.0.push(format!("{address} {start_ms:020} {}", request.capture), &(address, start_ms))
    }

    pub(super) fn into_loads(self) -> Result<HashMap<IpAddr, AddressLoad>> {
        let mut loads: HashMap<IpAddr, AddressLoad> = HashMap::new();
        let mut window = VecDeque::new();
        let mut last_key = String::new();
        for sorted in self.0.sorted()? {
            let (key, (address, start_ms)) = sorted?;
            // A request may have been stored twice.
            if key == last_key {
                continue;
            }
            last_key = key;
            let load = loads.entry(address).or_default();
            if load.requests == 0 {
                window.clear();
            }
            while window.front().is_some_and(|first| start_ms - first >= i64::from(WINDOW_SECONDS) * 1000) {
                window.pop_front();
            }
            window.push_back(start_ms);
            load.requests += 1;
            load.most_in_a_window = load.most_in_a_window.max(window.len() as u32);
        }
        Ok(loads)
    }
}
