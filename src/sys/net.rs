//! Addresses on the network.

use std::net::IpAddr;

use reqwest::Url;

/// A loopback address needs no encryption, and no proxy can reach it.
pub fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse::<IpAddr>().is_ok_and(|ip| ip.is_loopback())
}
