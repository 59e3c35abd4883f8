//! Who may have a decision, and so spend the key.

use std::net::IpAddr;

use axum::http::uri::Authority;
use axum::http::{HeaderMap, header};

use crate::jev::route::Credential;
use crate::platform::token::equal_in_constant_time;

pub struct DeciderAccess {
    auth: Option<Credential>,
    hosts: Hosts,
}

enum Hosts {
    Any,
    /// Those that no web site can have, and these.
    LocalAnd(Vec<String>),
}

#[derive(Debug, PartialEq)]
pub enum Denial {
    FromWebPage,
    ForeignHost,
    Unauthorized,
}

impl DeciderAccess {
    /// A service that is open to the network, or has auth, may stand behind any name, unless it was told its own.
    pub fn new(address: IpAddr, auth: Option<Credential>, allowed_hosts: Vec<String>) -> Self {
        let is_private = address.is_loopback() && auth.is_none();
        let hosts = if is_private || !allowed_hosts.is_empty() { Hosts::LocalAnd(allowed_hosts) } else { Hosts::Any };
        Self { auth, hosts }
    }

    pub fn admit(&self, headers: &HeaderMap) -> Result<(), Denial> {
        // A browser adds this to every POST. We serve no page, so every origin is foreign.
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

impl Hosts {
    /// A site can point its own name at us, but that name has a dot, which `localhost` and a service's name lack.
    fn include(&self, header: &[u8]) -> bool {
        let Self::LocalAnd(allowed) = self else { return true };
        let Some(name) = host_name(header) else { return false };
        let is_address = name.trim_matches(['[', ']']).parse::<IpAddr>().is_ok();
        is_address || !name.contains('.') || allowed.contains(&name)
    }
}

/// A host's name in lower case, and without a port or a final dot.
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
            assert_eq!(access.admit(&headers), Err(Denial::FromWebPage));
        }
    }
}
