//! Keeps callbacks away from the broker's own network, judged by the address that is really
//! connected to.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Arc;

use ipnet::IpNet;
use reqwest::dns::{Addrs, Name, Resolve, Resolving};

#[derive(Clone)]
pub(super) struct Guard(pub Arc<[IpNet]>);

#[derive(Debug)]
pub(super) struct Refused(IpAddr, &'static str);

impl std::fmt::Display for Refused {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(
            f,
            "{} is a {} address; an administrator can list it in callbacks.allow_networks",
            self.0, self.1
        )
    }
}

impl std::error::Error for Refused {}

fn class_v4(address: Ipv4Addr) -> Option<&'static str> {
    match address.octets() {
        [127, ..] => Some("loopback"),
        [10, ..] | [172, 16..=31, ..] | [192, 168, ..] | [100, 64..=127, ..] => Some("private"),
        [169, 254, ..] => Some("link-local"),
        [0, ..] | [192, 0, 0, _] | [198, 18..=19, ..] | [224..=255, ..] => Some("reserved"),
        _ => None,
    }
}

fn class_v6(address: Ipv6Addr) -> Option<&'static str> {
    let embedded =
        |high: u16, low: u16| class_v4(Ipv4Addr::from(u32::from(high) << 16 | u32::from(low)));
    match address.segments() {
        [0, 0, 0, 0, 0, 0, 0, 1] => Some("loopback"),
        // NAT64 and 6to4 lead to the IPv4 address within them.
        [0x64, 0xFF9B, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => embedded(high, low),
        [0xFC00..=0xFDFF | 0xFEC0..=0xFEFF, ..] => Some("private"),
        [0xFE80..=0xFEBF, ..] => Some("link-local"),
        [0x2001, 0, ..] | [0..=0x1FFF | 0x4000..=0xFFFF, ..] => Some("reserved"),
        _ => None,
    }
}

impl Guard {
    pub fn check(&self, address: IpAddr) -> Result<(), Refused> {
        let address = address.to_canonical();
        let class = match address {
            IpAddr::V4(address) => class_v4(address),
            IpAddr::V6(address) => class_v6(address),
        };
        let is_listed = self.0.iter().any(|network| network.contains(&address));
        class
            .filter(|_| !is_listed)
            .map_or(Ok(()), |class| Err(Refused(address, class)))
    }
}

impl Resolve for Guard {
    fn resolve(&self, name: Name) -> Resolving {
        let guard = self.clone();
        Box::pin(async move {
            let found: Vec<SocketAddr> =
                tokio::net::lookup_host((name.as_str(), 0)).await?.collect();
            let allowed: Vec<SocketAddr> = found
                .iter()
                .copied()
                .filter(|at| guard.check(at.ip()).is_ok())
                .collect();
            if let ([], [first, ..]) = (&allowed[..], &found[..]) {
                guard.check(first.ip())?;
            }
            Ok(Box::new(allowed.into_iter()) as Addrs)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn class(address: &str, allowed: &[&str]) -> Option<&'static str> {
        let guard = Guard(
            allowed
                .iter()
                .map(|network| network.parse().unwrap())
                .collect(),
        );
        guard
            .check(address.parse().unwrap())
            .err()
            .map(|refused| refused.1)
    }

    #[test]
    fn only_public_addresses_pass() {
        let classes = [
            (
                Some("loopback"),
                "127.0.0.1 127.9.9.9 ::1 ::ffff:127.0.0.1 64:ff9b::7f00:1",
            ),
            (
                Some("private"),
                "10.0.0.1 172.16.0.1 172.31.9.9 192.168.1.1 100.64.0.1 fd00::1 2002:a00:1::",
            ),
            (Some("link-local"), "169.254.7.7 fe80::1"),
            (
                Some("reserved"),
                "0.0.0.0 224.0.0.1 255.255.255.255 :: ff02::1 ::10.0.0.1 2001::1",
            ),
            (
                None,
                "203.0.113.5 172.32.0.1 100.128.0.1 2001:db8::1 64:ff9b::cb00:7105",
            ),
        ];
        for (expected, addresses) in classes {
            addresses
                .split(' ')
                .for_each(|address| assert_eq!(class(address, &[]), expected, "{address}"));
        }
    }

    #[test]
    fn a_listed_network_passes_and_no_other() {
        assert_eq!(class("::ffff:10.1.2.3", &["10.1.0.0/16"]), None);
        assert_eq!(class("10.2.0.1", &["10.1.0.0/16"]), Some("private"));
    }
}
