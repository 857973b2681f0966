//! Whether each domain got the delay that it was promised, and how hard its address was asked.

mod addresses;

use std::collections::HashMap;
use std::net::IpAddr;

use anyhow::Result;
use seine_archive::Sorter;
use seine_model::row::Request;
use serde::{Deserialize, Serialize};
use serde_json::json;

use self::addresses::{AddressLoad, AddressRequests};
use crate::crawl::domain_of;
use crate::{Crawl, Table};

pub const COLUMNS: &[&str] = &[
    "domain",
    "requests",
    "shortest_gap_ms",
    "delay_ms",
    "too_soon",
    "address",
    "address_requests",
    "address_peak_rate",
];
/// Starts and durations are both taken in whole milliseconds.
const ROUNDING_MS: u64 = 1;

#[derive(Serialize, Deserialize)]
struct Timing {
    domain: String,
    start_ms: u64,
    total_ms: u64,
    delay_ms: u64,
    address: Option<IpAddr>,
}

#[derive(Default)]
struct DomainGaps {
    requests: u64,
    last_end_ms: Option<u64>,
    shortest_gap_ms: Option<u64>,
    /// The delay that was promised for the shortest gap.
    delay_ms: u64,
    too_soon: u64,
    /// The one that has answered last.
    address: Option<IpAddr>,
}

impl DomainGaps {
    /// Requests must come in the order of their starts.
    fn add(&mut self, request: &Timing) {
        let gap = self.last_end_ms.map(|end| request.start_ms.saturating_sub(end));
        if self.shortest_gap_ms.is_none() || gap < self.shortest_gap_ms {
            self.shortest_gap_ms = gap;
            self.delay_ms = request.delay_ms;
        }
        self.requests += 1;
        self.address = request.address.or(self.address);
        if gap.is_some_and(|gap| gap + ROUNDING_MS < request.delay_ms) {
            self.too_soon += 1;
        }
        self.last_end_ms = self.last_end_ms.max(Some(request.start_ms.saturating_add(request.total_ms)));
    }

    fn add_line(self, domain: String, loads: &HashMap<IpAddr, AddressLoad>, table: &mut Table) -> Result<()> {
        let Self { requests, shortest_gap_ms, delay_ms, too_soon, address, .. } = self;
        let load = address.and_then(|address| loads.get(&address));
        let address_requests = load.map(|load| load.requests);
        let peak_rate = load.map(|load| load.peak_rate());
        let line = json!([domain, requests, shortest_gap_ms, delay_ms, too_soon, address, address_requests, peak_rate]);
        table.add(domain, line)
    }
}

pub async fn fill(crawl: &Crawl<'_>, table: &mut Table) -> Result<()> {
    let mut requests = Sorter::default();
    let mut by_address = AddressRequests::default();
    let mut add_request = |request: Request| {
        by_address.add(&request)?;
        let Request { capture, total_ms, delay_ms, ip: address, .. } = request;
        let domain = domain_of(&request.url);
        let start_ms = request.started_at.as_millisecond().try_into().unwrap_or_default();
        let key = format!("{domain} {start_ms:020} {total_ms:020} {capture}");
        requests.push(key, &Timing { domain, start_ms, total_ms, delay_ms, address })
    };
    crawl.requests(&mut add_request).await?;
    let loads = by_address.into_loads()?;

    let mut current: Option<(String, DomainGaps)> = None;
    let mut last_key = String::new();
    for sorted in requests.sorted()? {
        let (key, request) = sorted?;
        // A request may have been stored twice.
        if key == last_key {
            continue;
        }
        last_key = key;
        if let Some((domain, gaps)) = current.take_if(|(domain, _)| *domain != request.domain) {
            gaps.add_line(domain, &loads, table)?;
        }
        let (_, gaps) = current.get_or_insert_with(|| (request.domain.clone(), DomainGaps::default()));
        gaps.add(&request);
    }
    if let Some((domain, gaps)) = current {
        gaps.add_line(domain, &loads, table)?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gap_is_judged_by_the_later_requests_delay() {
        let judge = |requests: &[(u64, u64, u64)]| {
            let mut gaps = DomainGaps::default();
            for &(start_ms, total_ms, delay_ms) in requests {
                gaps.add(&Timing { domain: String::new(), start_ms, total_ms, delay_ms, address: None });
            }
            (gaps.shortest_gap_ms, gaps.delay_ms, gaps.too_soon)
        };
        assert_eq!(judge(&[(0, 10, 100)]), (None, 100, 0));
        assert_eq!(judge(&[(0, 10, 900), (109, 10, 100), (619, 10, 500)]), (Some(99), 100, 0));
        assert_eq!(judge(&[(0, 10, 100), (108, 10, 100), (418, 10, 500)]), (Some(98), 100, 2));
        assert_eq!(judge(&[(0, 900, 0), (5, 10, 0), (500, 10, 100)]), (Some(0), 0, 1));
    }
}
