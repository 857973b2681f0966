//! Which addresses are on the public internet, by IANA's special-purpose address registries.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

/// Each is a network, and the length of its prefix in bits.
const RESERVED_V4: [([u8; 4], u32); 14] = [
    ([0, 0, 0, 0], 8),       // this network
    ([10, 0, 0, 0], 8),      // private
    ([100, 64, 0, 0], 10),   // carrier-grade NAT
    ([127, 0, 0, 0], 8),     // loopback
    ([169, 254, 0, 0], 16),  // link-local, with the clouds' metadata services
    ([172, 16, 0, 0], 12),   // private
    ([192, 0, 0, 0], 24),    // protocol assignments
    ([192, 0, 2, 0], 24),    // documentation
    ([192, 88, 99, 0], 24),  // 6to4 relays
    ([192, 168, 0, 0], 16),  // private
    ([198, 18, 0, 0], 15),   // benchmarking
    ([198, 51, 100, 0], 24), // documentation
    ([203, 0, 113, 0], 24),  // documentation
    ([224, 0, 0, 0], 3),     // multicast, future use and broadcast
];

#[derive(Debug, thiserror::Error)]
#[error("{0} is not a public address: pass --allow-private, or set fetcher.allow_private, to fetch from it")]
pub struct PrivateAddress(pub IpAddr);

/// Keeps a link, a redirect or a DNS record from leading Seine into the network that it runs in.
#[derive(Clone, Copy)]
pub struct AddressGuard {
    pub allow_private: bool,
}

impl AddressGuard {
    /// Keeps the addresses that may be connected to. An error if that leaves none of them.
    pub fn keep_allowed(self, addresses: impl IntoIterator<Item = IpAddr>) -> Result<Vec<IpAddr>, PrivateAddress> {
        let (allowed, refused): (Vec<_>, Vec<_>) = addresses.into_iter().partition(|&address| self.allows(address));
        match refused.first() {
            Some(&address) if allowed.is_empty() => Err(PrivateAddress(address)),
            _ => Ok(allowed),
        }
    }

    pub fn check(self, address: IpAddr) -> Result<(), PrivateAddress> {
        if self.allows(address) { Ok(()) } else { Err(PrivateAddress(address)) }
    }

    fn allows(self, address: IpAddr) -> bool {
        self.allow_private || is_public(address)
    }
}

fn is_public(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(address) => is_public_v4(address),
        IpAddr::V6(address) => is_public_v6(address),
    }
}

fn is_public_v4(address: Ipv4Addr) -> bool {
    for (network, prefix_bits) in RESERVED_V4 {
        let host_bits = 32 - prefix_bits;
        if address.to_bits() >> host_bits == u32::from_be_bytes(network) >> host_bits {
            return false;
        }
    }
    true
}

fn is_public_v6(address: Ipv6Addr) -> bool {
    match address.segments() {
        // IPv4-mapped, NAT64 and 6to4 addresses lead wherever the IPv4 address in them does.
        [0, 0, 0, 0, 0, 0xffff, high, low] | [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => {
            is_public_v4(Ipv4Addr::from_bits(u32::from(high) << 16 | u32::from(low)))
        }
        // Protocol assignments, Teredo among them, and documentation.
        [0x2001, 0..=0x1ff | 0xdb8, ..] | [0x3fff, 0..=0xfff, ..] => false,
        // Only 2000::/3 is global unicast.
        [first, ..] => first >> 13 == 1,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn addresses(list: &str) -> Vec<IpAddr> {
        list.split_whitespace().map(|text| text.parse().unwrap()).collect()
    }

    #[test]
    fn reserved_addresses_are_refused() {
        for address in addresses(
            "0.0.0.0 10.255.255.255 100.64.0.0 100.127.255.255 127.8.9.1 169.254.169.254 172.16.0.1 172.31.255.255 \
             192.0.0.8 192.0.2.1 192.168.1.1 198.19.0.1 203.0.113.9 224.0.0.1 240.0.0.1 255.255.255.255 \
             :: ::1 ::127.0.0.1 ::ffff:127.0.0.1 ::ffff:10.0.0.1 64:ff9b::a9fe:a9fe 64:ff9b:1::1 2002:7f00:1:: \
             2001::1 2001:db8::1 fc00::1 fd00:ec2::254 fe80::1 fec0::1 ff02::1",
        ) {
            assert!(AddressGuard { allow_private: false }.keep_allowed([address]).is_err(), "{address}");
            assert!(AddressGuard { allow_private: true }.keep_allowed([address]).is_ok(), "{address}");
        }
    }

    #[test]
    fn their_neighbours_are_public() {
        for address in addresses(
            "1.0.0.0 9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0 172.15.255.255 172.32.0.0 192.0.1.1 \
             198.20.0.0 223.255.255.255 ::ffff:11.0.0.0 64:ff9b::b00:0 2001:200::1 2a00::1",
        ) {
            assert!(is_public(address), "{address}");
        }
    }

    #[test]
    fn a_mixed_answer_keeps_only_its_public_addresses() {
        let allowed = AddressGuard { allow_private: false }.keep_allowed(addresses("127.0.0.1 11.0.0.0 ::1"));
        assert_eq!(allowed.unwrap(), addresses("11.0.0.0"));
    }
}
