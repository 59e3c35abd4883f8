//! Which proxy a connection goes through. The rules are Codex's, so that we get through wherever it would.

use reqwest::{NoProxy, Proxy};

use super::environment::Environment;
use super::text::joined;
use super::trace::OrLog;

/// What a connection is for. Codex dials each kind with another library, and their rules differ.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Connection {
    Http,
    WebSocket,
}

/// The proxies that the environment names, for plain and for encrypted URLs. With none, the system's own settings apply.
pub fn for_connection(connection: Connection, environment: &Environment) -> Vec<Proxy> {
    let for_encrypted: &[&str] = match connection {
        Connection::WebSocket => &["HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY"],
        Connection::Http => &["HTTPS_PROXY", "ALL_PROXY"],
    };
    let first_of = |names: &[&str]| names.iter().find_map(|name| environment.either_case(name)).map(resolving_names);
    let proxies = [first_of(&["HTTP_PROXY", "ALL_PROXY"]).map(Proxy::http), first_of(for_encrypted).map(Proxy::https)];
    let exceptions = environment.either_case("NO_PROXY").and_then(|list| match connection {
        // Only for a WebSocket does Codex take an exception with the port of HTTPS after it.
        Connection::WebSocket => {
            NoProxy::from_string(&joined(list.split(',').map(|host| host.trim().trim_end_matches(":443")), ","))
        }
        Connection::Http => NoProxy::from_string(&list),
    });
    let valid = proxies.into_iter().flatten().filter_map(|proxy| proxy.or_log("cannot read a proxy's address"));
    valid.map(|proxy| proxy.no_proxy(exceptions.clone())).collect()
}

/// Codex lets a SOCKS proxy look the name up, which reqwest does only when the scheme says so.
fn resolving_names(address: String) -> String {
    match address.split_once("://") {
        Some((scheme, rest)) if scheme.eq_ignore_ascii_case("socks5") => format!("socks5h://{rest}"),
        _ => address,
    }
}
