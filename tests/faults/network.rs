//! The name server and the route of a rig that has a network of its own.

use std::net::Ipv4Addr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use seine_testweb::{DnsAnswer, NameServer};

use crate::harness::own_network::ip;

/// The sites' addresses are in it, and the servers' are not.
const ROUTE: &str = "local 11.0.1.0/24 dev lo";
/// Every name in it has the address of site 0.
pub const DOMAIN: &str = "moving.test";

pub struct Network {
    is_name_server_down: Arc<AtomicBool>,
    _name_server: NameServer,
}

pub fn address_of_site(number: u8) -> Ipv4Addr {
    Ipv4Addr::new(11, 0, 1, number + 1)
}

impl Network {
    pub fn new() -> Self {
        let is_name_server_down = Arc::<AtomicBool>::default();
        let is_down = is_name_server_down.clone();
        let name_server = NameServer::on_localhost(move |name| {
            if is_down.load(Ordering::Relaxed) {
                DnsAnswer::ServFail
            } else if name.ends_with(DOMAIN) {
                DnsAnswer::Address(address_of_site(0))
            } else {
                DnsAnswer::NxDomain
            }
        });
        let network = Self { is_name_server_down, _name_server: name_server };
        network.set_route_down(false);
        network
    }

    pub fn set_name_server_down(&self, is_down: bool) {
        self.is_name_server_down.store(is_down, Ordering::Relaxed);
    }

    pub fn set_route_down(&self, is_down: bool) {
        ip(&format!("route {} {ROUTE}", if is_down { "delete" } else { "replace" }));
    }
}
