//! The outbound HTTP client, and the inbound listener.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use axum::serve::{Listener, ListenerExt};
use bytes::Bytes;
use http_body_util::{BodyExt, Limited};
use reqwest::{Certificate, Client, NoProxy, Proxy, Response, redirect};
use tokio::net::TcpListener;

/// Environment variables, with some of the process's own overridden.
#[derive(Clone, Debug, Default)]
pub struct Environment {
    pub overrides: BTreeMap<String, String>,
}

impl Environment {
    /// A blank variable counts as unset.
    pub fn get(&self, name: &str) -> Option<String> {
        let value = self.overrides.get(name).cloned().or_else(|| std::env::var(name).ok())?;
        Some(value.trim().to_owned()).filter(|value| !value.is_empty())
    }

    pub fn either_case(&self, name: &str) -> Option<String> {
        self.get(name).or_else(|| self.get(&name.to_lowercase()))
    }
}

/// One pool for a whole process, which trusts the proxies and authorities that Codex would.
/// It speaks HTTP/1.1, which a WebSocket handshake needs, and neither retries nor follows.
pub fn client(environment: &Environment) -> Result<Client> {
    let mut builder = Client::builder().http1_only().redirect(redirect::Policy::none()).retry(reqwest::retry::never());
    if environment.overrides.keys().any(|name| name.to_uppercase().ends_with("_PROXY")) {
        let exceptions = environment.either_case("NO_PROXY").and_then(|list| NoProxy::from_string(&list));
        let proxies = [
            environment.either_case("HTTP_PROXY").map(Proxy::http),
            environment.either_case("HTTPS_PROXY").map(Proxy::https),
            environment.either_case("ALL_PROXY").map(Proxy::all),
        ];
        builder = builder.no_proxy();
        for proxy in proxies.into_iter().flatten() {
            builder = builder.proxy(proxy?.no_proxy(exceptions.clone()));
        }
    }
    let authority =
        ["CODEX_CA_CERTIFICATE", "SSL_CERT_FILE"].into_iter().find_map(|name| Some((name, environment.get(name)?)));
    if let Some((name, path)) = authority {
        let read = || anyhow::Ok(Certificate::from_pem_bundle(&super::files::read(&path)?)?);
        let roots = read().with_context(|| format!("cannot read {path}, which {name} names"))?;
        builder = builder.tls_certs_merge(roots);
    }
    builder.build().context("cannot set up HTTP")
}

#[derive(Debug, thiserror::Error)]
pub enum BodyError {
    #[error("the reply is too large")]
    TooLarge,
    #[error("the reply broke off")]
    Broken,
}

pub async fn body_within(response: Response, limit: usize) -> Result<Bytes, BodyError> {
    match Limited::new(reqwest::Body::from(response), limit).collect().await {
        Ok(body) => Ok(body.to_bytes()),
        Err(error) if error.is::<http_body_util::LengthLimitError>() => Err(BodyError::TooLarge),
        Err(_) => Err(BodyError::Broken),
    }
}

/// Small writes leave at once, instead of waiting for an acknowledgement.
pub fn without_delay(listener: TcpListener) -> impl Listener<Addr = std::net::SocketAddr> {
    listener.tap_io(|stream| {
        let _ = stream.set_nodelay(true);
    })
}
