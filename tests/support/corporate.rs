//! A corporate proxy with an authority of its own. Its hosts have names that exist nowhere else.

use std::net::SocketAddr;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use parking_lot::Mutex;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::crypto::aws_lc_rs;

use super::RUNTIME;

/// A running HTTP proxy that decrypts each tunnel with a certificate from its own authority.
pub struct CorporateProxy {
    pub url: String,
    /// The authority's certificate, for a client to trust.
    pub authority_pem: String,
    /// The authority's certificate in the form that `openssl x509 -addtrust serverAuth` writes.
    pub authority_trusted_pem: String,
    /// The first line of each request that the proxy received.
    pub requests: Arc<Mutex<Vec<String>>>,
}

impl CorporateProxy {
    /// Starts a proxy whose tunnels to each named host end, decrypted, at that host's loopback address. It refuses all
    /// else.
    pub fn start(hosts: &[(&'static str, SocketAddr)]) -> Self {
        let mut authority = CertificateParams::default();
        authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        authority.distinguished_name.push(DnType::CommonName, "Test authority");
        let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate().unwrap()).unwrap();
        let (names, key) =
            (hosts.iter().map(|(name, _)| name.to_string()).collect::<Vec<_>>(), KeyPair::generate().unwrap());
        let certificate = CertificateParams::new(names).unwrap().signed_by(&key, &authority).unwrap();
        let key = key.serialize_der().try_into().unwrap();
        let tls = ServerConfig::builder_with_provider(aws_lc_rs::default_provider().into())
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_no_client_auth()
            .with_single_cert(vec![certificate.der().clone()], key)
            .unwrap();

        let listener = RUNTIME.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
        let proxy = Self {
            url: format!("http://{}", listener.local_addr().unwrap()),
            authority_pem: authority.pem(),
            authority_trusted_pem: trusted_pem(authority.der()),
            requests: Arc::default(),
        };
        let (tls, hosts, requests) = (TlsAcceptor::from(Arc::new(tls)), hosts.to_vec(), proxy.requests.clone());
        RUNTIME.spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                let (tls, hosts, requests) = (tls.clone(), hosts.clone(), requests.clone());
                tokio::spawn(async move {
                    let mut lines = BufReader::new(client).lines();
                    let request = lines.next_line().await.ok()??;
                    requests.lock().push(request.clone());
                    while !lines.next_line().await.ok()??.is_empty() {}
                    let (_, address) =
                        hosts.iter().find(|(name, _)| request.starts_with(&format!("CONNECT {name}:443 ")))?;
                    let mut client = lines.into_inner();
                    client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await.ok()?;
                    tokio::io::copy_bidirectional(
                        &mut tls.accept(client).await.ok()?,
                        &mut TcpStream::connect(address).await.ok()?,
                    )
                    .await
                    .ok()
                });
            }
        });
        proxy
    }
}

fn trusted_pem(certificate: &[u8]) -> String {
    const FOR_SERVERS: &[u8] = b"\x30\x0c\x30\x0a\x06\x08\x2b\x06\x01\x05\x05\x07\x03\x01";
    let lines: Vec<String> =
        [certificate, FOR_SERVERS].concat().chunks(48).map(|line| BASE64_STANDARD.encode(line)).collect();
    format!("-----BEGIN TRUSTED CERTIFICATE-----\n{}\n-----END TRUSTED CERTIFICATE-----\n", lines.join("\n"))
}
