//! The outbound HTTP client, and the inbound listener.

use std::ops::Deref;
use std::sync::{Arc, LazyLock};

use anyhow::{Context, Result, ensure};
use axum::serve::{Listener, ListenerExt};
use bytes::Bytes;
use http_body_util::{BodyExt, Limited};
use reqwest::{Certificate, Client, ClientBuilder, Response, redirect};
use rustls_pki_types::CertificateDer;
use rustls_pki_types::pem::PemObject;
use tokio::net::TcpListener;

use super::environment::Environment;
use super::proxies::{self, Connection};

type LazyClient = Arc<LazyLock<Client, Box<dyn FnOnce() -> Client + Send>>>;

/// The HTTP clients of a whole process, which trust the proxies and authorities that Codex would.
/// They speak HTTP/1.1, which a WebSocket handshake needs, and neither retry nor follow.
#[derive(Clone, Debug)]
pub struct Pool {
    http: LazyClient,
    /// The same client, unless a proxy is named: a WebSocket may go through another.
    websocket: LazyClient,
}

impl Pool {
    pub fn new(environment: &Environment) -> Result<Self> {
        let client = client_trusting(environment, &[])?;
        Self::around(Arc::new(LazyLock::new(Box::new(|| client))), environment)
    }

    /// Loads the system's certificates at its first use, since that is slow. It is for when they have just loaded
    /// well: if they do not, it trusts nobody.
    pub fn deferred(environment: &Environment) -> Result<Self> {
        Self::around(deferred_client(environment, Connection::Http)?, environment)
    }

    fn around(http: LazyClient, environment: &Environment) -> Result<Self> {
        let websocket = if proxies::for_connection(Connection::WebSocket, environment).is_empty() {
            http.clone()
        } else {
            deferred_client(environment, Connection::WebSocket)?
        };
        Ok(Self { http, websocket })
    }

    pub fn client_for(&self, connection: Connection) -> &Client {
        match connection {
            Connection::Http => &self.http,
            Connection::WebSocket => &self.websocket,
        }
    }

    /// Loads the certificates as soon as the caller next waits, which is when Codex has been started.
    pub fn load_soon(&self) {
        let pool = self.clone();
        tokio::spawn(async move {
            LazyLock::force(&pool.http);
            LazyLock::force(&pool.websocket);
        });
    }
}

impl Deref for Pool {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.http
    }
}

fn deferred_client(environment: &Environment, connection: Connection) -> Result<LazyClient> {
    let wanted = builder(environment, &[], connection)?;
    let without_trust = Client::builder().tls_certs_only([]).build()?;
    Ok(Arc::new(LazyLock::new(Box::new(|| wanted.build().unwrap_or(without_trust)))))
}

/// With further variables that may name a file of authorities. The first that is set wins.
pub fn client_trusting(environment: &Environment, variables: &[&str]) -> Result<Client> {
    builder(environment, variables, Connection::Http)?.build().context("cannot set up HTTP")
}

fn builder(environment: &Environment, variables: &[&str], connection: Connection) -> Result<ClientBuilder> {
    let mut builder = Client::builder().http1_only().redirect(redirect::Policy::none()).retry(reqwest::retry::never());
    for proxy in proxies::for_connection(connection, environment) {
        builder = builder.proxy(proxy);
    }
    let mut variables = variables.iter().chain(&["CODEX_CA_CERTIFICATE", "SSL_CERT_FILE"]);
    let authority = variables.find_map(|name| Some((name, environment.get(name)?)));
    if let Some((name, path)) = authority {
        let read = || certificates(&super::files::read(&path)?);
        let roots = read().with_context(|| format!("cannot read {path}, which {name} names"))?;
        builder = builder.tls_certs_merge(roots);
    }
    Ok(builder)
}

/// Like Codex, this takes OpenSSL's `TRUSTED CERTIFICATE` too: a certificate, then settings that are left out.
fn certificates(bundle: &[u8]) -> Result<Vec<Certificate>> {
    let bundle = String::from_utf8_lossy(bundle).replace(" TRUSTED CERTIFICATE-----", " CERTIFICATE-----");
    let mut certificates = Vec::new();
    for block in CertificateDer::pem_slice_iter(bundle.as_bytes()) {
        let block = block.ok().context("a certificate in it is not valid PEM; export it again")?;
        let certificate = first_der_item(&block).context("a certificate in it is cut short; export it again")?;
        certificates.push(Certificate::from_der(certificate)?);
    }
    ensure!(!certificates.is_empty(), "it holds no certificate; name a file in PEM format, or unset the variable");
    Ok(certificates)
}

/// An item is a tag, a length and the content. From 128 up, the length's first byte counts its digits.
fn first_der_item(der: &[u8]) -> Option<&[u8]> {
    let (digits, length) = match usize::from(*der.get(1)?) {
        length @ ..0x80 => (0, length),
        count => {
            let digits = der.get(2..2 + count - 0x80)?;
            (digits.len(), digits.iter().fold(0, |length, digit| length << 8 | usize::from(*digit)))
        }
    };
    der.get(..length.checked_add(2 + digits)?)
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
