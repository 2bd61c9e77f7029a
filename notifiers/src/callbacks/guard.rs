//! Keeps callbacks away from the broker's own network, judged by the address that is really
//! connected to.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use ipnet::IpNet;
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use tokio::net::lookup_host;
use tokio::time::timeout;
use url::{Host, Url};

const LOOKUP_PATIENCE: Duration = Duration::from_secs(3);

#[derive(Clone)]
pub(super) struct AddressGuard {
    allowed_networks: Arc<[IpNet]>,
}

/// The kinds of address that are not public.
#[derive(Clone, Copy, Debug, PartialEq)]
enum AddressClass {
    Loopback,
    Private,
    LinkLocal,
    Reserved,
}

#[derive(Debug)]
pub(super) struct ForbiddenAddress {
    address: IpAddr,
    class: AddressClass,
}

impl fmt::Display for ForbiddenAddress {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let address = self.address;
        let class = match self.class {
            AddressClass::Loopback => "loopback",
            AddressClass::Private => "private",
            AddressClass::LinkLocal => "link-local",
            AddressClass::Reserved => "reserved",
        };
        write!(
            formatter,
            "{address} is a {class} address; \
             an administrator can list it in callbacks.allow_networks"
        )
    }
}

impl std::error::Error for ForbiddenAddress {}

fn class_of_v4(address: Ipv4Addr) -> Option<AddressClass> {
    match address.octets() {
        [127, ..] => Some(AddressClass::Loopback),
        [10, ..] | [172, 16..=31, ..] | [192, 168, ..] | [100, 64..=127, ..] => {
            Some(AddressClass::Private)
        }
        [169, 254, ..] => Some(AddressClass::LinkLocal),
        [0, ..] | [192, 0, 0, _] | [198, 18..=19, ..] | [224..=255, ..] => {
            Some(AddressClass::Reserved)
        }
        _ => None,
    }
}

fn class_of_v6(address: Ipv6Addr) -> Option<AddressClass> {
    match address.segments() {
        [0, 0, 0, 0, 0, 0, 0, 1] => Some(AddressClass::Loopback),
        // NAT64 and 6to4 lead to the IPv4 address within them.
        [0x64, 0xFF9B, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => {
            let embedded = (u32::from(high) << 16) | u32::from(low);
            class_of_v4(Ipv4Addr::from(embedded))
        }
        [0xFC00..=0xFDFF | 0xFEC0..=0xFEFF, ..] => Some(AddressClass::Private),
        [0xFE80..=0xFEBF, ..] => Some(AddressClass::LinkLocal),
        [0x2001, 0, ..] | [0..=0x1FFF | 0x4000..=0xFFFF, ..] => Some(AddressClass::Reserved),
        _ => None,
    }
}

impl AddressGuard {
    pub fn new(allowed_networks: Vec<IpNet>) -> Self {
        Self {
            allowed_networks: allowed_networks.into(),
        }
    }

    pub fn check(&self, address: IpAddr) -> Result<(), ForbiddenAddress> {
        let address = address.to_canonical();
        if self.is_listed(address) {
            return Ok(());
        }

        let class = match address {
            IpAddr::V4(address) => class_of_v4(address),
            IpAddr::V6(address) => class_of_v6(address),
        };
        match class {
            Some(class) => Err(ForbiddenAddress { address, class }),
            None => Ok(()),
        }
    }

    fn is_listed(&self, address: IpAddr) -> bool {
        let address = address.to_canonical();
        let mut networks = self.allowed_networks.iter();
        networks.any(|network| network.contains(&address))
    }

    /// Whether no address of the host is the site's own. A site behind a proxy often cannot resolve
    /// names of the outside at all.
    pub async fn is_outside(&self, url: &Url) -> bool {
        let addresses = match url.host() {
            Some(Host::Ipv4(ip)) => vec![ip.into()],
            Some(Host::Ipv6(ip)) => vec![ip.into()],
            Some(Host::Domain(name)) => {
                match timeout(LOOKUP_PATIENCE, lookup_host((name, 0))).await {
                    Ok(Ok(found)) => found.map(|address| address.ip()).collect(),
                    _ => Vec::new(),
                }
            }
            None => return false,
        };
        let is_public = |&address: &IpAddr| !self.is_listed(address) && self.check(address).is_ok();
        addresses.iter().all(is_public)
    }

    /// Keeps the allowed ones of a host's addresses. If there is none, the error names the first.
    fn keep_allowed(&self, found: Vec<SocketAddr>) -> Result<Vec<SocketAddr>, ForbiddenAddress> {
        let mut allowed = Vec::new();
        let mut first_refusal = None;
        for address in found {
            match self.check(address.ip()) {
                Ok(()) => allowed.push(address),
                Err(refusal) => first_refusal = first_refusal.or(Some(refusal)),
            }
        }

        match first_refusal {
            Some(refusal) if allowed.is_empty() => Err(refusal),
            _ => Ok(allowed),
        }
    }
}

impl Resolve for AddressGuard {
    fn resolve(&self, name: Name) -> Resolving {
        let guard = self.clone();
        Box::pin(async move {
            let found = lookup_host((name.as_str(), 0)).await?.collect();
            let allowed = guard.keep_allowed(found)?;
            let addresses: Addrs = Box::new(allowed.into_iter());
            Ok(addresses)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn refused_as(guard: &AddressGuard, address: &str) -> Option<AddressClass> {
        let refusal = guard.check(address.parse().unwrap()).err()?;
        Some(refusal.class)
    }

    fn assert_class(expected: Option<AddressClass>, addresses: &str) {
        let guard = AddressGuard::new(Vec::new());
        for address in addresses.split(' ') {
            assert_eq!(refused_as(&guard, address), expected, "{address}");
        }
    }

    #[test]
    fn only_public_addresses_pass() {
        assert_class(
            Some(AddressClass::Loopback),
            "127.0.0.1 127.9.9.9 ::1 ::ffff:127.0.0.1 64:ff9b::7f00:1",
        );
        assert_class(
            Some(AddressClass::Private),
            "10.0.0.1 172.16.0.1 172.31.9.9 192.168.1.1 100.64.0.1 fd00::1 2002:a00:1::",
        );
        assert_class(Some(AddressClass::LinkLocal), "169.254.7.7 fe80::1");
        assert_class(
            Some(AddressClass::Reserved),
            "0.0.0.0 224.0.0.1 255.255.255.255 :: ff02::1 ::10.0.0.1 2001::1",
        );
        assert_class(
            None,
            "203.0.113.5 172.32.0.1 100.128.0.1 2001:db8::1 64:ff9b::cb00:7105",
        );
    }

    #[test]
    fn a_listed_network_passes_and_no_other() {
        let guard = AddressGuard::new(vec!["10.1.0.0/16".parse().unwrap()]);
        assert_eq!(refused_as(&guard, "::ffff:10.1.2.3"), None);
        assert_eq!(refused_as(&guard, "10.2.0.1"), Some(AddressClass::Private));
    }
}
