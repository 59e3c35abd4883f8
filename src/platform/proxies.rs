//! Chooses the network proxy, such as a company's, that an outbound connection goes through. The rules are Codex's, so
//! that we get through wherever it would.

use reqwest::{NoProxy, Proxy};

use super::environment::Environment;
use super::text::joined;
use super::trace::OrLog;

/// The kind of an outbound connection. Codex dials each kind with a different library, and their rules for proxies
/// differ.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ConnectionKind {
    Http,
    WebSocket,
}

/// Returns the proxies that the environment names for this kind of connection. With none, the system's own settings
/// apply.
///
/// The first variable that is set wins, in upper or in lower case:
///
/// - for a plain URL, `HTTP_PROXY` and then `ALL_PROXY`;
/// - for an encrypted URL, `HTTPS_PROXY` and then `ALL_PROXY`;
/// - for an encrypted WebSocket, `HTTPS_PROXY`, `HTTP_PROXY` and then `ALL_PROXY`.
pub fn for_connection(connection: ConnectionKind, environment: &Environment) -> Vec<Proxy> {
    let first_of = |names: &[&str]| names.iter().find_map(|name| environment.either_case(name)).map(with_remote_dns);
    let for_plain = first_of(&["HTTP_PROXY", "ALL_PROXY"]);
    let for_encrypted = match connection {
        ConnectionKind::WebSocket => first_of(&["HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY"]),
        ConnectionKind::Http => first_of(&["HTTPS_PROXY", "ALL_PROXY"]),
    };
    let exceptions = exceptions(connection, environment);
    let proxies = [for_plain.map(Proxy::http), for_encrypted.map(Proxy::https)];
    let valid = proxies.into_iter().flatten().filter_map(|proxy| proxy.or_log("cannot read a proxy's address"));
    valid.map(|proxy| proxy.no_proxy(exceptions.clone())).collect()
}

/// Reads the hosts that `NO_PROXY` exempts. Codex takes an entry such as `example.com:443` only for a WebSocket.
fn exceptions(connection: ConnectionKind, environment: &Environment) -> Option<NoProxy> {
    let list = environment.either_case("NO_PROXY")?;
    match connection {
        ConnectionKind::Http => NoProxy::from_string(&list),
        ConnectionKind::WebSocket => {
            let hosts = list.split(',').map(|host| host.trim().trim_end_matches(":443"));
            NoProxy::from_string(&joined(hosts, ","))
        }
    }
}

/// Rewrites `socks5://` as `socks5h://`. Codex lets a SOCKS proxy look up host names, which reqwest does only when the
/// scheme says so.
fn with_remote_dns(address: String) -> String {
    match address.split_once("://") {
        Some((scheme, rest)) if scheme.eq_ignore_ascii_case("socks5") => format!("socks5h://{rest}"),
        _ => address,
    }
}
