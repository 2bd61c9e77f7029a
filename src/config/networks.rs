//! `allow_networks`, which sources and callbacks both have.

use std::net::IpAddr;

use anyhow::Result;
use ipnet::IpNet;

use super::place::invalid_key;

pub(super) fn read_networks(listed: &[String]) -> Result<Vec<IpNet>> {
    listed.iter().map(|text| read_network(text)).collect()
}

/// An address without a prefix stands for that one host.
fn read_network(text: &str) -> Result<IpNet> {
    let network = text
        .parse()
        .or_else(|_| text.parse::<IpAddr>().map(IpNet::from));
    let message = format!("allow_networks: {text:?} is no network, such as 10.0.0.0/8");
    network.map_err(|_| invalid_key("allow_networks", message))
}
