//! Decides who may use the proxy, and which upstream URL a request is for.

use std::net::SocketAddr;

use axum::http::{Request, StatusCode, header};
use url::Url;

use crate::codex::upstream::Upstream;
use crate::conversation::{Caller, TaskNumber};
use crate::platform::token::Token;

/// Makes the proxy's secret URLs, and checks requests against them. The secret in a URL also tells which [`Caller`] is
/// using it.
#[derive(Clone)]
pub struct ProxyAccess {
    /// The proxy's own address and port, which a request's `Host` header has to name.
    authority: String,
    codex_secret: Token,
    /// The judge's secret. In a URL it is followed by the number of the task that is being judged.
    judge_secret: Token,
    /// The upstream's base URL when the proxy was bound. It serves only to normalise a request's path.
    base_url: Url,
    /// An Azure upstream's host name, repeated in our URL's path, and empty for any other upstream. Codex recognises
    /// Azure by its URL, and then compacts on the server.
    host_segment: String,
    /// The path of the upstream's base URL when the proxy was bound, with which our URLs end.
    base_path: String,
}

/// Where an admitted request is to be sent.
pub struct UpstreamTarget {
    pub url: Url,
    /// The part of the path below the upstream's base, such as `/responses`.
    pub path: String,
}

impl ProxyAccess {
    pub fn new(address: SocketAddr, upstream: &Upstream) -> Self {
        Self {
            authority: address.to_string(),
            codex_secret: Token::random(),
            judge_secret: Token::random(),
            base_url: upstream.base_url.clone(),
            host_segment: upstream.host_segment(),
            base_path: upstream.base_path().to_owned(),
        }
    }

    /// The base URL that this caller is to use in place of the upstream's.
    pub fn url_for(&self, caller: Caller) -> String {
        let secret = match caller {
            Caller::Codex => self.codex_secret.as_str().to_owned(),
            Caller::Judge(task) => format!("{}-{}", self.judge_secret.as_str(), task.0),
        };
        format!("http://{}/{secret}{}{}", self.authority, self.host_segment, self.base_path)
    }

    /// Finds a request's caller and target, or gives the status with which to refuse it: 403 if it may be a web page's,
    /// and 404 for a wrong secret or path. A web page can reach loopback too, but cannot hide its origin or fake the
    /// `Host` header.
    pub fn admit<Body>(
        &self,
        request: &Request<Body>,
        upstream: &Upstream,
    ) -> Result<(Caller, UpstreamTarget), StatusCode> {
        let headers = request.headers();
        let is_ours = headers.get(header::HOST).is_some_and(|host| *host == self.authority);
        let from_browser = headers.contains_key(header::ORIGIN) || headers.contains_key("sec-fetch-site");
        if !is_ours || from_browser || request.uri().authority().is_some() {
            return Err(StatusCode::FORBIDDEN);
        }
        self.target(request.uri().path(), request.uri().query(), upstream).ok_or(StatusCode::NOT_FOUND)
    }

    /// Checks the secret in a path, and maps the rest of it and the query to the current upstream.
    fn target(&self, path: &str, query: Option<&str>, upstream: &Upstream) -> Option<(Caller, UpstreamTarget)> {
        let path = path.strip_prefix('/')?;
        let (offered, path) = path.split_at(path.find('/')?);
        let (caller, secret, offered) = match offered.split_once('-') {
            Some((offered, task)) => (Caller::Judge(TaskNumber(task.parse().ok()?)), &self.judge_secret, offered),
            None => (Caller::Codex, &self.codex_secret, offered),
        };
        if !secret.matches(offered) {
            return None;
        }
        let mut normalised = self.base_url.clone();
        // Setting the path resolves `..` in every spelling, so the test of the prefix comes after it.
        normalised.set_path(path.strip_prefix(&self.host_segment)?);
        let path = normalised.path().strip_prefix(&self.base_path).filter(|rest| rest.starts_with('/'))?.to_owned();
        // Codex keeps the URL that it was started with, even when the upstream has since become another.
        let mut url = upstream.base_url.clone();
        url.set_path(&format!("{}{path}", upstream.base_path()));
        let queries: Vec<&str> = upstream.base_url.query().into_iter().chain(query).collect();
        url.set_query((!queries.is_empty()).then(|| queries.join("&")).as_deref());
        Some((caller, UpstreamTarget { url, path }))
    }
}
