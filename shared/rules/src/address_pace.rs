//! How fast one IP address may be asked, however many domains it hosts.

use std::net::IpAddr;
use std::sync::LazyLock;
use std::time::Duration;

use ipnet::IpNet;

/// Where Cloudflare serves its customers' sites. One such address stands for many machines.
const CDN_NETWORKS: [&str; 6] =
    ["104.16.0.0/13", "104.24.0.0/14", "162.158.0.0/15", "172.64.0.0/13", "188.114.96.0/20", "2606:4700::/32"];
const CDN_FACTOR: u32 = 10;
/// A domain that is alone on its address, and whose delay keeps it below this share of the rate, needs no turns.
const NEGLIGIBLE_ONE_IN: u32 = 20;
/// So that a low rate does not make one slow response hold up all the others.
const LEAST_REQUESTS_AT_ONCE: u32 = 4;

static CDNS: LazyLock<Vec<IpNet>> = LazyLock::new(|| CDN_NETWORKS.iter().filter_map(|net| net.parse().ok()).collect());

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct AddressPace {
    /// Requests a second.
    rate: u32,
}

impl AddressPace {
    /// `address_rate` is the setting. `None` if that is 0, which means no limit.
    pub fn of(address: IpAddr, address_rate: u32) -> Option<Self> {
        let factor = if CDNS.iter().any(|network| network.contains(&address)) { CDN_FACTOR } else { 1 };
        (address_rate > 0).then(|| Self { rate: address_rate.saturating_mul(factor) })
    }

    /// From the start of one request to that of the next.
    pub fn interval(self) -> Duration {
        Duration::from_secs(1) / self.rate
    }

    /// For one replica, which so gets the whole rate from a server that answers within a second.
    pub fn requests_at_once(self) -> usize {
        self.rate.max(LEAST_REQUESTS_AT_ONCE) as usize
    }

    pub fn is_negligible_at(self, delay: Duration) -> bool {
        delay >= self.interval() * NEGLIGIBLE_ONE_IN
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cdn_gets_a_higher_rate_and_0_is_no_limit() {
        let interval_ms =
            |address: &str, rate| AddressPace::of(address.parse().unwrap(), rate).map(|it| it.interval().as_millis());
        assert_eq!(CDNS.len(), CDN_NETWORKS.len());
        assert_eq!([interval_ms("203.0.113.7", 50), interval_ms("104.21.3.4", 50)], [Some(20), Some(2)]);
        assert_eq!([interval_ms("2606:4700::1", 50), interval_ms("203.0.113.7", 0)], [Some(2), None]);
    }
}
