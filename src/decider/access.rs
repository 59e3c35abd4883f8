//! Decides who may ask the service for a decision, and so spend its key for Jev.

use std::net::IpAddr;

use axum::http::uri::Authority;
use axum::http::{HeaderMap, header};

use crate::jev::route::Credential;
use crate::platform::token::equal_in_constant_time;

/// The checks on a request's headers. Any web page can send a request to the user's machine, so listening on loopback
/// is not protection enough.
pub struct DeciderAccess {
    /// The header that callers have to send, if there is one.
    auth: Option<Credential>,
    hosts: AllowedHosts,
}

/// The names that a request may give in its `Host` header.
enum AllowedHosts {
    Any,
    /// The listed names, any IP address, and any name without a dot. A web page that reaches us by DNS rebinding has to
    /// use a public domain name, which has a dot.
    Restricted(Vec<String>),
}

/// Why [`DeciderAccess`] refused a request.
#[derive(Debug, PartialEq)]
pub enum Denial {
    /// The request has an `Origin` header, as one from a browser does.
    FromWebPage,
    /// The request's `Host` is not one of the service's names.
    ForeignHost,
    /// The auth header is missing or wrong.
    Unauthorized,
}

impl DeciderAccess {
    /// Sets up the checks for a service that listens on `address`.
    ///
    /// `Host` is checked if `allowed_hosts` lists any names, or if listening on loopback is the service's only
    /// protection. Otherwise any `Host` is allowed, since a service that is open to the network, or has `auth`, may be
    /// reached by names that we do not know.
    pub fn new(address: IpAddr, auth: Option<Credential>, allowed_hosts: Vec<String>) -> Self {
        let relies_on_loopback = address.is_loopback() && auth.is_none();
        let hosts = if relies_on_loopback || !allowed_hosts.is_empty() {
            AllowedHosts::Restricted(allowed_hosts)
        } else {
            AllowedHosts::Any
        };
        Self { auth, hosts }
    }

    /// Checks a request's `Origin`, `Host` and auth header, in that order.
    pub fn admit(&self, headers: &HeaderMap) -> Result<(), Denial> {
        // A browser adds `Origin` to every POST. We serve no page, so every origin is foreign.
        if headers.contains_key(header::ORIGIN) {
            return Err(Denial::FromWebPage);
        }
        if !headers.get_all(header::HOST).iter().all(|host| self.hosts.include(host.as_bytes())) {
            return Err(Denial::ForeignHost);
        }
        let Some(expected) = &self.auth else { return Ok(()) };
        let offered = headers.get(&expected.name).map_or(&[][..], |value| value.as_bytes());
        if equal_in_constant_time(expected.value.as_bytes(), offered) { Ok(()) } else { Err(Denial::Unauthorized) }
    }
}

impl AllowedHosts {
    /// Whether a `Host` header is allowed. A web site can point its own name at us, but that name has a dot, which
    /// `localhost` and a container's service name lack.
    fn include(&self, header: &[u8]) -> bool {
        let Self::Restricted(allowed) = self else { return true };
        let Some(name) = host_name(header) else { return false };
        let is_address = name.trim_matches(['[', ']']).parse::<IpAddr>().is_ok();
        is_address || !name.contains('.') || allowed.contains(&name)
    }
}

/// Returns the name in a `host:port`, in lower case, and without the port or a final dot. `None` if it is not well
/// formed.
pub fn host_name(authority: &[u8]) -> Option<String> {
    Some(Authority::try_from(authority).ok()?.host().trim_end_matches('.').to_ascii_lowercase())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_foreign_host_is_refused_wherever_we_know_our_names() {
        let access = |address: &str, auth, allowed: &[&str]| {
            DeciderAccess::new(address.parse().unwrap(), auth, allowed.iter().map(ToString::to_string).collect())
        };
        let by_default = access("127.0.0.1", None, &[]);
        let in_a_container = access("0.0.0.0", None, &[]);
        let with_auth = access("::1", Credential::bearer("key").ok(), &[]);
        let with_a_name = access("0.0.0.0", None, &["decider.team.test"]);
        for (access, host, is_admitted) in [
            (&by_default, "127.0.0.1:8080", true),
            (&by_default, "[::ffff:127.0.0.1]:8080", true),
            (&by_default, "LocalHost.", true),
            (&by_default, "decider:8080", true),
            (&by_default, "page.test:8080", false),
            (&by_default, "127.0.0.1.page.test", false),
            (&by_default, "localhost@page.test", false),
            (&by_default, "", false),
            (&in_a_container, "decider.team.svc.cluster.local", true),
            (&with_auth, "decider.team.test", true),
            (&with_a_name, "Decider.Team.test.:443", true),
            (&with_a_name, "page.test", false),
        ] {
            let headers = [(header::HOST, host), (header::AUTHORIZATION, "Bearer key")];
            let mut headers: HeaderMap =
                headers.into_iter().map(|(name, text)| (name, text.parse().unwrap())).collect();
            assert_eq!(access.admit(&headers).err(), (!is_admitted).then_some(Denial::ForeignHost), "{host}");
            headers.insert(header::ORIGIN, "null".parse().unwrap());
            assert_eq!(access.admit(&headers), Err(Denial::FromWebPage), "{host}");
        }
    }
}
