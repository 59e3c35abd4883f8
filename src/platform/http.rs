//! Builds the clients for all outbound HTTP, reads replies of bounded size, and tunes inbound connections.
//!
//! The clients use the [`proxies`] and trust the certificate authorities that Codex would, so that we get through
//! wherever it does.

use std::ops::Deref;
use std::sync::{Arc, LazyLock};

use anyhow::{Context, Result, ensure};
use axum::serve::{Listener, ListenerExt};
use bytes::Bytes;
use http_body_util::{BodyExt, Limited};
use reqwest::{Certificate, Client, ClientBuilder, Response, redirect};
use rustls_pki_types::CertificateDer;
use rustls_pki_types::pem::PemObject;
use tokio::net::{TcpListener, TcpStream};

use super::environment::Environment;
use super::proxies::{self, ConnectionKind};
use super::trace::OrLog;

/// A shared client that is built at its first use, since loading the system's certificates is slow.
type LazyClient = Arc<LazyLock<Client, Box<dyn FnOnce() -> Client + Send>>>;

/// The HTTP clients of the whole process, with their open connections. Clones share them, and this value dereferences
/// to the client for ordinary requests.
///
/// The clients speak HTTP/1.1, which a WebSocket handshake needs. They neither retry nor follow redirects.
#[derive(Clone, Debug)]
pub struct HttpClients {
    http: LazyClient,
    /// The client for WebSocket handshakes. It is the same as `http` unless a proxy is named, since a WebSocket may go
    /// through another proxy.
    websocket: LazyClient,
}

impl HttpClients {
    /// Builds the clients, and loads the system's certificates now, so that a fault in them is an error.
    pub fn new(environment: &Environment) -> Result<Self> {
        let client = client_trusting(environment, &[])?;
        Self::with_http_client(Arc::new(LazyLock::new(Box::new(|| client))), environment)
    }

    /// Prepares clients that load the system's certificates at their first use, since that is slow. Use this only when
    /// the certificates are known to have loaded before: if they fail to, the clients trust nobody.
    pub fn deferred(environment: &Environment) -> Result<Self> {
        Self::with_http_client(deferred_client(environment, ConnectionKind::Http)?, environment)
    }

    fn with_http_client(http: LazyClient, environment: &Environment) -> Result<Self> {
        let websocket = if proxies::for_connection(ConnectionKind::WebSocket, environment).is_empty() {
            http.clone()
        } else {
            deferred_client(environment, ConnectionKind::WebSocket)?
        };
        Ok(Self { http, websocket })
    }

    pub fn client_for(&self, connection: ConnectionKind) -> &Client {
        match connection {
            ConnectionKind::Http => &self.http,
            ConnectionKind::WebSocket => &self.websocket,
        }
    }

    /// Spawns a task in which [deferred](Self::deferred) clients load their certificates. The runtime has one thread,
    /// so the task runs when the caller next waits, by which time Codex has been started.
    pub fn load_soon(&self) {
        let clients = self.clone();
        tokio::spawn(async move {
            LazyLock::force(&clients.http);
            LazyLock::force(&clients.websocket);
        });
    }
}

impl Deref for HttpClients {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.http
    }
}

/// Prepares a client that is built at its first use, and trusts nobody if that fails.
fn deferred_client(environment: &Environment, connection: ConnectionKind) -> Result<LazyClient> {
    let wanted = builder(environment, &[], connection)?;
    let without_trust = Client::builder().tls_certs_only([]).build()?;
    let build = || wanted.build().or_log("cannot set up HTTP").unwrap_or(without_trust);
    Ok(Arc::new(LazyLock::new(Box::new(build))))
}

/// Builds a client apart from the shared [`HttpClients`]. Each of `variables` may name a file of further certificate
/// authorities, and is looked at before Codex's own variables. The first that is set wins.
pub fn client_trusting(environment: &Environment, variables: &[&str]) -> Result<Client> {
    builder(environment, variables, ConnectionKind::Http)?.build().context("cannot set up HTTP")
}

/// Configures a client with the environment's proxies, and with the authorities in the file named by the first variable
/// that is set, among `variables` and then Codex's own.
fn builder(environment: &Environment, variables: &[&str], connection: ConnectionKind) -> Result<ClientBuilder> {
    let mut builder = Client::builder().http1_only().redirect(redirect::Policy::none()).retry(reqwest::retry::never());
    for proxy in proxies::for_connection(connection, environment) {
        builder = builder.proxy(proxy);
    }
    let mut variables = variables.iter().chain(&["CODEX_CA_CERTIFICATE", "SSL_CERT_FILE"]);
    let authority = variables.find_map(|name| Some((name, environment.get(name)?)));
    if let Some((name, path)) = authority {
        let read = || parse_certificates(&super::files::read(&path)?);
        let roots = read().with_context(|| format!("cannot read {path}, which {name} names"))?;
        builder = builder.tls_certs_merge(roots);
    }
    Ok(builder)
}

/// Reads the certificates in a PEM bundle. Like Codex, this also takes OpenSSL's `TRUSTED CERTIFICATE`, which is a
/// certificate followed by trust settings. The settings are left out.
fn parse_certificates(bundle: &[u8]) -> Result<Vec<Certificate>> {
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

/// Returns the first item of DER-encoded data, or `None` if it is cut short.
///
/// An item is a tag, a length and the content. A length under 128 is one byte. Otherwise the first byte, less 128,
/// counts the bytes of the length that follow it.
fn first_der_item(der: &[u8]) -> Option<&[u8]> {
    let (extra_length_bytes, length) = match usize::from(*der.get(1)?) {
        length @ ..0x80 => (0, length),
        count => {
            let digits = der.get(2..2 + count - 0x80)?;
            (digits.len(), digits.iter().fold(0, |length, digit| length << 8 | usize::from(*digit)))
        }
    };
    der.get(..length.checked_add(2 + extra_length_bytes)?)
}

/// Why [`body_within`] could not read a reply.
#[derive(Debug, thiserror::Error)]
pub enum BodyError {
    #[error("the reply is too large")]
    TooLarge,
    #[error("the reply broke off")]
    Broken,
}

/// Reads the whole body of a reply, unless it is longer than `limit` bytes.
pub async fn body_within(response: Response, limit: usize) -> Result<Bytes, BodyError> {
    match Limited::new(reqwest::Body::from(response), limit).collect().await {
        Ok(body) => Ok(body.to_bytes()),
        Err(error) if error.is::<http_body_util::LengthLimitError>() => Err(BodyError::TooLarge),
        Err(_) => Err(BodyError::Broken),
    }
}

/// Wraps a listener so that small writes on each of its connections leave at once.
pub fn without_delay(listener: TcpListener) -> impl Listener<Addr = std::net::SocketAddr> {
    listener.tap_io(|stream| send_without_delay(stream))
}

/// Makes small writes leave at once, instead of waiting for an acknowledgement of earlier ones.
pub(super) fn send_without_delay(stream: &TcpStream) {
    stream.set_nodelay(true).or_log("cannot set TCP_NODELAY");
}
